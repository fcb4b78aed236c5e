//! Finds certified regions on request, and hands them out a page at a time.

use std::collections::VecDeque;
use std::mem;
use std::sync::mpsc::Sender;
use std::time::SystemTime;

use r2r::ServiceRequest;
use r2r::safecount::msg::{Region, RegionShape};
use r2r::safecount::srv::GetRegions::{self, Request, Response};
use safecount::fleet::Key;
use safecount::{Cancel, Options, Problem, RegionKind, RegionOptions, Regions, Shape};

use super::requests::{page, passes};
use super::{Event, Results};
use crate::convert::text;
use crate::counter::Counter;
use crate::panics;
use crate::services::respond;

const KEPT_SEARCHES: usize = 4;
const MOST_WAITING: usize = 64;

/// Half of a shared-memory segment of Fast DDS, near whose size messages get lost.
const PAGE_BYTES: usize = 256 << 10;

type Asked = ServiceRequest<GetRegions::Service>;

/// By content, so that it names nothing once the policy or the property is replaced.
type Question = (Key, Option<RegionKind>);

#[derive(Default)]
pub struct Searches {
    waiting: Vec<(Asked, Question, Problem)>,
    running: Option<(Question, Cancel)>,
    /// The latest last, each with its id.
    found: VecDeque<(Question, u64, Result<Regions, String>)>,
}

impl Searches {
    /// Answers now if it can, and otherwise after a search.
    pub fn request(&mut self, table: &Results, request: Asked) {
        let response = match question(table, &request.message) {
            Err(cause) => refusal(&cause),
            Ok((question, problem, policy_sha256)) => {
                match self.found.iter().find(|found| found.0 == question) {
                    Some((_, search_id, Ok(regions))) => Response {
                        policy_sha256,
                        search_id: *search_id,
                        ..answer(regions, &request.message)
                    },
                    Some((_, _, Err(cause))) => refusal(cause),
                    None if self.waiting.len() >= MOST_WAITING => {
                        refusal("too many requests are waiting; ask again later")
                    }
                    None => return self.waiting.push((request, question, problem)),
                }
            }
        };
        respond(request, response);
    }

    pub fn is_wanted(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Starts the search that has waited longest, unless one is running.
    pub fn start(&mut self, counter: &Counter, options: &RegionOptions, events: &Sender<Event>) {
        let (None, Some((_, question, problem))) = (&self.running, self.waiting.first()) else {
            return;
        };
        let (problem, mut options, events) = (problem.clone(), options.clone(), events.clone());
        let cancel = Cancel::default();
        options.kind = question.1;
        self.running = Some((question.clone(), cancel.clone()));
        counter.start(
            move || safecount::regions(&problem, &options, &cancel).map_err(|it| it.to_string()),
            move |outcome| drop(events.send(Event::Searched(outcome))),
        );
    }

    /// Ends the running search. Its requests go on waiting.
    pub fn cancel(&self) {
        if let Some((_, cancel)) = &self.running {
            cancel.cancel();
        }
    }

    pub fn finish(&mut self, table: &Results, outcome: Result<Regions, String>) {
        if let Some((question, cancel)) = self.running.take()
            && !cancel.is_cancelled()
        {
            if self.found.len() == KEPT_SEARCHES {
                self.found.pop_front();
            }
            // The time, so that ids differ across restarts too.
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            let last = self.found.back().map_or(0, |found| found.1);
            let id = (now.as_nanos() as u64).max(last + 1);
            self.found.push_back((question, id, outcome));
        }
        for (request, ..) in mem::take(&mut self.waiting) {
            self.request(table, request);
        }
    }
}

/// The question, its problem and the policy's hash.
fn question(table: &Results, asked: &Request) -> Result<(Question, Problem, String), String> {
    let kind = match asked.kind {
        kind if kind == Request::ANY as u8 => None,
        kind if kind == Request::BOXES as u8 => Some(RegionKind::Boxes),
        kind if kind == Request::HALF_SPACES as u8 => Some(RegionKind::HalfSpaces),
        kind => return Err(format!("kind {kind} is not ANY, BOXES or HALF_SPACES")),
    };
    let (policy, property) = (&asked.policy_id, &asked.property);
    let mut rows = table.rows_of(policy).filter(|(pair, row)| {
        passes(&asked.source_id, &pair.source_id) && row.property.name() == property
    });
    let row = match (rows.next(), rows.next()) {
        (Some((_, row)), None) => row,
        (Some(_), _) => return Err(format!("several sources have {property:?}; set source_id")),
        (None, _) => return Err(format!("there is no pair of {policy:?} and {property:?}")),
    };
    let resolve = || (row.property.resolve(&row.policy)).map_err(|error| error.to_string());
    let problem = panics::contain(resolve)?;
    let key = Key::new(&problem, &Options::default());
    Ok(((key, kind), problem, row.policy.sha256().into()))
}

fn refusal(cause: &str) -> Response {
    Response {
        message: text(cause),
        ..Response::default()
    }
}

fn answer(found: &Regions, asked: &Request) -> Response {
    let cover = match asked.safe {
        true => &found.safe,
        false => &found.violating,
    };
    let regions = page(cover.regions.iter(), asked.offset, asked.limit).map(|region| Region {
        share: region.share,
        network: shape(&region.network),
        physical: region.physical.as_ref().map(shape).unwrap_or_default(),
    });
    let mut bytes = 0;
    let has_room = |region: &Region| {
        let before = bytes;
        for shape in [&region.network, &region.physical] {
            bytes += 8 * (2 * shape.lower.len() + shape.coefficients.len() + shape.bounds.len());
        }
        before == 0 || bytes <= PAGE_BYTES
    };
    Response {
        success: true,
        message: text(
            &Vec::from_iter(
                why_empty(found, asked)
                    .into_iter()
                    .chain(found.note.clone()),
            )
            .join("; "),
        ),
        total: cover.regions.len() as u32,
        share: cover.share,
        regions: regions.take_while(has_room).collect(),
        ..Response::default()
    }
}

/// Why the page holds no region, if it holds none.
fn why_empty(found: &Regions, asked: &Request) -> Option<String> {
    let (own, other, kind, opposite) = match asked.safe {
        true => (&found.safe, &found.violating, "safe", "to violate"),
        false => (&found.violating, &found.safe, "unsafe", "safe"),
    };
    Some(match own.regions.len() {
        total if total > asked.offset as usize => return None,
        0 if other.share >= 1.0 - 1e-9 => {
            format!("there is no {kind} region, since all is proved {opposite}")
        }
        0 => format!(
            "no {kind} region could be certified, which does not show that there is none: {:.1}% is \
             undecided; raise region_time_limit, or narrow the property",
            100.0 * (1.0 - other.share)
        ),
        total => format!(
            "offset {} is past the last of {total} regions",
            asked.offset
        ),
    })
}

fn shape(shape: &Shape) -> RegionShape {
    let coefficients = shape.half_spaces.iter().flat_map(|it| &it.coefficients);
    RegionShape {
        lower: shape.lower.clone(),
        upper: shape.upper.clone(),
        coefficients: coefficients.copied().collect(),
        bounds: shape.half_spaces.iter().map(|it| it.bound).collect(),
    }
}
