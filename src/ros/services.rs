//! Takes the services' requests, for the coordinator to answer.

use std::mem;

use futures::stream::{BoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use r2r::safecount::srv::{LoadPolicy, LoadProperties};
use r2r::{Node, QosProfile, ServiceRequest, WrappedServiceTypeSupport};

use crate::event::Event;

/// Every service, read as one.
#[derive(Default)]
pub struct Services(SelectAll<BoxStream<'static, Event>>);

impl Services {
    pub fn new(node: &mut Node) -> r2r::Result<Self> {
        let mut services = Self::default();
        services.offer(
            node,
            "~/load_policy",
            |mut request: ServiceRequest<LoadPolicy::Service>| {
                let message = mem::take(&mut request.message.checkpoint);
                Event::Checkpoint(message.into(), Some(request))
            },
        )?;
        services.offer(
            node,
            "~/load_properties",
            |mut request: ServiceRequest<LoadProperties::Service>| {
                let message = mem::take(&mut request.message.source);
                Event::Properties(message.into(), Some(request))
            },
        )?;
        services.offer(node, "~/withdraw_policy", Event::WithdrawPolicy)?;
        services.offer(node, "~/list_results", Event::ListResults)?;
        services.offer(node, "~/get_regions", Event::GetRegions)?;
        services.offer(node, "~/judge", Event::Judge)?;
        Ok(services)
    }

    fn offer<T: WrappedServiceTypeSupport + 'static>(
        &mut self,
        node: &mut Node,
        name: &str,
        event: fn(ServiceRequest<T>) -> Event,
    ) -> r2r::Result<()> {
        let requests = node.create_service(name, QosProfile::services_default().keep_all())?;
        self.0.push(requests.map(event).boxed());
        Ok(())
    }

    /// The next request. Take all after every spin, or r2r's queues overflow.
    pub fn take(&mut self) -> Option<Event> {
        self.0.next().now_or_never().flatten()
    }
}

/// Answers. A client that has gone is no fault of the node.
pub fn respond<T: WrappedServiceTypeSupport + 'static>(
    request: ServiceRequest<T>,
    response: T::Response,
) {
    if let Err(error) = request.respond(response) {
        log::warn!("cannot answer a request: {error}");
    }
}
