//! The nearest command that no applying property forbids.

use safecount_spec::policy::Actions;
use serde::Serialize;

use super::mapping::{Mapping, chosen};
use super::plane::{Plane, Velocity};
use super::{Judgement, Restrictions, Twist};

/// A command in float32 may fall this share short of the action that it stands for.
const SAME_SPEED: f64 = 1e-6;

/// A command beyond this many times the policy's greatest counts as being there, or the distance along
/// one axis would drown that along the other.
const FARTHEST: f64 = 10.0;

/// What the applying properties leave of the policy's actions.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Allowed {
    /// The discrete actions that none forbids.
    pub actions: Vec<String>,
    /// The least and the greatest speed of what none forbids, with standing still, in m/s. Not all
    /// between need be allowed. Both are 0 if the actions' velocities are not known.
    pub speed: [f64; 2],
    /// The same for the turn, in rad/s.
    pub turn: [f64; 2],
}

impl Restrictions {
    /// The command if it is allowed, else the nearest allowed one that is no faster, or else zero.
    ///
    /// No faster means a speed between 0 and the command's. Without any speed, it means a turn
    /// between 0 and the command's too. For a discrete policy the substitute is one of its actions.
    /// Of two that are equally near, it turns to the side with more room.
    pub fn shield(&self, command: &Twist) -> Twist {
        match (self.judge(command), &self.watch.mapping) {
            (Judgement::Allowed, _) => *command,
            (Judgement::Forbidden(_), Some(mapping)) => {
                let substitute = self.substitute(mapping, [command.linear[0], command.angular[2]]);
                substitute.map_or_else(Twist::default, twist)
            }
            _ => Twist::default(),
        }
    }

    fn substitute(&self, mapping: &Mapping, given: Velocity) -> Option<Velocity> {
        let reach = mapping.reach(self.watch.policy());
        let tops = reach.map(|[least, most]| most.max(-least));
        let up_to = |end: f64| [end.min(0.0), end.max(0.0)];
        let turns = match given {
            [0.0, turn] => up_to(turn),
            [_, turn] => [reach[1][0].min(turn), reach[1][1].max(turn)],
        };
        let room = [up_to(given[0]), turns];
        let units = tops.map(|top| if top > 0.0 { top } else { 1.0 });
        let given =
            [0, 1].map(|axis| given[axis].clamp(-FARTHEST * units[axis], FARTHEST * units[axis]));
        let mut candidates = match self.plane(mapping) {
            Some(plane) => plane.candidates(given, room, units),
            None => {
                let within = |velocity: Velocity| {
                    let cut = [0, 1].map(|axis| velocity[axis].clamp(room[axis][0], room[axis][1]));
                    let is_same = |axis: usize| {
                        (cut[axis] - velocity[axis]).abs() <= SAME_SPEED * units[axis]
                    };
                    (is_same(0) && is_same(1) && cut != [0.0; 2]).then_some(cut)
                };
                // Standing still is left for last, or it would be the nearest to any sharp turn.
                mapping.velocities().filter_map(within).collect()
            }
        };
        let side = if self.has_more_room_left { -1.0 } else { 1.0 };
        let distance = |it: &Velocity| {
            let [speed, turn] = [0, 1].map(|axis| (it[axis] - given[axis]) / units[axis]);
            // Coarser than the rounding, which is to break no tie.
            (speed.hypot(turn) * 1e10).round()
        };
        candidates.sort_by(|a, b| {
            (distance(a).total_cmp(&distance(b))).then((side * a[1]).total_cmp(&(side * b[1])))
        });
        candidates.dedup();
        candidates.into_iter().find(|it| self.allows(*it))
    }

    fn allows(&self, velocity: Velocity) -> bool {
        self.judge(&twist(velocity)) == Judgement::Allowed
    }

    /// `None` for discrete actions.
    fn plane(&self, mapping: &Mapping) -> Option<Plane> {
        let forbidden = self.applying.iter().map(|it| &it.1.forbidden);
        matches!(mapping, Mapping::Continuous(_))
            .then(|| Plane::new(forbidden, mapping, self.watch.policy()))
    }

    /// What is left of the policy's own actions.
    pub fn allowed(&self) -> &Allowed {
        self.allowed.get_or_init(|| {
            let [speed, turn] =
                (self.watch.mapping.as_ref()).map_or([[0.0; 2]; 2], |it| self.extremes(it));
            Allowed {
                actions: self.allowed_actions(),
                speed,
                turn,
            }
        })
    }

    fn extremes(&self, mapping: &Mapping) -> [[f64; 2]; 2] {
        let mut candidates = match self.plane(mapping) {
            Some(plane) => plane.candidates([0.0; 2], mapping.reach(self.watch.policy()), [1.0; 2]),
            None => mapping.velocities().collect(),
        };
        [0, 1].map(|axis| {
            candidates.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
            let least = candidates.iter().find(|it| self.allows(**it));
            let most = candidates.iter().rfind(|it| self.allows(**it));
            let [least, most] = [least, most].map(|it| it.map_or(0.0, |it| it[axis]));
            [least.min(0.0), most.max(0.0)]
        })
    }

    /// An action of one branch is allowed unless it is forbidden whatever the others do.
    fn allowed_actions(&self) -> Vec<String> {
        let policy = self.watch.policy();
        let Some(Actions::Discrete(names)) = &policy.description().actions else {
            return Vec::new();
        };
        let mut allowed = Vec::new();
        for branch in policy.description().choices(policy.network()) {
            for action in branch.clone() {
                let alone = vec![chosen(&vec![None; names.len() + 2], &branch, action)];
                let ways = (self.watch.mapping.as_ref()).and_then(|it| it.choices_with(action));
                let is_open = |way| {
                    self.judge_actions(std::slice::from_ref(way), false)
                        .forbidden_by()
                        .is_empty()
                };
                if ways.unwrap_or(alone).iter().any(is_open) {
                    allowed.push(names[action].clone());
                }
            }
        }
        allowed
    }
}

pub(super) fn twist([speed, turn]: Velocity) -> Twist {
    Twist {
        linear: [speed, 0.0, 0.0],
        angular: [0.0, 0.0, turn],
    }
}
