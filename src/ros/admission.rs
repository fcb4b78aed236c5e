//! Puts each message and request through the `throttle`, and answers those that are dropped.

use std::time::Instant;

use r2r::safecount::srv::{GetRegions, Judge, LoadPolicy, LoadProperties, WithdrawPolicy};
use safecount_core::limits::{Excess, node};

use crate::convert::text;
use crate::diagnostics::Health;
use crate::event::{Event, Refusal};
use crate::services::respond;
use crate::throttle::{Dropped, Head, Permit, Quota, Throttle};

/// Each kind has a quota and a throttle of its own, so that a flood of one does not shut out another.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Policy,
    Source,
    Query,
}

/// A message that has asked for a permit. If it got none, only its head is left.
pub struct Arrival {
    kind: Kind,
    pub head: Head,
    content: Result<(Event, Permit), Excess>,
}

pub struct Admission {
    quotas: [Quota; 3],
    throttles: [Throttle; 3],
    health: Health,
}

impl Admission {
    /// With the ids of the stored policies and sources.
    pub fn new([policies, sources]: [Vec<String>; 2], health: Health) -> Self {
        Self {
            quotas: [
                node::WAITING_CHECKPOINTS,
                node::WAITING_TEXT,
                node::WAITING_TEXT,
            ]
            .map(Quota::new),
            throttles: [
                Throttle::new(node::POLICIES, policies),
                Throttle::new(node::SOURCES, sources),
                Throttle::new(node::SOURCES, Vec::new()),
            ],
            health,
        }
    }

    pub fn wrap(&self, event: Event) -> Arrival {
        let (kind, head, bytes) = describe(&event);
        let content = match self.quotas[kind as usize].take(bytes) {
            Ok(permit) => Ok((event, permit)),
            Err(excess) => {
                decline(
                    event,
                    &format!("the request was dropped: {excess}; send it again"),
                );
                Err(excess)
            }
        };
        Arrival {
            kind,
            head,
            content,
        }
    }

    /// The event to pass on, and the permit to keep until that is handled.
    pub fn admit(&mut self, arrival: Arrival) -> Option<(Event, Option<Permit>)> {
        let Arrival {
            kind,
            head,
            content,
        } = arrival;
        let quota = content.as_ref().map(|_| ()).map_err(|excess| *excess);
        let Err(Dropped { cause, entry }) =
            self.throttles[kind as usize].admit(head, quota, Instant::now())
        else {
            return content.ok().map(|(event, permit)| (event, Some(permit)));
        };
        if let Ok((event, _)) = content {
            decline(event, &cause);
        }
        self.health.dropped(&cause);
        let Head { id, deployed, .. } = entry?;
        let refusal = Refusal {
            id,
            deployed,
            cause,
        };
        match kind {
            Kind::Policy => Some((Event::DroppedPolicy(refusal), None)),
            Kind::Source => Some((Event::DroppedSource(refusal), None)),
            Kind::Query => None,
        }
    }
}

/// With the bytes that it holds.
fn describe(event: &Event) -> (Kind, Head, usize) {
    let head = |id: &str, deployed, withdraws| Head {
        // Enough to show that it is too long.
        id: id.chars().take(node::ID.most + 1).collect(),
        deployed,
        withdraws,
    };
    let size = |parts: &[&String]| parts.iter().map(|part| part.len()).sum::<usize>();
    let query = |parts: &[&String]| (Kind::Query, Head::default(), size(parts));
    match event {
        Event::Checkpoint(it, _) => {
            let bytes = it.data.len() + size(&[&it.policy_id, &it.path, &it.description]);
            (Kind::Policy, head(&it.policy_id, it.deployed, false), bytes)
        }
        Event::WithdrawPolicy(request) => {
            let id = &request.message.policy_id;
            (Kind::Policy, head(id, false, true), id.len())
        }
        Event::Properties(it, _) => {
            let head = head(&it.source_id, false, it.definition.is_empty());
            (Kind::Source, head, size(&[&it.source_id, &it.definition]))
        }
        Event::ListResults(request) => {
            let it = &request.message;
            query(&[&it.policy_id, &it.source_id, &it.property])
        }
        Event::GetRegions(request) => {
            let it = &request.message;
            query(&[&it.policy_id, &it.source_id, &it.property])
        }
        Event::Judge(request) => {
            let it = &request.message;
            let values = it
                .scene
                .iter()
                .flat_map(|it| &it.parameters)
                .chain(&it.features);
            let texts = values
                .map(|it| &it.name)
                .chain(it.scene.iter().map(|it| &it.kind));
            let texts: usize = texts
                .chain([&it.scan.header.frame_id])
                .map(|it| it.len() + 32)
                .sum();
            let numbers =
                4 * (it.scan.ranges.len() + it.scan.intensities.len()) + 48 * it.commands.len();
            (Kind::Query, Head::default(), texts + numbers)
        }
        _ => query(&[]),
    }
}

/// `~/list_results` has no way to refuse, and an empty list would read as "nothing is unsafe".
fn decline(event: Event, cause: &str) {
    macro_rules! fail {
        ($request:expr, $service:ident) => {
            respond(
                $request,
                $service::Response {
                    message: text(cause),
                    ..Default::default()
                },
            )
        };
    }
    match event {
        Event::Checkpoint(_, Some(request)) => fail!(request, LoadPolicy),
        Event::Properties(_, Some(request)) => fail!(request, LoadProperties),
        Event::WithdrawPolicy(request) => fail!(request, WithdrawPolicy),
        Event::GetRegions(request) => fail!(request, GetRegions),
        Event::Judge(request) => fail!(request, Judge),
        _ => {}
    }
}
