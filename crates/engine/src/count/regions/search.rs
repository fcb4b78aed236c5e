//! Searches each piece for boxes or cells, and hands them to the collectors.

use safecount_core::number::Rational;
use safecount_core::number::rational::{floor, from_float};
use safecount_core::query::Encoding;
use safecount_core::query::{Comparison, Condition, Formula, Side};

use super::collect::Collector;
use super::frame::{Frame, times_down};
use super::{Cover, Region, RegionOptions, Shape};
use crate::backend::{Program, Strata, Tiling};
use crate::count::budget::Budget;
use crate::count::ending::Ending;
use crate::count::run::Run;
use crate::count::{Arithmetic, Stop, attack, exact, witness};
use crate::geometry::Polytope;

/// The places of the two covers.
const UNSAFE: usize = 0;
const SAFE: usize = 1;

/// Halving every box decides none in many dimensions, so the boxes of this many random points
/// are halved first, as are those of the violations that an attack finds.
const PROBES: u64 = 64;

pub(super) struct Finder<'a> {
    /// In real arithmetic, and in that which the safe regions answer for.
    run: &'a Run<'a>,
    safe_run: &'a Run<'a>,
    encodings: &'a [&'a dyn Encoding],
    options: &'a RegionOptions,
    /// At least the region's share of all the pieces' boxes.
    inside: f64,
}

/// A condition on one piece.
struct Question<'a> {
    run: &'a Run<'a>,
    piece: usize,
    condition: Condition,
    /// The cover for where it is false, and that for where it is true.
    covers: [Option<usize>; 2],
}

/// Turns parts of one piece's cube into regions.
struct Writer<'a> {
    network: Frame<'a>,
    physical: Option<Frame<'a>>,
    /// At most the piece's share of the region.
    weight: f64,
    collectors: &'a [Collector; 2],
}

