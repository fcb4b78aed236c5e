//! Moves the robot of a drive, and gives the inputs that follow its motion.

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::part::{length, turned};
use super::{Command, Drive, Feed, Signal};
use crate::number::rational::nearest;
use crate::number::{Affine, Bands, Plane, Rational, TINY};

/// The robot's x and y in metres and its heading in degrees, from its start, and its latest command.
pub type State<const N: usize> = [Plane<N>; 5];

/// A drive in floats, each the nearest to its true value.
#[derive(Debug)]
pub struct Driver {
    pub drive: Drive,
    pub step_s: f64,
    pub clearance_m: f64,
    /// At least how far one step goes. Infinite where nothing limits the speed.
    pub longest_step_m: f64,
    pub(super) feeds: Vec<Fed>,
    /// Each move's speed and turn.
    pub commands: Vec<[Sum; 2]>,
    pub clips: Vec<[f64; 2]>,
}

#[derive(Debug)]
pub(super) struct Fed {
    pub input: usize,
    pub signal: Signal,
    /// A factor and a term: from the input to the signal, and from the signal to the coordinate.
    pub decoding: (f64, f64),
    pub encoding: (f64, f64),
    /// The middle of the signal's range.
    middle: f64,
}

/// A [`Command`] in floats.
#[derive(Debug)]
pub struct Sum {
    pub terms: Vec<(usize, f64)>,
    pub constant: f64,
}

fn ends([low, high]: &[Option<Rational>; 2]) -> [f64; 2] {
    [
        low.as_ref().map_or(f64::NEG_INFINITY, nearest),
        high.as_ref().map_or(f64::INFINITY, nearest),
    ]
}

impl Driver {
    pub fn new(drive: &Drive) -> Self {
        let sum = |command: &Command| Sum {
            terms: command
                .terms
                .iter()
                .map(|it| (it.0, nearest(&it.1)))
                .collect(),
            constant: nearest(&command.constant),
        };
        let commands: Vec<_> = drive
            .moves
            .iter()
            .map(|it| it.command.each_ref().map(sum))
            .collect();
        let clips: Vec<_> = drive.clips.iter().map(ends).collect();
        let top_speed = |[speed, _]: &[Sum; 2]| {
            let end = |sign: f64| {
                let term = |&(at, factor): &(usize, f64)| {
                    factor * clips[at][usize::from(factor * sign > 0.0)]
                };
                (speed.constant + speed.terms.iter().map(term).sum::<f64>()).abs()
            };
            end(1.0).max(end(-1.0))
        };
        let step_s = nearest(&drive.step_s);
        Self {
            drive: drive.clone(),
            step_s,
            clearance_m: nearest(&drive.clearance_m),
            longest_step_m: 1.000_001 * step_s * commands.iter().map(top_speed).fold(0.0, f64::max)
                + 1e-9,
            feeds: drive.feeds.iter().map(Fed::new).collect(),
            commands,
            clips,
        }
    }

    /// The speed and the turn of one of the moves. `outputs` has one for each clip.
    #[simd]
    pub fn command<S: Simd, const N: usize>(
        &self,
        simd: S,
        chosen: usize,
        outputs: &[Plane<N>],
    ) -> [Plane<N>; 2] {
        let mut command = [Plane::constant(0.0); 2];
        for (own, sum) in command.iter_mut().zip(&self.commands[chosen]) {
            let mut total = Affine::splat(simd, 0.0).scaled(0.0, sum.constant);
            for &(output, factor) in &sum.terms {
                let value = clamped(
                    simd,
                    &Affine::of(simd, &outputs[output]),
                    self.clips[output],
                );
                total = total + value.scaled(factor, 0.0);
            }
            *own = total.lane(0);
        }
        command
    }

    /// The state after one step.
    #[simd]
    pub fn advance<S: Simd, const N: usize>(
        &self,
        simd: S,
        state: Option<&State<N>>,
        command: &[Plane<N>; 2],
    ) -> State<N> {
        let mut pose = [Affine::<S, N>::splat(simd, 0.0); 3];
        for (own, earlier) in pose.iter_mut().zip(state.into_iter().flatten()) {
            *own = Affine::of(simd, earlier);
        }
        let [x, y, heading] = pose;
        let (speed, turn) = (Affine::of(simd, &command[0]), Affine::of(simd, &command[1]));
        let half_turn = turn.scaled(self.step_s.to_degrees() / 2.0, 0.0);
        let (halfway, way) = (heading + half_turn, speed.scaled(self.step_s, 0.0));
        let [sine, cosine] = halfway.sin_cos();
        let (x, y) = (x + way.times(cosine), y + way.times(sine));
        [
            x.lane(0),
            y.lane(0),
            (halfway + half_turn).lane(0),
            speed.lane(0),
            turn.lane(0),
        ]
    }

