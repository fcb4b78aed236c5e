//! The latched output topics.

use std::sync::{Arc, Mutex};

use r2r::safecount::msg::{
    Counterexample, CounterexampleArray, ErrorReport, ErrorReportArray, PolicyRanking,
    ViolationRateArray,
};
use r2r::std_msgs::msg::Header;
use r2r::visualization_msgs::msg::MarkerArray;
use r2r::{Clock, Node, Publisher, QosProfile};

use crate::convert::Results;
use crate::ranking::ranking;
use crate::settings::Settings;
use crate::{convert, scenes};

/// Publishes whole sets, so that the last message on each topic is all that a client needs.
pub struct Outbox {
    rates: Publisher<ViolationRateArray>,
    counterexamples: Publisher<CounterexampleArray>,
    scenes: Publisher<MarkerArray>,
    errors: Publisher<ErrorReportArray>,
    ranking: Publisher<PolicyRanking>,
    /// What is latched now. These sets change far less often than the rates.
    latched_counterexamples: Option<Vec<Counterexample>>,
    latched_errors: Option<Vec<ErrorReport>>,
    /// Its stamp stays 0: a counterexample happened at no time, and tf takes 0 for the latest.
    scan_header: Header,
    clock: Arc<Mutex<Clock>>,
}

impl Outbox {
    pub fn new(node: &mut Node, scan_frame_id: &str) -> r2r::Result<Self> {
        let qos = QosProfile::default().reliable();
        let qos = qos.transient_local().keep_last(1);
        Ok(Self {
            rates: node.create_publisher("~/violation_rates", qos.clone())?,
            counterexamples: node.create_publisher("~/counterexamples", qos.clone())?,
            scenes: node.create_publisher("~/scene_markers", qos.clone())?,
            ranking: node.create_publisher("~/ranking", qos.clone())?,
            errors: node.create_publisher("~/errors", qos)?,
            latched_counterexamples: None,
            latched_errors: None,
            scan_header: Header {
                frame_id: convert::text(scan_frame_id),
                ..Header::default()
            },
            clock: node.get_ros_clock(),
        })
    }

    /// Publishes the ranking and the rates, after the errors and counterexamples if those have changed.
    pub fn publish(&mut self, table: &Results, settings: &Settings) -> r2r::Result<()> {
        let header = convert::header(&self.clock)?;

        let errors = convert::errors(table);
        if self.latched_errors.as_ref() != Some(&errors) {
            let header = header.clone();
            let message = ErrorReportArray { header, errors };
            self.errors.publish(&message)?;
            self.latched_errors = Some(message.errors);
        }

        let counterexamples: Vec<_> = table
            .rows()
            .flat_map(|(pair, row)| convert::counterexamples(pair, row, &self.scan_header))
            .collect();
        if !(self.latched_counterexamples.as_deref()).is_some_and(|it| same(it, &counterexamples)) {
            let message = CounterexampleArray {
                header: header.clone(),
                counterexamples,
            };
            (self.scenes).publish(&scenes::markers(table, &self.scan_header))?;
            self.counterexamples.publish(&message)?;
            self.latched_counterexamples = Some(message.counterexamples);
        }

        self.ranking.publish(&PolicyRanking {
            header: header.clone(),
            ..ranking(table, settings)
        })?;

        let rates = table.rows().map(|(pair, row)| convert::rate(pair, row));
        let rates = rates.collect();
        self.rates.publish(&ViolationRateArray { header, rates })
    }
}

/// Compares ranges by their bits, because they may be NaN.
fn same(old: &[Counterexample], new: &[Counterexample]) -> bool {
    let bits = |found: &Counterexample| {
        let mut found = found.clone();
        let scans = std::iter::once(&mut found.scan).chain(&mut found.extra_scans);
        let ranges = scans.flat_map(|scan| std::mem::take(&mut scan.ranges));
        (ranges.map(f32::to_bits).collect::<Vec<_>>(), found)
    };
    old.iter().map(bits).eq(new.iter().map(bits))
}
