//! Searches each piece for boxes or cells, and hands them to the collectors.

use super::collect::Collector;
use super::frame::{Frame, times_down};
use super::{Cover, Region, RegionOptions, Shape};
use crate::backend::{Program, Strata, Tiling};
use crate::count::budget::Budget;
use crate::count::run::{Ending, Run};
use crate::count::{Stop, exact, witness};
use crate::geometry::Polytope;
use crate::number::rational::{ceil, floor, from_float};
use crate::policy::Scale;
use crate::property::{Comparison, Condition, Formula, Piece};

/// The places of the two covers.
const UNSAFE: usize = 0;
const SAFE: usize = 1;

/// Halving every box decides none in many dimensions, so the boxes of this many random points
/// are halved first, as are those of the violations that a hunt finds.
const PROBES: u64 = 64;

pub(super) struct Finder<'a> {
    run: &'a Run<'a>,
    options: &'a RegionOptions,
    /// At least the region's share of all the pieces' boxes.
    inside: f64,
}

/// A condition on one piece.
struct Question {
    piece: usize,
    condition: Condition,
    /// The cover for where it is false, and that for where it is true.
    covers: [Option<usize>; 2],
}

/// Turns parts of one piece's cube into regions.
struct Writer<'a> {
    network: Frame,
    physical: Option<Frame>,
    /// At most the piece's share of the region.
    weight: f64,
    /// The boxes of the pieces that forbid something else, rounded outward.
    rivals: Vec<Vec<[f64; 2]>>,
    collectors: &'a [Collector; 2],
}

impl<'a> Finder<'a> {
    pub(super) fn new(run: &'a Run<'a>, options: &'a RegionOptions, inside: f64) -> Self {
        Self {
            run,
            options,
            inside,
        }
    }

    /// Cells if their search ends in time. Otherwise, for each cover, cells or boxes.
    pub(super) fn best(&self) -> ([Cover; 2], Ending) {
        let budget = self.run.budget;
        let (mut covers, ending) = self.cells(&budget.slice(budget.remaining() / 3 * 2));
        if ending.stop == Stop::Finished {
            return (covers, ending);
        }
        let (boxes, ending) = self.boxes(budget);
        for (cover, boxes) in covers.iter_mut().zip(boxes) {
            if boxes.share >= cover.share {
                *cover = boxes;
            }
        }
        (covers, ending)
    }

    pub(super) fn cells(&self, budget: &Budget) -> ([Cover; 2], Ending) {
        self.each_question(budget, |question, budget, writer| {
            let piece = &self.run.problem.pieces[question.piece];
            let offer = |cell: &Polytope, share: f64, truth: bool| {
                if let Some(cover) = question.covers[usize::from(truth)] {
                    writer.offer(cover, share, |frame| frame.cell(cell, share));
                }
            };
            exact::decide_cells(self.run, budget, piece, &question.condition, &offer)
        })
    }

    pub(super) fn boxes(&self, budget: &Budget) -> ([Cover; 2], Ending) {
        self.each_question(budget, |question, budget, writer| {
            let sides = &self.run.problem.pieces[question.piece].sides;
            let Some(program) = self.run.compile(sides, &question.condition) else {
                return self.run.too_large();
            };
            let mut tiling = Tiling::new(program.clone(), budget.free_bytes() / 2);
            if !tiling.is_finished() {
                let probes = self.probes(question.piece, &program);
                let first = budget.slice(budget.remaining() / 2);
                while !first.is_spent() && tiling.deepen(&probes, &|| first.is_spent()) {}
                while !budget.is_spent() && tiling.widen(&|| budget.is_spent()) {}
            }
            for (truth, cover) in [false, true].into_iter().zip(question.covers) {
                let Some(cover) = cover else { continue };
                for tile in tiling.largest(truth, self.options.most) {
                    let share = 0.5f64.powi(tile.depth as i32);
                    writer.offer(cover, share, |frame| frame.tile(&tile));
                }
            }
            match tiling.is_finished() {
                true => Stop::Finished.into(),
                false => budget.reason().into(),
            }
        })
    }

    fn probes(&self, piece: usize, program: &Program) -> Vec<Vec<f64>> {
        let cube = Strata::cube(program.dimension);
        let random = (0..PROBES).map(|index| witness::sampled(piece, &cube, 0, index));
        let mut probes = witness::climbs(self.run, piece, program, None);
        probes.extend(random);
        probes.into_iter().map(|probe| probe.position).collect()
    }

