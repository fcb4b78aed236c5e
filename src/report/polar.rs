//! A lidar seen from above: the robot in the middle, straight ahead at the top, and left to the left.

use safecount_spec::policy::Lidar;
use safecount_spec::property::Scan;

use super::rates::round_up;
use crate::figures::rounded;

const RADIUS: f64 = 160.0;
const MARGIN: f64 = 38.0;

/// With more beams than this, they are drawn as one band and without rays.
const MOST_RAYS: usize = 72;

/// Readings that differ by more than this factor get a square-root scale.
const LINEAR_RATIO: f64 = 6.0;

/// All strings are SVG attributes.
pub(super) struct Polar {
    pub name: String,
    pub view_box: String,
    pub grid: String,
    pub labels: Vec<Label>,
    /// What each beam may read, and the same for the beams that must read something close.
    pub bands: [String; 2],
    pub traces: Vec<Trace>,
    pub is_dense: bool,
    pub is_compressed: bool,
}

pub(super) struct Label {
    pub x: f64,
    pub y: f64,
    pub text: String,
}

pub(super) struct Trace {
    pub rays: String,
    pub dots: String,
}

/// Turns metres into distances on the page.
struct Ruler {
    end: f64,
    is_compressed: bool,
}

impl Polar {
    /// `ends` are the scans at the two ends of the region, and there is at least one scan in all.
    pub(super) fn new(ends: &[&Scan], examples: &[&Scan]) -> Option<Self> {
        let first = *ends.first().or(examples.first())?;
        let angles = &first.angles_deg;
        let bands = match ends {
            [a, b] => (a.ranges_m.iter().zip(&b.ranges_m))
                .map(|(&a, &b)| [a.min(b), a.max(b)])
                .collect(),
            _ => Vec::new(),
        };
        let ruler = match bands.is_empty() {
            true => Ruler::new(examples.iter().flat_map(|it| it.ranges_m.iter().copied())),
            false => Ruler::new(bands.iter().map(|band| band[1])),
        };
        let is_half = angles.iter().all(|it| it.to_radians().cos() > -1e-3);
        let is_dense = angles.len() > MOST_RAYS;
        let (reach, below) = (RADIUS + MARGIN, if is_half { 34.0 } else { RADIUS + 26.0 });
        let (grid, labels) = ruler.grid(is_half);
        Some(Self {
            name: Lidar::label_of(first.name.as_deref(), first.frames_ago),
            view_box: format!(
                "-{reach} -{} {} {}",
                reach - 12.0,
                2.0 * reach,
                reach - 12.0 + below
            ),
            grid,
            labels,
            bands: ruler.bands(angles, &bands, is_dense),
            traces: examples
                .iter()
                .map(|it| ruler.trace(it, is_dense))
                .collect(),
            is_dense,
            is_compressed: ruler.is_compressed,
        })
    }
}

impl Ruler {
    fn new(readings: impl Iterator<Item = f64>) -> Self {
        let readings = readings.filter(|it| (1e-9..1e30).contains(it));
        let (least, most) = readings.fold((f64::MAX, 0.0), |(a, b), it| (it.min(a), it.max(b)));
        // Float32 puts a reading of 2 m a little above or below.
        let end = if most > 0.0 {
            round_up(most * 0.9999)
        } else {
            1.0
        };
        Self {
            end,
            is_compressed: end > LINEAR_RATIO * least,
        }
    }

    fn radius(&self, metres: f64) -> f64 {
        let share = (metres / self.end).clamp(0.0, 1.0);
        RADIUS
            * if self.is_compressed {
                share.sqrt()
            } else {
                share
            }
    }

