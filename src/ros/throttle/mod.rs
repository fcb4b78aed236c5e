//! Decides which messages the coordinator gets, so that a flood takes bounded memory.
//!
//! A dropped message must not leave the one before it in force. So a refusal takes its place in the
//! queue, unless that would only repeat the last one: refusals are then bounded too. It does no I/O.

mod quota;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use safecount_core::limits::{Excess, Limit, node};

pub use quota::{Permit, Quota};

/// The span over which [`node::RATE`] counts.
const WINDOW: Duration = Duration::from_secs(10);

/// What must be known of a message, even if it is dropped.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub id: String,
    pub deployed: bool,
    pub withdraws: bool,
}

/// Why a message is dropped.
pub struct Dropped {
    pub cause: String,
    /// Under which id to enter that, if it is news. The empty id stands for those past the limit on ids.
    pub entry: Option<Head>,
}

/// What the coordinator will know of the policies, or of the sources, once it has caught up.
pub struct Throttle {
    most_ids: Limit,
    /// With whether the last message under each was dropped.
    ids: HashMap<String, bool>,
    was_deployed_dropped: bool,
    /// When the window began, and the messages admitted since.
    window: Option<(Instant, usize)>,
}

impl Throttle {
    /// `stored` are the ids that the coordinator starts with.
    pub fn new(most_ids: Limit, stored: Vec<String>) -> Self {
        Self {
            most_ids,
            ids: stored.into_iter().map(|id| (id, false)).collect(),
            was_deployed_dropped: false,
            window: None,
        }
    }

    /// Call it for each message in order, with whether that got a permit.
    pub fn admit(
        &mut self,
        head: Head,
        quota: Result<(), Excess>,
        now: Instant,
    ) -> Result<(), Dropped> {
        if let Err(excess) = self.check_id(&head) {
            let name: String = head.id.chars().take(100).collect();
            let cause = format!("{name:?} was dropped, and perhaps others since: {excess}");
            let id = String::new();
            return Err(self.refuse(Head { id, ..head }, cause));
        }
        if let Err(excess) = quota.and_then(|()| self.pace(now)) {
            let cause = format!("the message was dropped: {excess}; send it again");
            return Err(self.refuse(head, cause));
        }
        self.was_deployed_dropped &= !head.deployed;
        match head.withdraws {
            true => self.ids.remove(&head.id),
            false => self.ids.insert(head.id, false),
        };
        Ok(())
    }

    fn check_id(&self, head: &Head) -> Result<(), Excess> {
        if head.withdraws || head.id.is_empty() || self.ids.contains_key(&head.id) {
            return Ok(());
        }
        node::ID.check(head.id.len())?;
        let named = self.ids.len() - usize::from(self.ids.contains_key(""));
        self.most_ids.check(named + 1)
    }

    fn pace(&mut self, now: Instant) -> Result<(), Excess> {
        self.window.take_if(|(start, _)| now >= *start + WINDOW);
        let (_, admitted) = self.window.get_or_insert((now, 0));
        *admitted += 1;
        node::RATE.check(*admitted)
    }

    fn refuse(&mut self, head: Head, cause: String) -> Dropped {
        if head.withdraws && !self.ids.contains_key(&head.id) {
            return Dropped { cause, entry: None };
        }
        let is_repeat = self.ids.insert(head.id.clone(), true) == Some(true);
        let must_lock = head.deployed && !self.was_deployed_dropped;
        self.was_deployed_dropped |= head.deployed;
        let entry = (must_lock || !is_repeat).then_some(head);
        Dropped { cause, entry }
    }
}
