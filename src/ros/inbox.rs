//! An input topic that hears both latched and plain publishers.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use r2r::{Node, QosProfile, WrappedTypesupport};

use crate::admission::{Admission, Arrival};
use crate::event::Event;
use crate::merge::{Merge, Route};

/// How often held messages are checked. Under a flood, each spin would be too often.
const SWEEP_INTERVAL: Duration = Duration::from_millis(50);

/// Two subscriptions to one topic, read as one. Each message comes with a hash of all of it.
pub struct Inbox {
    subscriptions: [(Route, BoxStream<'static, (u64, Event)>); 2],
    merge: Merge<Arrival>,
    swept: Instant,
}

impl Inbox {
    pub fn checkpoints(node: &mut Node) -> r2r::Result<Self> {
        Self::new(node, "~/checkpoints", |it: PolicyCheckpoint, hasher| {
            let fields = (
                &it.policy_id,
                &it.data,
                &it.path,
                &it.description,
                it.deployed,
            );
            (hasher.hash_one(fields), Event::Checkpoint(it.into(), None))
        })
    }

    pub fn properties(node: &mut Node) -> r2r::Result<Self> {
        Self::new(node, "~/properties", |it: PropertyDefinition, hasher| {
            let fields = (&it.source_id, &it.definition);
            (hasher.hash_one(fields), Event::Properties(it.into(), None))
        })
    }

    fn new<T: WrappedTypesupport + Send + 'static>(
        node: &mut Node,
        topic: &str,
        read: fn(T, &RandomState) -> (u64, Event),
    ) -> r2r::Result<Self> {
        // The middleware would drop part of a burst without telling anyone.
        let live = QosProfile::default().reliable().keep_all().volatile();
        let (latched, hasher) = (live.clone().transient_local(), RandomState::new());
        let mut subscribe = |qos| {
            let (messages, hasher) = (node.subscribe(topic, qos)?, hasher.clone());
            r2r::Result::Ok(messages.map(move |it| read(it, &hasher)).boxed())
        };
        Ok(Self {
            subscriptions: [
                (Route::Latched, subscribe(latched)?),
                (Route::Live, subscribe(live)?),
            ],
            merge: Merge::default(),
            swept: Instant::now(),
        })
    }

    /// The messages to act on, in order. Each replaces the earlier ones with the same id.
    ///
    /// Call it after every spin. A spin adds one message to each of r2r's ten-slot queues, and a
    /// full queue drops messages.
    pub fn take(&mut self, admission: &Admission) -> Vec<Arrival> {
        let (now, mut arrivals) = (Instant::now(), Vec::new());
        if now >= self.swept + SWEEP_INTERVAL {
            (arrivals, self.swept) = (self.merge.release(now), now);
        }
        for (route, subscription) in &mut self.subscriptions {
            while let Some(Some((hash, event))) = subscription.next().now_or_never() {
                let arrival = admission.wrap(event);
                let id = arrival.head.id.clone();
                arrivals.extend(self.merge.arrive(id, *route, (hash, arrival), now));
            }
        }
        arrivals
    }
}