    fn grid(&self, is_half: bool) -> (String, Vec<Label>) {
        let (mut path, mut labels) = (String::new(), Vec::new());
        let widest = if is_half { 90 } else { 180 };
        let shares: &[f64] = match self.is_compressed {
            true => &[0.05, 0.25, 0.5, 1.0],
            false => &[0.25, 0.5, 0.75, 1.0],
        };
        for metres in shares.iter().map(|share| share * self.end) {
            let radius = self.radius(metres);
            path += &format!("M{}", arc(f64::from(-widest), f64::from(widest), radius));
            let unit = if metres == self.end { " m" } else { "" };
            let [x, y] = if is_half {
                [radius, 26.0]
            } else {
                [0.0, radius - 5.0]
            };
            let text = format!("{}{unit}", rounded(metres, 3));
            labels.push(Label { x, y, text });
        }
        for angle in (-150..=180)
            .step_by(30)
            .filter(|it: &i32| it.abs() <= widest)
        {
            path += &format!("M0 0L{}", point(angle.into(), RADIUS));
            let [x, y] = place(angle.into(), RADIUS + 17.0);
            let text = if angle == 0 {
                "ahead".into()
            } else {
                format!("{angle}°")
            };
            labels.push(Label {
                x,
                y: y + 4.0,
                text,
            });
        }
        (path, labels)
    }

    fn bands(&self, angles: &[f64], bands: &[[f64; 2]], is_dense: bool) -> [String; 2] {
        let mut beams: Vec<(f64, [f64; 2])> =
            angles.iter().copied().zip(bands.iter().copied()).collect();
        beams.sort_by(|a, b| a.0.total_cmp(&b.0));
        let gaps = beams.windows(2).map(|pair| pair[1].0 - pair[0].0);
        let gap = gaps.filter(|&gap| gap > 0.0).fold(30.0, f64::min);
        let half = if is_dense {
            gap / 2.0
        } else {
            (0.4 * gap).min(6.0)
        };
        let farthest = bands.iter().map(|band| band[1]).fold(0.0, f64::max);
        let mut paths = [String::new(), String::new()];
        for run in beams.chunk_by(|a, b| is_dense && a.1 == b.1 && b.0 - a.0 < 1.5 * gap) {
            let ((from, [low, high]), to) = (run[0], run[run.len() - 1].0);
            let (from, to) = (from - half, to + half);
            let (inner, outer) = (self.radius(low), self.radius(high));
            let padding = (3.0 - (outer - inner)).max(0.0) / 2.0;
            let (outer, inner) = (
                arc(from, to, outer + padding),
                arc(to, from, inner - padding),
            );
            paths[usize::from(high < 0.75 * farthest)] += &format!("M{outer} {inner}z");
        }
        paths
    }

    fn trace(&self, scan: &Scan, is_dense: bool) -> Trace {
        let (mut rays, mut dots) = (String::new(), String::new());
        for (&angle, &metres) in scan.angles_deg.iter().zip(&scan.ranges_m) {
            let end = point(angle, self.radius(metres));
            dots += &format!("M{end}h0");
            if !is_dense {
                rays += &format!("M0 0L{end}");
            }
        }
        Trace { rays, dots }
    }
}

fn place(angle_deg: f64, radius: f64) -> [f64; 2] {
    let (sin, cos) = angle_deg.to_radians().sin_cos();
    [-sin, -cos].map(|it| (10.0 * it * radius).round() / 10.0 + 0.0)
}

fn point(angle_deg: f64, radius: f64) -> String {
    let [x, y] = place(angle_deg, radius);
    format!("{x} {y}")
}

/// Points along a circle, close enough to look round.
fn arc(from: f64, to: f64, radius: f64) -> String {
    let steps = ((to - from).abs() / 4.0).ceil().clamp(1.0, 180.0);
    let along = |step| point(from + (to - from) * f64::from(step) / steps, radius);
    (0..=steps as u32).map(along).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ahead_is_up_and_a_positive_angle_is_left() {
        assert_eq!(place(0.0, 10.0), [0.0, -10.0]);
        assert_eq!(place(90.0, 10.0), [-10.0, 0.0]);
        assert_eq!(place(270.0, 10.0), [10.0, 0.0]);
    }
}
