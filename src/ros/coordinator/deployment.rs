//! Tells the monitor what to watch, and what the counts have shown of it.

use std::sync::Arc;

use r2r::ServiceRequest;
use r2r::safecount::srv::Judge;
use safecount::monitor::Watch;

use super::Results;
use crate::convert::text;
use crate::live::{Live, Swap, Watched};
use crate::panics;
use crate::services::respond;
use crate::settings::Settings;

pub struct Deployment {
    live: Option<Arc<Live>>,
    policy_id: Option<String>,
    /// Made from the policy's current rows, in their order.
    watched: Option<Arc<Watched>>,
    /// The last suspension that was ended.
    swap: Swap,
}

impl Deployment {
    pub fn new(live: Option<Arc<Live>>, policy_id: Option<String>) -> Self {
        Self {
            live,
            policy_id,
            watched: None,
            swap: Swap::default(),
        }
    }

    pub fn policy_id(&self) -> Option<&str> {
        self.policy_id.as_deref()
    }

    pub fn set(&mut self, policy_id: Option<&str>) {
        self.policy_id = policy_id.map(String::from);
        self.invalidate();
    }

    /// Call it whenever the policy or the properties change.
    pub fn invalidate(&mut self) {
        self.watched = None;
    }

    /// Ends the suspension that began with `swap`, unless a later one has begun.
    pub fn resume(&mut self, swap: Swap, table: &Results, settings: &Settings) {
        self.swap = swap;
        let Some(live) = self.live.clone().filter(|live| live.is_latest(swap)) else {
            return;
        };
        let watched = match self.watched.clone() {
            Some(unchanged) => Ok(unchanged),
            None => self.prepare(&live, table, settings).map(Arc::new),
        };
        self.watched = watched.clone().ok();
        self.record(table);
        live.resume(swap, watched);
    }

    /// Follows a change for which nothing was suspended: a repeated message that now fits.
    pub fn retry(&mut self, table: &Results, settings: &Settings) {
        if self.watched.is_none() {
            self.resume(self.swap, table, settings);
        }
    }

    pub fn record(&self, table: &Results) {
        let Some(watched) = &self.watched else {
            return;
        };
        for (index, (_, row)) in table.rows_of(&watched.policy_id).enumerate() {
            if let Some(report) = row.state.figures() {
                watched.watch.record(index, report);
            }
        }
    }

    pub fn judge(&self, mut request: ServiceRequest<Judge::Service>) {
        let answer = match &self.live {
            Some(live) => panics::contain(|| live.judge(&mut request.message)),
            None => Err("the parameter monitor is off".into()),
        };
        let refusal = |cause: String| Judge::Response {
            message: text(&cause),
            ..Judge::Response::default()
        };
        respond(request, answer.unwrap_or_else(refusal));
    }

    fn prepare(
        &self,
        live: &Live,
        table: &Results,
        settings: &Settings,
    ) -> Result<Watched, String> {
        let id = self.policy_id().ok_or("no policy is deployed")?;
        let policy = match table.policy(id).ok_or("no policy is deployed")?.0 {
            Ok(policy) => &policy.value,
            Err(error) => return Err(format!("the deployed policy {id:?} was refused: {error}")),
        };
        if let Some((source, error)) = table.bad_sources().next() {
            return Err(format!("the properties {source:?} were refused: {error}"));
        }
        let rows: Vec<_> = table.rows_of(id).collect();
        let (max_rate, monitor) = (settings.options.max_rate, &settings.live.monitor);
        let properties = rows.iter().map(|(_, row)| &row.property);
        let watch = live.on_its_threads(|| {
            Watch::new(policy, properties, max_rate, monitor).map_err(|error| error.to_string())
        });
        let watch =
            watch.inspect_err(|cause| log::warn!("policy {id:?} is not watched: {cause}"))?;
        if let Some(unwatched) = watch.unwatched() {
            log::warn!("{unwatched}");
        }
        Ok(Watched {
            policy_id: id.into(),
            source_ids: rows.iter().map(|it| it.0.source_id.clone()).collect(),
            sectors: watch.sectors(),
            watch: Arc::new(watch),
        })
    }
}