    /// Turns the signals at the start into the coordinates of the feeds in a state.
    #[simd]
    pub(super) fn feed<S: Simd, const N: usize>(
        &self,
        simd: S,
        state: Option<&State<N>>,
        signals: &mut [Affine<S, N>],
    ) {
        if let Some(state) = state {
            let goal = self.goal(simd, signals, state);
            for (fed, signal) in self.feeds.iter().zip(&mut *signals) {
                let heading = Affine::of(simd, &state[2]);
                *signal = match fed.signal {
                    Signal::GoalDistance => length(simd, &goal),
                    Signal::GoalBearing => bearing(simd, &goal, &heading, fed.middle),
                    Signal::GoalX => turned(simd, &goal, &heading)[0],
                    Signal::GoalY => turned(simd, &goal, &heading)[1],
                    Signal::Speed => Affine::of(simd, &state[3]),
                    Signal::Turn => Affine::of(simd, &state[4]),
                };
            }
        }
        let one = f64x8::splat(simd, 1.0);
        for (fed, signal) in self.feeds.iter().zip(signals) {
            let mut own = clamped(
                simd,
                &signal.scaled(fed.encoding.0, fed.encoding.1),
                [-1.0, 1.0],
            );
            own.remainder += TINY;
            *signal = own.where_set(own.remainder.simd_lt(1.0), Affine::between(-one, one));
        }
    }

    /// The way from the robot to the goal, in the frame of the start.
    #[inline(always)]
    fn goal<S: Simd, const N: usize>(
        &self,
        simd: S,
        starts: &[Affine<S, N>],
        state: &State<N>,
    ) -> [Affine<S, N>; 2] {
        let zero = Affine::splat(simd, 0.0);
        let (mut place, mut bearing) = ([zero; 2], zero);
        for (fed, start) in self.feeds.iter().zip(starts) {
            match fed.signal {
                Signal::GoalDistance | Signal::GoalX => place[0] = *start,
                Signal::GoalY => place[1] = *start,
                Signal::GoalBearing => bearing = -*start,
                Signal::Speed | Signal::Turn => {}
            }
        }
        let [x, y] = turned(simd, &place, &bearing);
        [
            x - Affine::of(simd, &state[0]),
            y - Affine::of(simd, &state[1]),
        ]
    }
}

impl Fed {
    fn new(feed: &Feed) -> Self {
        let ([first, last], two) = (&feed.physical, Rational::from(2));
        let slope = (last - first) / (&feed.encoded.high - &feed.encoded.low);
        let middle = (first + last) / &two;
        let factor = two / (last - first);
        Self {
            input: feed.input,
            signal: feed.signal,
            decoding: (
                nearest(&slope),
                nearest(&(first - &slope * &feed.encoded.low)),
            ),
            encoding: (nearest(&factor), nearest(&(-&factor * &middle))),
            middle: nearest(&middle),
        }
    }
}

/// The ends may be infinite, and rounded.
#[simd]
fn clamped<S: Simd, const N: usize>(simd: S, value: &Affine<S, N>, ends: [f64; 2]) -> Affine<S, N> {
    let mut value = *value;
    for end in [ends[0], -ends[1]] {
        if end.is_finite() {
            value = value.greatest(Affine::splat(simd, 0.0).scaled(0.0, end));
        }
        value = -value;
    }
    value
}

/// The direction of `way` less `heading`, within half a turn of `middle`.
#[simd]
fn bearing<S: Simd, const N: usize>(
    simd: S,
    way: &[Affine<S, N>; 2],
    heading: &Affine<S, N>,
    middle: f64,
) -> Affine<S, N> {
    let [least, most] = [middle - 180.0, middle + 180.0];
    let whole = Affine::between(f64x8::splat(simd, least), f64x8::splat(simd, most));
    // Any angle serves here, since what it leaves is enclosed.
    let rough = way[1].centre[0].atan2(way[0].centre[0]).to_degrees();
    let [along, aside] = turned(simd, way, &Affine::splat(simd, rough));
    let nearest = along.range().0;
    if !nearest.simd_gt(TINY).all_true() {
        return whole;
    }
    let tangent = aside.times(along.reciprocal_above(nearest));
    let (degrees, steepest) = (1f64.to_degrees(), tangent.size());
    let turns = ((rough - heading.centre[0] - middle) / 360.0).round();
    let angle = tangent.through(Bands {
        reach: steepest * steepest * steepest * (degrees / 3.0),
        ..Bands::line(simd, degrees, rough)
    });
    let angle = (angle - *heading).scaled(1.0, -360.0 * turns);
    let (low, high) = angle.range();
    angle.where_set(low.simd_gt(least) & high.simd_lt(most), whole)
}
