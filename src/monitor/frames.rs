//! The latest transforms, and what they say of the lidar's place on the robot.

use std::collections::HashMap;
use std::time::Duration;

use nalgebra::{Isometry3, Quaternion, UnitQuaternion};

use super::{Mounting, Pose, Settings, Time, Transform};

/// The most frames that are remembered, and the most in one chain, which ends a cycle too.
const MOST_FRAMES: usize = 4096;
const MOST_LINKS: usize = 64;

/// What the robot's own frame is usually called, the likelier first.
const ROBOT_FRAMES: [&str; 2] = ["base_link", "base_footprint"];

/// Each frame's link to its parent.
pub(super) struct Frames {
    links: HashMap<String, Link>,
    timeout: Duration,
}

struct Link {
    parent: String,
    /// `None` if it is malformed.
    pose: Option<Isometry3<f64>>,
    /// `None` if it is static.
    arrival: Option<Time>,
}

/// A pose, or why the transforms that give it cannot be trusted.
type Found = Result<Isometry3<f64>, String>;

/// `None` if a number is not finite, or the quaternion is no rotation.
pub(super) fn isometry(pose: &Pose) -> Option<Isometry3<f64>> {
    let [x, y, z, w] = pose.orientation;
    let rotation = Quaternion::new(w, x, y, z);
    let is_sound =
        (rotation.norm() - 1.0).abs() < 0.1 && pose.position.iter().all(|it| it.is_finite());
    is_sound.then(|| {
        Isometry3::from_parts(
            pose.position.into(),
            UnitQuaternion::new_normalize(rotation),
        )
    })
}

/// tf2 ignores a leading slash.
pub(super) fn plain(frame: &str) -> &str {
    frame.trim_start_matches('/')
}

impl Frames {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            links: HashMap::new(),
            timeout: settings.transform_timeout,
        }
    }

    /// `arrival` is `None` for a static transform.
    pub(super) fn update(&mut self, transform: &Transform, arrival: Option<Time>) {
        let child = plain(&transform.child_frame_id);
        let link = Link {
            parent: plain(&transform.frame_id).into(),
            pose: isometry(&transform.pose),
            arrival,
        };
        if let Some(known) = self.links.get_mut(child) {
            *known = link;
            return;
        }
        if self.links.len() == MOST_FRAMES {
            // Detectors name a new frame for each thing that they see.
            let moving = self
                .links
                .iter()
                .filter_map(|it| Some((it.1.arrival?.steady, it.0)));
            let Some(oldest) = moving.min().map(|it| it.1.clone()) else {
                return;
            };
            self.links.remove(&oldest);
        }
        self.links.insert(child.into(), link);
    }

    /// A frame, its parent, and so on.
    fn ancestors<'a>(&'a self, frame: &'a str) -> impl Iterator<Item = &'a str> {
        let parent = |frame: &&str| self.links.get(*frame).map(|link| &*link.parent);
        std::iter::successors(Some(frame), parent).take(MOST_LINKS)
    }

    /// Whether `frame` is `ancestor`, or hangs from it.
    pub(super) fn is_on(&self, frame: &str, ancestor: &str) -> bool {
        self.ancestors(frame).any(|it| it == ancestor)
    }

    /// The pose of `frame` in `target`. `None` if nothing links them.
    pub(super) fn find(&self, target: &str, frame: &str, now: Time) -> Option<Found> {
        let common = self.ancestors(frame).find(|it| self.is_on(target, it))?;
        let [target, frame] = [target, frame].map(|it| self.within(it, common, now));
        Some(target.and_then(|target| Ok(target.inverse() * frame?)))
    }

    fn within(&self, frame: &str, ancestor: &str, now: Time) -> Found {
        let mut below = self.ancestors(frame).take_while(|it| *it != ancestor);
        below.try_fold(Isometry3::identity(), |pose, child| {
            let link = &self.links[child];
            let name = || format!("the transform from {:.64} to {child:.64}", link.parent);
            match (link.pose, link.arrival.map(|it| now.since(it))) {
                (None, _) => Err(format!("{} is no pose", name())),
                (_, Some(age)) if age > self.timeout => Err(format!(
                    "{} is {:.2} s old, see transform_timeout",
                    name(),
                    age.as_secs_f64()
                )),
                (Some(own), _) => Ok(own * pose),
            }
        })
    }

    /// The frame of the robot that carries `frame`. `moving` is the one that odometry speaks of.
    pub(super) fn robot<'a>(
        &'a self,
        frame: &'a str,
        moving: Option<&'a str>,
        settings: &'a Settings,
    ) -> &'a str {
        let named =
            |name: &&str| (self.ancestors(frame)).find(|it| it.rsplit('/').next() == Some(name));
        match plain(&settings.robot_frame) {
            "" => (ROBOT_FRAMES.iter().find_map(named).or(moving)).unwrap_or(ROBOT_FRAMES[0]),
            set => set,
        }
    }

    /// Where the lidar of this frame is, and on whose word. The error is a reason to lock.
    pub(super) fn mounting(
        &self,
        [frame, robot]: [&str; 2],
        settings: &Settings,
        now: Time,
    ) -> Result<(Mounting, String), String> {
        let set = settings.mounting();
        if frame == robot || frame.is_empty() {
            return Ok((set, format!("{set}, by the settings")));
        }
        let link = format!("transform from {robot:.64} to {frame:.64}");
        let Some(pose) = self.find(robot, frame, now) else {
            return match &*settings.robot_frame {
                "" if self.links.contains_key(frame) && settings.scan_yaw_deg.is_none() => Err(
                    format!("there is no {link}; set robot_frame, or else scan_yaw_deg"),
                ),
                "" => Ok((
                    set,
                    format!("{set}, by the settings, since there is no {link}"),
                )),
                _ => Err(format!("there is no {link}, which robot_frame asks for")),
            };
        };
        let found =
            Mounting::of(&pose?, settings).map_err(|fault| format!("the {link} {fault}"))?;
        Ok((found, format!("{found}, by the {link}")))
    }
}
