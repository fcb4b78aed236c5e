//! A scene from above, to scale: straight ahead at the top, and left to the left.

use safecount_core::number::rational::nearest;
use safecount_spec::policy::Actions;
use safecount_spec::property::{Problem, SceneShape, Situation};

use super::rates::round_up;
use crate::count::Counterexample;
use crate::figures::rounded;

/// Half the picture's width, in the units of the template's SVG.
const HALF: f64 = 180.0;

/// It reaches this many times that far ahead of the robot, and this many behind.
const AHEAD: f64 = 250.0 / HALF;
const BEHIND: f64 = 110.0 / HALF;

/// The picture reaches this many times as far as the shapes' nearest points and the paths do.
const ROOM: f64 = 1.4;

/// With more beams than this, only some are drawn.
const MOST_RAYS: usize = 140;

/// An action's arrow is its motion in this many seconds, but no longer than this share of the reach.
const ARROW_S: f64 = 1.0;
const LONGEST_ARROW: f64 = 0.6;
const ARROW_STEPS: u32 = 16;

pub(super) struct Plan {
    /// One for each counterexample, or else one of the middle of the region.
    pub views: Vec<View>,
    pub grid: String,
    pub square: String,
    pub is_drive: bool,
    pub has_arrows: bool,
}

/// All are SVG paths.
#[derive(Default)]
pub(super) struct View {
    pub shapes: String,
    pub rays: String,
    pub hits: String,
    /// The action's arrow, or a drive's path with a dot after each step.
    pub motion: String,
    pub steps: String,
    /// Around the end of a path, with the clearance that it had to keep.
    pub clearance: String,
}

/// How many metres the picture reaches to each side.
#[derive(Clone, Copy)]
struct Reach(f64);

impl Plan {
    /// `None` for a region that is no scene.
    pub(super) fn new(
        problem: Option<&Problem>,
        middle: Option<&Situation>,
        examples: &[Counterexample],
    ) -> Option<Self> {
        let situations = examples.iter().map(|it| &it.situation).chain(middle);
        let shapes = situations
            .flat_map(|it| &it.scene)
            .flat_map(|it| it.outline(0.0))
            .flatten();
        let paths = examples
            .iter()
            .flat_map(|it| &it.path)
            .map(|it| [it.x_m, it.y_m]);
        let farthest = shapes
            .chain(paths)
            .map(|[x, y]| (x / AHEAD).max(-x / BEHIND).max(y.abs()))
            .reduce(f64::max)?;
        let reach = Reach(ROOM * farthest.max(1e-3));
        let mut views: Vec<_> = examples.iter().map(|it| reach.view(problem, it)).collect();
        let (is_drive, has_arrows) = (
            views.iter().any(|it| !it.steps.is_empty()),
            views.iter().any(|it| !it.motion.is_empty()),
        );
        if let Some(middle) = middle.filter(|_| views.is_empty()) {
            views.push(View {
                shapes: reach.shapes(&middle.scene),
                ..View::default()
            });
        }
        let square = round_up(reach.0 / 8.0);
        let line = |index: i32| {
            let at = reach.page(f64::from(index) * square);
            format!("M{at} -{}V{HALF}M-{HALF} {at}H{HALF}", 2.0 * HALF)
        };
        let lines = (AHEAD * reach.0 / square) as i32;
        Some(Self {
            views,
            grid: (-lines..=lines).map(line).collect(),
            square: rounded(square, 3),
            is_drive,
            has_arrows,
        })
    }
}

impl Reach {
    fn page(self, metres: f64) -> f64 {
        (10.0 * HALF * metres / self.0).round() / 10.0 + 0.0
    }

    fn point(self, [x, y]: [f64; 2]) -> String {
        format!("{} {}", self.page(-y), self.page(-x))
    }

    fn line(self, points: impl IntoIterator<Item = [f64; 2]>) -> String {
        let points: Vec<_> = points.into_iter().map(|it| self.point(it)).collect();
        format!("M{}", points.join(" "))
    }

    fn shapes(self, scene: &[SceneShape]) -> String {
        let runs = scene.iter().flat_map(|it| it.outline(3.0 * self.0));
        runs.map(|run| self.line(run)).collect()
    }

    fn view(self, problem: Option<&Problem>, example: &Counterexample) -> View {
        let mut view = View {
            shapes: self.shapes(&example.situation.scene),
            ..View::default()
        };
        for scan in example
            .situation
            .scans
            .iter()
            .filter(|it| it.frames_ago == 0)
        {
            let beams = scan.angles_deg.iter().zip(&scan.ranges_m);
            for (angle, &range) in beams.step_by(scan.ranges_m.len().div_ceil(MOST_RAYS)) {
                let ((sine, cosine), drawn) =
                    (angle.to_radians().sin_cos(), range.min(2.0 * self.0));
                let end = self.point([drawn * cosine, drawn * sine]);
                view.rays += &format!("M0 0L{end}");
                if range < 0.999 * scan.range_max_m {
                    view.hits += &format!("M{end}h0");
                }
            }
        }
        let path: Vec<_> = example.path.iter().map(|it| [it.x_m, it.y_m]).collect();
        if let Some(&[x, y]) = path.last() {
            view.motion = self.line([[0.0; 2]].into_iter().chain(path.iter().copied()));
            view.steps = path
                .iter()
                .map(|&it| format!("M{}h0", self.point(it)))
                .collect();
            if let Some(drive) = problem.and_then(|it| it.query.drive()) {
                let metres = nearest(&drive.clearance_m);
                let (start, radius) = (self.point([x, y + metres]), self.page(metres));
                view.clearance = format!("M{start}a{radius} {radius} 0 1 0 0-.01");
            }
        } else if let Some(velocity) = velocity(problem, &example.situation) {
            view.motion = self.arrow(velocity);
        }
        view
    }

    fn arrow(self, [speed, turn]: [f64; 2]) -> String {
        let seconds = ARROW_S.min(LONGEST_ARROW * self.0 / speed.abs()) / f64::from(ARROW_STEPS);
        let (mut points, mut heading) = (vec![[0.0; 2]], 0.0);
        for step in 0..ARROW_STEPS as usize {
            heading = turn * seconds * (step as f64 + 0.5);
            let ([x, y], way) = (points[step], speed * seconds);
            points.push([x + way * heading.cos(), y + way * heading.sin()]);
        }
        let ([x, y], back) = (
            points[ARROW_STEPS as usize],
            -0.05 * self.0 * speed.signum(),
        );
        let barb = |off: f64| {
            [
                x + back * (heading + off).cos(),
                y + back * (heading + off).sin(),
            ]
        };
        self.line(points) + &self.line([barb(0.5), [x, y], barb(-0.5)])
    }
}

/// The speed and the turn, where the description gives the speed.
fn velocity(problem: Option<&Problem>, situation: &Situation) -> Option<[f64; 2]> {
    let value = |name: &str| {
        let description = problem.map(|it| it.policy.description());
        let Some((Some(Actions::Discrete(names)), velocities)) =
            description.map(|it| (&it.actions, &it.velocities))
        else {
            return Some(situation.commands.iter().find(|it| it.name == name)?.value);
        };
        let chosen = names
            .iter()
            .zip(velocities)
            .filter(|it| situation.actions.contains(it.0));
        chosen.filter_map(|it| it.1.get(name)).map(nearest).next()
    };
    let velocity = [value("speed")?, value("turn").unwrap_or(0.0)];
    velocity.iter().all(|it| it.is_finite()).then_some(velocity)
}
