//! The inputs that a description takes `from` odometry, the goal and the last command.

use nalgebra::{Isometry3, Point3, Vector3};
use safecount_spec::policy::Source;

use super::frames::{Frames, isometry, plain};
use super::{Destination, Odometry, Settings, Time, Twist};

/// The latest of each message.
#[derive(Default)]
pub(super) struct Motion {
    pub odometry: Option<(Odometry, Time)>,
    pub command: Option<(Twist, Time)>,
    /// Its frame and its place there, or why it cannot be used. It does not age.
    goal: Option<Result<(String, Point3<f64>), String>>,
}

/// What is known at one moment.
pub(super) struct Moment<'a> {
    pub frames: &'a Frames,
    pub settings: &'a Settings,
    /// The robot's frame.
    pub robot: &'a str,
    pub now: Time,
}

impl Motion {
    /// The frame whose motion the odometry gives.
    pub(super) fn moving_frame(&self) -> Option<&str> {
        let frame = plain(&self.odometry.as_ref()?.0.child_frame_id);
        Some(frame).filter(|it| !it.is_empty())
    }

    /// A goal in a frame that moves with the robot stays where it is now.
    pub(super) fn located(
        &self,
        goal: &Destination,
        at: &Moment,
    ) -> Result<(String, Point3<f64>), String> {
        let (frame, place) = (plain(&goal.frame_id), Point3::from(goal.position));
        if frame.is_empty() || !goal.position.iter().all(|it| it.is_finite()) {
            return Err("the goal has no frame, or is not finite".into());
        }
        let moving = self.moving_frame().unwrap_or(at.robot);
        if ![moving, at.robot]
            .iter()
            .any(|it| at.frames.is_on(frame, it))
        {
            return Ok((frame.into(), place));
        }
        let unplaced =
            |cause| format!("the goal is in the robot's own frame, and when it came, {cause}");
        let (fixed, pose) = self.pose(at).map_err(unplaced)?;
        let on_robot = find(moving, frame, at).map_err(unplaced)?;
        Ok((fixed.into(), pose * on_robot * place))
    }

    pub(super) fn set_goal(&mut self, goal: Result<(String, Point3<f64>), String>) {
        self.goal = Some(goal);
    }

    /// In metres, degrees and seconds. The error says what is lacking.
    pub(super) fn value(&self, source: Source, at: &Moment) -> Result<f64, String> {
        let odometry = || fresh(&self.odometry, "odometry", at).map(|it| it.twist);
        let command = || fresh(&self.command, "command", at);
        Ok(match source {
            Source::GoalDistance => self.goal(at).map(|[x, y]| x.hypot(y))?,
            Source::GoalBearing => self.goal(at).map(|[x, y]| y.atan2(x).to_degrees())?,
            Source::GoalX => self.goal(at)?[0],
            Source::GoalY => self.goal(at)?[1],
            Source::OdomSpeed => odometry()?.linear[0],
            Source::OdomTurn => odometry()?.angular[2],
            Source::CommandSpeed => command()?.linear[0],
            Source::CommandTurn => command()?.angular[2],
        })
    }

    /// The odometry's frame, and the robot's pose in it.
    fn pose(&self, at: &Moment) -> Result<(&str, Isometry3<f64>), String> {
        let odometry = fresh(&self.odometry, "odometry", at)?;
        let pose = isometry(&odometry.pose).ok_or("the odometry holds no pose")?;
        Ok((plain(&odometry.frame_id), pose))
    }

    /// Ahead of the robot and to its left, on the level.
    fn goal(&self, at: &Moment) -> Result<[f64; 2], String> {
        let goal = self.goal.as_ref().ok_or("no goal has come")?;
        let (frame, place) = goal.as_ref().map_err(String::clone)?;
        let (pose, place) = match self.pose(at) {
            Ok((fixed, pose)) => (pose, find(fixed, frame, at)? * place),
            Err(cause) => (find(frame, at.robot, at).map_err(|_| cause)?, *place),
        };
        let ahead = pose.rotation * Vector3::x();
        let (sin, cos) = ahead.y.atan2(ahead.x).sin_cos();
        let (x, y) = (place.x - pose.translation.x, place.y - pose.translation.y);
        Ok([x * cos + y * sin, y * cos - x * sin])
    }
}

fn find(target: &str, frame: &str, at: &Moment) -> Result<Isometry3<f64>, String> {
    let lacking = || {
        Err(format!(
            "there is no transform from {target:.64} to {frame:.64}"
        ))
    };
    at.frames
        .find(target, frame, at.now)
        .unwrap_or_else(lacking)
}

fn fresh<'a, T>(latest: &'a Option<(T, Time)>, noun: &str, at: &Moment) -> Result<&'a T, String> {
    match latest {
        Some((it, arrival)) if at.now.since(*arrival) <= at.settings.feature_timeout => Ok(it),
        Some(_) => Err(format!("the last {noun} is too old")),
        None => Err(format!("no {noun} has come")),
    }
}
