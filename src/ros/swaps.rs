//! Locks as soon as a message arrives that may change what the monitor watches.
//!
//! The coordinator knows for sure, but may be busy with other checkpoints for a long time.

use std::collections::HashMap;
use std::sync::Arc;

use r2r::safecount::msg::PolicyCheckpoint;
use safecount_core::digest::sha256;

use crate::event::Event;
use crate::live::{Live, Swap};

/// What the coordinator will know once it has handled every event so far.
pub struct Swaps {
    live: Arc<Live>,
    deployed_id: Option<String>,
    deployed: Option<Arc<PolicyCheckpoint>>,
    /// The hash of each definition.
    sources: HashMap<String, String>,
}

impl Swaps {
    pub fn new(live: Arc<Live>, deployed_id: Option<&str>) -> Self {
        Self {
            live,
            deployed_id: deployed_id.map(String::from),
            deployed: None,
            sources: HashMap::new(),
        }
    }

    /// Suspends the monitor if `event` calls for that.
    pub fn notice(&mut self, event: &Event) -> Option<Swap> {
        let reason = match event {
            Event::Checkpoint(message, _) if message.deployed => {
                // A path may hold other weights by now.
                if message.path.is_empty() && self.deployed.as_ref() == Some(message) {
                    return None;
                }
                self.deployed_id = Some(message.policy_id.clone());
                self.deployed = Some(message.clone());
                "the deployed policy is being loaded"
            }
            Event::Checkpoint(message, _) => self.retire(&message.policy_id)?,
            Event::WithdrawPolicy(request) => self.retire(&request.message.policy_id)?,
            Event::Properties(message, _) => {
                let id = &message.source_id;
                let hash = sha256(&[message.definition.as_bytes()]);
                if message.definition.is_empty() {
                    self.sources.remove(id);
                } else if self.sources.insert(id.clone(), hash.clone()) == Some(hash) {
                    return None;
                }
                "the properties are being loaded"
            }
            Event::DroppedPolicy(refusal) if refusal.deployed => {
                (self.deployed_id, self.deployed) = (Some(refusal.id.clone()), None);
                "the deployed policy was dropped, since the node is past a limit"
            }
            Event::DroppedPolicy(refusal) => self.retire(&refusal.id)?,
            Event::DroppedSource(refusal) => {
                self.sources.remove(&refusal.id);
                "properties were dropped, since the node is past a limit"
            }
            _ => return None,
        };
        Some(self.live.suspend(reason))
    }

    fn retire(&mut self, policy_id: &str) -> Option<&'static str> {
        self.deployed_id.take_if(|id| id == policy_id)?;
        self.deployed = None;
        Some("no policy is deployed")
    }
}
