//! Safe or unsafe, as soon as either is known: an attack, and then searches that suit the problem.

use std::time::Duration;

use safecount_core::number::rational::from_float;
use safecount_core::query::Side;

use super::attack::{self, Attacker};
use super::branching::Brancher;
use super::budget::Budget;
use super::ending::Ending;
use super::run::Run;
use super::{Search, Stop, Verdict, exact, witness};
use crate::backend::{Dispatcher, Program, Refinement, Strata};

/// With at most this many free inputs, polytopes are tried, and so are boxes.
pub(super) const POLYTOPE_INPUTS: usize = 8;
pub(super) const BOX_INPUTS: usize = 32;

/// Halving boxes pauses for an attack in the open ones after this many, and each time they quadruple.
const FIRST_ATTACK: u64 = 2000;

/// A search, its share of the time that is then left, and its most seconds.
pub(super) type Turn = (Search, f64, u64);
pub(super) const ANY: u64 = u64::MAX;

pub(super) fn count(run: &Run) -> Ending {
    first_attack(run);
    search(run, plan(run))
}

pub(super) fn first_attack(run: &Run) {
    let options = &run.options.search;
    if options.attack && options.strategy != Some(Search::Attack) {
        run.name_search(Search::Attack);
        attack_once(run, 0);
    }
}

/// Follows `plan` until the verdict is known, as far as the options allow.
pub(super) fn search(run: &Run, mut plan: Vec<Turn>) -> Ending {
    let options = &run.options.search;
    plan.retain(|turn| turn.0 != Search::Attack || options.attack);
    if let Some(search) = options.strategy {
        plan = vec![(search, 1.0, ANY)];
    }
    let mut ending = Stop::Finished.into();
    let mut brancher = Brancher::new(run, options.strategy);
    for (search, share, seconds) in plan {
        if run.is_decided() || run.budget.is_spent() {
            break;
        }
        run.name_search(search);
        let part = run.budget.share(share);
        let slice = part.slice(Duration::from_secs(seconds));
        ending = match search {
            Search::Attack => attack_until_spent(run, &slice),
            Search::Polytopes => exact::count(run, &slice, &|| {}),
            Search::Inputs => each_piece(run, &slice, |it, piece| split_inputs(run, it, piece)),
            Search::Abonn | Search::BreadthFirst => {
                each_piece(run, &slice, |it, piece| brancher.search(it, piece))
            }
        };
        if !run.findings(|findings| findings.shares.is_safe()) {
            run.try_points(run.candidates.points());
        }
    }
    match run.running() {
        _ if run.is_decided() => Stop::Finished.into(),
        None => run.budget.reason().into(),
        Some(()) => ending,
    }
}

fn plan(run: &Run) -> Vec<Turn> {
    use Search::{Abonn, Attack, Inputs, Polytopes};
    let mut plan = match run.query.free_inputs() {
        inputs if inputs <= POLYTOPE_INPUTS => vec![
            (Inputs, 0.01, 1),
            (Polytopes, 0.1, 3),
            (Attack, 0.1, 3),
            (Polytopes, 0.9, ANY),
            (Inputs, 0.7, ANY),
        ],
        inputs if inputs <= BOX_INPUTS => {
            vec![(Abonn, 0.1, 3), (Attack, 0.05, 3), (Inputs, 0.5, ANY)]
        }
        _ => Vec::new(),
    };
    plan.push((Abonn, 1.0, ANY));
    plan
}

/// One round of ascents in each piece. `None` if a program is too large, or the time is up.
pub(super) fn attack_once(run: &Run, round: u64) -> Option<()> {
    attack_with(run, round, &mut None)
}

/// `last` spares laying a piece's weights out again. More would double the programs' memory.
fn attack_with<'a>(run: &'a Run<'a>, round: u64, last: &mut Option<Attacker<'a>>) -> Option<()> {
    for piece in (0..run.query.pieces.len()).take_while(|_| !run.is_decided()) {
        run.running()?;
        let program = run.compiled.kept_program(piece)?;
        last.take_if(|attacker| attacker.piece != piece);
        let attacker = last.get_or_insert_with(|| Attacker::new(run, piece, program));
        attacker.pgd_attack(None, round);
    }
    run.running()
}