    /// Gives each question an equal part of the time that is left.
    fn each_question(
        &self,
        budget: &Budget,
        search: impl Fn(&Question, &Budget, &Writer) -> Ending,
    ) -> ([Cover; 2], Ending) {
        // Two covers, and `best` holds two of each.
        let bytes = self.options.memory_limit / 8;
        let collectors = [(); 2].map(|()| Collector::new(self.options.most, bytes));
        let pieces = self.run.problem.pieces.iter().enumerate();
        let questions: Vec<Question> = pieces.flat_map(questions).collect();
        let mut ending = Ending::from(Stop::Finished);
        for (asked, question) in questions.iter().enumerate() {
            if budget.is_spent() {
                ending = budget.reason().into();
                break;
            }
            let slice = budget.slice(budget.remaining() / (questions.len() - asked) as u32);
            if let Some(writer) = self.writer(question.piece, &collectors) {
                let own = search(question, &slice, &writer);
                if own.stop != Stop::Finished {
                    ending = own;
                }
            }
        }
        (collectors.each_ref().map(Collector::finish), ending)
    }

    /// `None` if the piece is too thin for floats.
    fn writer<'c>(&self, index: usize, collectors: &'c [Collector; 2]) -> Option<Writer<'c>> {
        let problem = self.run.problem;
        let piece = &problem.pieces[index];
        let sensors = problem.policy.description().sensors();
        let scales: Vec<&Scale> = sensors
            .flat_map(|(inputs, sensor)| inputs.map(|_| sensor.scale()))
            .collect();
        let meets = |other: &&Piece| {
            let mut pairs = other.sides.iter().zip(&piece.sides);
            pairs.all(|(a, b)| a.low <= b.high && b.low <= a.high)
        };
        let outward = |other: &Piece| {
            let sides = other.sides.iter();
            sides.map(|it| [floor(&it.low), ceil(&it.high)]).collect()
        };
        let others = problem.pieces.iter().filter(meets);
        let rivals: Vec<_> = others
            .filter(|other| other.forbidden != piece.forbidden)
            .map(outward)
            .collect();
        let frame = |scales: &[&Scale]| Frame::new(&piece.sides, scales, !rivals.is_empty());
        Some(Writer {
            network: frame(&[])?,
            physical: match scales.is_empty() {
                true => None,
                false => Some(frame(&scales)?),
            },
            weight: floor(&(&piece.weight / from_float(self.inside))),
            rivals,
            collectors,
        })
    }
}

impl Writer<'_> {
    /// `write` gives a part of the cube in one frame, and its share, which is at most `ceiling`.
    fn offer(&self, cover: usize, ceiling: f64, write: impl Fn(&Frame) -> Option<(Shape, f64)>) {
        self.collectors[cover].offer(times_down(ceiling, self.weight), || {
            let (network, mut share) = write(&self.network)?;
            if cover == SAFE && self.rivals.iter().any(|rival| touches(&network, rival)) {
                return None;
            }
            let mut physical = None;
            if let Some(frame) = &self.physical {
                let (shape, own) = write(frame)?;
                (physical, share) = (Some(shape), share.min(own));
            }
            Some(Region {
                share: times_down(share, self.weight),
                network,
                physical,
            })
        });
    }
}

fn touches(shape: &Shape, sides: &[[f64; 2]]) -> bool {
    let mut ends = shape.lower.iter().zip(&shape.upper).zip(sides);
    ends.all(|((lower, upper), [low, high])| lower <= high && low <= upper)
}

/// Outside slanted constraints nothing is forbidden, but nothing is called safe either.
fn questions((index, piece): (usize, &Piece)) -> Vec<Question> {
    let ask = |condition, covers| Question {
        piece: index,
        condition,
        covers,
    };
    if piece.weight.is_zero() {
        return Vec::new();
    }
    if piece.within == Condition::TRUE {
        return vec![ask(piece.forbidden.clone(), [Some(SAFE), Some(UNSAFE)])];
    }
    let allowed = Formula::all([piece.within.clone(), negated(&piece.forbidden)]);
    vec![
        ask(piece.forbidden.clone(), [None, Some(UNSAFE)]),
        ask(allowed, [None, Some(SAFE)]),
    ]
}

pub(in crate::count) fn negated(condition: &Condition) -> Condition {
    match condition {
        Formula::All(parts) => Formula::any(parts.iter().map(negated)),
        Formula::Any(parts) => Formula::all(parts.iter().map(negated)),
        Formula::Atom(atom) => Formula::Atom(Comparison {
            inputs: atom.inputs.iter().map(|it| (it.0, -&it.1)).collect(),
            outputs: atom.outputs.iter().map(|it| (it.0, -&it.1)).collect(),
            constant: -&atom.constant,
            strict: !atom.strict,
        }),
    }
}
