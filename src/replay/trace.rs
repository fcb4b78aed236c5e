//! What the page draws of a replay, in memory that does not grow with the recording.

use crate::monitor::{LaserScan, Sector, Status, Watch};

/// Once there are twice this many slices, each two become one.
const SLICES: usize = 600;

/// A picture keeps the shortest of each run of rays, so that it has no more than this many.
const MOST_RAYS: usize = 720;

/// The scans of a replay, in slices of equally many.
#[derive(Clone, Debug)]
pub struct Trace {
    pub slices: Vec<Slice>,
    scans_each: u64,
    pub sectors: Vec<Sector>,
    pub lidar_block: usize,
}

#[derive(Clone, Debug)]
pub struct Slice {
    /// When its first and its last scan were recorded.
    pub span: [i64; 2],
    scans: u64,
    /// The shortest reading, which is infinite if there is none.
    pub nearest_m: f64,
    /// For each property, whether it applied to any scan.
    pub applied: Vec<bool>,
}

/// Degrees counter-clockwise from ahead, and metres.
pub type Picture = Vec<[f64; 2]>;

fn distances(scan: &LaserScan) -> impl Iterator<Item = (usize, f32)> {
    let is_distance =
        |it: f32| it > 0.0 && it.is_finite() && (scan.range_min..=scan.range_max).contains(&it);
    scan.ranges
        .iter()
        .copied()
        .enumerate()
        .filter(move |it| is_distance(it.1))
}

pub fn picture(scan: &LaserScan, status: &Status) -> Picture {
    let (rays, run) = (
        Vec::from_iter(distances(scan)),
        scan.ranges.len().div_ceil(MOST_RAYS),
    );
    let runs = rays.chunk_by(|a, b| a.0 / run == b.0 / run);
    let shortest = runs.filter_map(|run| run.iter().min_by(|a, b| a.1.total_cmp(&b.1)));
    let angle =
        |ray: usize| f64::from(scan.angle_min) + ray as f64 * f64::from(scan.angle_increment);
    (shortest.map(|&(ray, range)| [status.mounting.bearing_deg(angle(ray)), range.into()]))
        .collect()
}

impl Trace {
    pub fn new(watch: &Watch) -> Self {
        Self {
            slices: Vec::new(),
            scans_each: 1,
            sectors: watch.sectors(),
            lidar_block: watch.lidar_block(),
        }
    }

    pub fn scan(&mut self, time: i64, scan: &LaserScan, applied: Vec<bool>) {
        let slice = Slice {
            span: [time; 2],
            scans: 1,
            nearest_m: distances(scan)
                .map(|it| it.1)
                .fold(f32::INFINITY, f32::min)
                .into(),
            applied,
        };
        match self.slices.last_mut() {
            Some(last) if last.scans < self.scans_each => last.absorb(&slice),
            _ => self.slices.push(slice),
        }
        if self.slices.len() == 2 * SLICES {
            let joined = self.slices.chunks_exact(2).map(|pair| {
                let mut first = pair[0].clone();
                first.absorb(&pair[1]);
                first
            });
            (self.slices, self.scans_each) = (joined.collect(), 2 * self.scans_each);
        }
    }
}

impl Slice {
    fn absorb(&mut self, later: &Self) {
        (self.span[1], self.scans) = (later.span[1], self.scans + later.scans);
        self.nearest_m = self.nearest_m.min(later.nearest_m);
        (self.applied.iter_mut().zip(&later.applied)).for_each(|(own, other)| *own |= other);
    }
}