/// The first two rounds are those of the quick attack and of the attacks among boxes.
fn attack_until_spent(run: &Run, budget: &Budget) -> Ending {
    let mut last = None;
    (2..).find(|&round| {
        attack_with(run, round, &mut last).is_none() || run.is_decided() || budget.is_spent()
    });
    run.compiled.why_not()
}

/// Searches the pieces that are not known to be safe, and returns the last ending that leaves one open.
fn each_piece(
    run: &Run,
    budget: &Budget,
    mut search: impl FnMut(&Budget, usize) -> Ending,
) -> Ending {
    let is_open = |&piece: &usize| !run.findings(|it| it.shares.is_piece_safe(piece));
    let open: Vec<usize> = (0..run.query.pieces.len()).filter(is_open).collect();
    let mut ending = Ending::from(Stop::Finished);
    // A piece that is slow to prove must not hide a violation in a later one.
    for is_last_pass in [false, true] {
        for piece in open.iter().copied().filter(is_open) {
            if run.is_decided() || budget.is_spent() {
                return budget.reason().into();
            }
            if is_last_pass {
                let own = search(budget, piece);
                ending = if is_open(&piece) { own } else { ending };
            } else if open.len() > 1 {
                search(&budget.share(0.3 / open.len() as f64), piece);
            }
        }
    }
    ending
}

fn split_inputs(run: &Run, budget: &Budget, piece: usize) -> Ending {
    let Some(program) = run.compiled.program(piece) else {
        return run.compiled.why_not();
    };
    let mut dispatcher = run
        .compiled
        .dispatcher(program.clone(), run.budget.free_bytes() / 4);
    for boxes in std::iter::successors(Some(FIRST_ATTACK), |boxes| boxes.checked_mul(4)) {
        let is_enough = |it: &Refinement| it.share.low > 0.0 || it.bounded >= boxes;
        refine(run, budget, piece, &mut dispatcher, is_enough);
        let open = dispatcher.strata();
        if !run.is_decided() && run.running().is_some() {
            attack::pgd_attack(run, piece, &program, open.as_ref());
        }
        let is_unsafe = run.findings(|findings| findings.verdict() == Verdict::Unsafe);
        if is_unsafe || open.is_none_or(|open| is_noise_too_wide(run, &program, &open)) {
            return Stop::Finished.into();
        } else if budget.is_spent() {
            break;
        }
    }
    budget.reason().into()
}

/// Whether float32's noise leaves even single points of the open boxes undecided.
fn is_noise_too_wide(run: &Run, program: &Program, open: &Strata) -> bool {
    let is_undecided = |index: u64| {
        let point = witness::sampled(0, open, run.options.seed, index).position;
        let fixed = |&x: &f64| Side::closed(from_float(x), from_float(x));
        let program = program.restrict(&point.iter().map(fixed).collect::<Vec<_>>());
        program.is_some_and(|it| {
            run.compiled
                .dispatcher(it.into(), 0)
                .refine(&|| false)
                .share
                .width()
                > 0.0
        })
    };
    program.is_float32 && (0..4).any(is_undecided)
}

/// Branch and bound on neurons in each piece, in ABONN's order or breadth first.
pub(super) fn split_neurons(run: &Run, budget: &Budget, search: Search) -> Ending {
    let mut brancher = Brancher::new(run, Some(search));
    each_piece(run, budget, |budget, piece| brancher.search(budget, piece))
}

/// Refines one piece by worst cases alone, as a verdict needs, from wherever its dispatcher stands until
/// no box is open, `budget` is spent, or `is_enough` says so.
fn refine(
    run: &Run,
    budget: &Budget,
    piece: usize,
    dispatcher: &mut Dispatcher,
    mut is_enough: impl FnMut(&Refinement) -> bool,
) {
    while !budget.is_spent() {
        let refinement = dispatcher.refine(&|| budget.is_spent());
        run.certify(piece, refinement.share, refinement.share.high == 0.0);
        if refinement.open == 0 || is_enough(&refinement) {
            break;
        }
    }
}
