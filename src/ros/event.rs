//! What the other threads tell the coordinator.

use std::sync::Arc;

use r2r::ServiceRequest;
use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use r2r::safecount::srv::{
    GetRegions, Judge, ListResults, LoadPolicy, LoadProperties, WithdrawPolicy,
};
use safecount::{Regions, Report};

use crate::live::Swap;
use crate::throttle::Permit;

/// The request to answer, if a message came by a service.
pub type Reply<T> = Option<ServiceRequest<T>>;

/// What is left of a message that was past a limit. It counts as one that does not load.
pub struct Refusal {
    pub id: String,
    pub deployed: bool,
    pub cause: String,
}

/// What the coordinator acts on.
pub enum Event {
    Checkpoint(Arc<PolicyCheckpoint>, Reply<LoadPolicy::Service>),
    Properties(Arc<PropertyDefinition>, Reply<LoadProperties::Service>),
    WithdrawPolicy(ServiceRequest<WithdrawPolicy::Service>),
    ListResults(ServiceRequest<ListResults::Service>),
    GetRegions(ServiceRequest<GetRegions::Service>),
    Judge(ServiceRequest<Judge::Service>),
    /// One of the above, with the permit that it holds until it is handled.
    Admitted(Box<Event>, Permit),
    DroppedPolicy(Refusal),
    DroppedSource(Refusal),
    /// The monitor was suspended for the event before this one.
    Resume(Swap),
    Narrowed(Report),
    Finished(Result<Report, String>),
    Searched(Result<Regions, String>),
    Stop,
}
