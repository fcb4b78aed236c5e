//! Draws the properties' sectors, the live counterexamples and the status for RViz.

use std::sync::Arc;
use std::time::Duration;

use r2r::geometry_msgs::msg::{Point, Vector3};
use r2r::std_msgs::msg::ColorRGBA;
use r2r::visualization_msgs::msg::{Marker, MarkerArray};
use r2r::{Node, Publisher, QosProfile};
use safecount::monitor::{Mounting, Sector, State};

use super::{Live, Snapshot};
use crate::convert::text;
use crate::settings::Settings;

const PERIOD: Duration = Duration::from_millis(200);

/// So that a node which has died leaves no picture of all being well.
const LIFETIME_S: i32 = 1;

const ARC_STEP_DEG: f64 = 5.0;

pub struct Markers {
    publisher: Publisher<MarkerArray>,
    live: Arc<Live>,
    settings: Arc<Settings>,
}

impl Markers {
    pub fn new(node: &mut Node, live: Arc<Live>, settings: Arc<Settings>) -> r2r::Result<Self> {
        let qos = QosProfile::default().reliable().keep_last(1);
        Ok(Self {
            publisher: node.create_publisher("~/markers", qos)?,
            live,
            settings,
        })
    }

    /// Draws for as long as the node runs, while anyone subscribes.
    pub async fn run(self) {
        while let Ok(viewers) = self.publisher.get_inter_process_subscription_count() {
            if viewers > 0 {
                let markers = self.draw(&self.live.snapshot());
                let _ = self.publisher.publish(&MarkerArray { markers });
            }
            tokio::time::sleep(PERIOD).await;
        }
    }

    fn draw(&self, snapshot: &Snapshot) -> Vec<Marker> {
        let (status, has_scan) = (&snapshot.status, !snapshot.frame_id.is_empty());
        let frame_id = match has_scan {
            true => &snapshot.frame_id,
            false => &self.settings.scan_frame_id,
        };
        let mounting = match has_scan {
            true => status.mounting,
            false => Mounting::default(),
        };
        let point = |degrees: f64, metres: f64| {
            let [x, y, z] = mounting.scan_point(degrees, metres);
            Point { x, y, z }
        };
        let marker = |ns: &str, id: usize, kind, size, state| {
            let mut marker = blank(frame_id, size, state);
            (marker.ns, marker.id, marker.type_) = (ns.into(), id as i32, kind);
            marker
        };

        let mut label = marker(
            "status",
            0,
            Marker::TEXT_VIEW_FACING as i32,
            0.1,
            Some(status.state),
        );
        label.text = text(&format!("{}: {}", status.state.name(), status.reason));
        label.pose.position.z = 0.5;
        let erase = Marker {
            action: Marker::DELETEALL as i32,
            ..blank(frame_id, 1.0, None)
        };
        let mut markers = vec![erase, label];
        let Some(watched) = &snapshot.watched else {
            return markers;
        };
        for sectors in watched.sectors.chunk_by(|a, b| a.property == b.property) {
            let index = sectors[0].property;
            let risk = status.risks.iter().find(|risk| risk.index == index);
            let state = risk.map(|risk| risk.state);
            let mut lines = marker("sectors", index, Marker::LINE_LIST as i32, 0.005, state);
            lines.points = (sectors.iter().flat_map(outline))
                .map(|(degrees, metres)| point(degrees, metres))
                .collect();
            markers.push(lines);
        }
        for risk in &status.risks {
            let scans = risk.counterexample.as_ref().map(|it| &it.situation.scans);
            if let Some(scan) = scans.and_then(|scans| scans.get(watched.watch.lidar_block())) {
                let (kind, state) = (Marker::SPHERE_LIST as i32, Some(State::AtRisk));
                let mut dots = marker("counterexamples", risk.index, kind, 0.04, state);
                let beams = scan.angles_deg.iter().zip(&scan.ranges_m);
                dots.points = beams.map(|(&angle, &range)| point(angle, range)).collect();
                markers.push(dots);
            }
        }
        markers
    }
}

/// Its stamp stays 0, which tf takes for the latest.
fn blank(frame_id: &str, size: f64, state: Option<State>) -> Marker {
    let (r, g, b, a) = match state {
        None => (0.6, 0.6, 0.6, 0.4),
        Some(State::Clear) => (0.1, 0.8, 0.3, 1.0),
        Some(State::Unknown | State::Stale) => (1.0, 0.7, 0.0, 1.0),
        Some(State::AtRisk | State::OverLimit) => (1.0, 0.15, 0.1, 1.0),
    };
    let (x, y, z) = (size, size, size);
    let mut marker = Marker {
        scale: Vector3 { x, y, z },
        color: ColorRGBA { r, g, b, a },
        frame_locked: true,
        ..Marker::default()
    };
    marker.header.frame_id = text(frame_id);
    marker.pose.orientation.w = 1.0;
    marker.lifetime.sec = LIFETIME_S;
    marker
}

/// The ends of each line around a sector, in degrees and metres.
fn outline(sector: &Sector) -> Vec<(f64, f64)> {
    let (from, to, near, far) = (sector.from_deg, sector.to_deg, sector.near_m, sector.far_m);
    let steps = ((to - from).abs() / ARC_STEP_DEG).ceil().clamp(1.0, 72.0);
    let angle = |step: u32| from + (to - from) * f64::from(step) / steps;
    let arc =
        |range| (0..steps as u32).flat_map(move |i| [(angle(i), range), (angle(i + 1), range)]);
    let sides = [(from, near), (from, far), (to, near), (to, far)];
    arc(near).chain(arc(far)).chain(sides).collect()
}