impl<'a> Finder<'a> {
    pub(super) fn new(
        [run, safe_run]: &'a [Run<'a>; 2],
        encodings: &'a [&'a dyn Encoding],
        options: &'a RegionOptions,
        inside: f64,
    ) -> Self {
        Self {
            run,
            safe_run,
            encodings,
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
            let piece = &self.run.query.pieces[question.piece];
            let offer = |cell: &Polytope, share: f64, truth: bool| {
                if let Some(cover) = question.covers[usize::from(truth)] {
                    let physical = writer.physical.as_ref().filter(|it| it.is_linear());
                    writer.offer(cover, share, physical, |frame| frame.cell(cell, share));
                }
            };
            exact::decide_cells(question.run, budget, piece, &question.condition, &offer)
        })
    }

    pub(super) fn boxes(&self, budget: &Budget) -> ([Cover; 2], Ending) {
        self.each_question(budget, |question, budget, writer| {
            let sides = &self.run.query.pieces[question.piece].sides;
            let Some(program) = question.run.compiled.compile(sides, &question.condition) else {
                return question.run.compiled.why_not();
            };
            let mut tiling = Tiling::new(program.clone(), budget.free_bytes() / 2);
            if !tiling.is_finished() {
                let probes = self.probes(question, &program);
                let first = budget.slice(budget.remaining() / 2);
                while !first.is_spent() && tiling.deepen(&probes, &|| first.is_spent()) {}
                while !budget.is_spent() && tiling.widen(&|| budget.is_spent()) {}
            }
            for (truth, cover) in [false, true].into_iter().zip(question.covers) {
                let Some(cover) = cover else { continue };
                for tile in tiling.largest(truth, self.options.most) {
                    let share = 0.5f64.powi(tile.depth as i32);
                    writer.offer(cover, share, writer.physical.as_ref(), |frame| {
                        frame.tile(&tile)
                    });
                }
            }
            match tiling.is_finished() {
                true => Stop::Finished.into(),
                false => budget.reason().into(),
            }
        })
    }

    fn probes(&self, question: &Question, program: &Program) -> Vec<Vec<f64>> {
        let (piece, cube) = (question.piece, Strata::cube(program.dimension));
        let random = (0..PROBES).map(|index| witness::sampled(piece, &cube, 0, index));
        let ascents = question.covers[1].map(|_| attack::ascents(self.run, piece, program));
        let mut probes = ascents.unwrap_or_default();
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
        let pieces = &self.run.query.pieces;
        let mut ending = Ending::from(Stop::Finished);
        for index in (0..pieces.len()).filter(|&it| !pieces[it].weight.is_zero()) {
            if budget.is_spent() {
                ending = budget.reason().into();
                break;
            }
            let Some(writer) = self.writer(index, &collectors) else {
                continue;
            };
            let questions = self.questions(index);
            let each = budget.remaining() / ((pieces.len() - index) * questions.len()) as u32;
            for question in questions {
                let own = search(&question, &budget.slice(each), &writer);
                if own.stop != Stop::Finished {
                    ending = own;
                }
            }
        }
        (collectors.each_ref().map(Collector::finish), ending)
    }

    /// A safe point is within the region, and is forbidden by no piece that holds it: pieces can
    /// share points, and forbid different things there.
    fn questions(&self, index: usize) -> Vec<Question<'a>> {
        let pieces = &self.run.query.pieces;
        let piece = &pieces[index];
        let ask = |run, condition, covers| Question {
            run,
            piece: index,
            condition,
            covers,
        };
        let rivals = pieces.iter().filter(|it| it.forbidden != piece.forbidden);
        let rivals = rivals.filter_map(|rival| {
            let inside = overlap(&piece.sides, &rival.sides)?;
            Some(Formula::all([inside, rival.forbidden.clone()]))
        });
        let besides = Formula::any(rivals.chain([negated(&piece.within)]));
        if besides == Condition::FALSE && self.safe_run.compiled.arithmetic == Arithmetic::Real {
            return vec![ask(
                self.run,
                piece.forbidden.clone(),
                [Some(SAFE), Some(UNSAFE)],
            )];
        }
        let barred = Formula::any([besides, piece.forbidden.clone()]);
        vec![
            ask(self.run, piece.forbidden.clone(), [None, Some(UNSAFE)]),
            ask(self.safe_run, barred, [Some(SAFE), None]),
        ]
    }

    /// `None` if the piece is too thin for floats.
    fn writer<'c>(&'c self, index: usize, collectors: &'c [Collector; 2]) -> Option<Writer<'c>> {
        let query = self.run.query;
        let piece = &query.pieces[index];
        Some(Writer {
            network: Frame::new(&piece.sides, &[])?,
            physical: Frame::new(&piece.sides, self.encodings)
                .filter(|_| !self.encodings.is_empty()),
            weight: floor(&(&piece.weight / from_float(self.inside))),
            collectors,
        })
    }
}

impl Writer<'_> {
    /// `write` gives a part of the cube in one frame, and its share, which is at most `ceiling`.
    fn offer(
        &self,
        cover: usize,
        ceiling: f64,
        physical: Option<&Frame>,
        write: impl Fn(&Frame) -> Option<(Shape, f64)>,
    ) {
        self.collectors[cover].offer(times_down(ceiling, self.weight), || {
            let (network, share) = write(&self.network)?;
            let (physical, share) = match physical {
                Some(frame) => write(frame).map(|(shape, own)| (Some(shape), share.min(own)))?,
                None => (None, share),
            };
            Some(Region {
                share: times_down(share, self.weight),
                network,
                physical,
            })
        });
    }
}

/// When a point of one box is in another too. `None` if never.
fn overlap(own: &[Side], other: &[Side]) -> Option<Condition> {
    let mut limits = Vec::new();
    for (input, (own, other)) in own.iter().zip(other).enumerate() {
        if other.low > own.high || other.high < own.low {
            return None;
        }
        let limit = |sign: Rational, end: &Rational| {
            Formula::Atom(Comparison {
                constant: -(&sign * end),
                inputs: vec![(input, sign)],
                outputs: Vec::new(),
                strict: false,
            })
        };
        limits.extend((other.low > own.low).then(|| limit(Rational::ONE, &other.low)));
        limits.extend((other.high < own.high).then(|| limit(Rational::NEG_ONE, &other.high)));
    }
    Some(Formula::all(limits))
}

pub(in crate::count) fn negated(condition: &Condition) -> Condition {
    match condition {
        Formula::All(parts) => Formula::any(parts.iter().map(negated)),
        Formula::Any(parts) => Formula::all(parts.iter().map(negated)),
        Formula::Atom(atom) => Formula::Atom(atom.clone().negated()),
    }
}
