//! Compares the pieces of random formulas with the formulas themselves, evaluated directly.
//!
//! Every bound lies on a grid. A point whose coordinates are counted in half steps lies on a grid
//! line where they are even and between two where they are odd, so a few hundred points visit
//! every cell, face, edge and corner that a box can have.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use safecount_core::number::Rational;
use safecount_core::query::{Condition, Piece, Side};

use super::Specification;

/// The grid's step on each axis, in tenths.
const STEPS: [i32; 3] = [2, 6, 10];
const CELLS: i32 = 3;
const OUTPUTS: [[i32; 2]; 4] = [[0, 0], [10, 0], [0, 10], [4, 2]];

/// Three inputs and two outputs, in tenths.
type Point = [i32; 5];

enum Claim {
    /// The sum of factors times variables, against a number of tenths.
    Compare(Point, &'static str, i32),
    Not(Box<Claim>),
    Call(&'static str, Vec<Claim>),
}

impl Claim {
    fn text(&self) -> String {
        match self {
            Claim::Not(inner) => format!("(not {})", inner.text()),
            Claim::Call(operator, parts) => {
                let parts: Vec<_> = parts.iter().map(Claim::text).collect();
                format!("({operator} {})", parts.join(" "))
            }
            Claim::Compare(factors, operator, tenths) => {
                let terms = factors.iter().zip(["X_0", "X_1", "X_2", "Y_0", "Y_1"]);
                let terms = terms.filter(|(factor, _)| **factor != 0);
                let terms: String = terms
                    .map(|(by, name)| format!(" (* {by} {name})"))
                    .collect();
                format!("({operator} (+{terms}) {tenths}e-1)")
            }
        }
    }

    /// Whether the claim has the value `wanted`. For the `region`, outputs oblige either way.
    fn is(&self, wanted: bool, point: Point, region: bool) -> bool {
        match self {
            Claim::Not(inner) => inner.is(!wanted, point, region),
            Claim::Compare(factors, ..) if region && factors[3..] != [0, 0] => true,
            Claim::Compare(factors, operator, tenths) => {
                let sum: i32 = factors
                    .iter()
                    .zip(point)
                    .map(|(by, value)| by * value)
                    .sum();
                let sign = ["<", "=", ">"][((sum - tenths).signum() + 1) as usize];
                operator.contains(sign) == wanted
            }
            Claim::Call(operator, parts) => {
                let mut each = parts.iter().enumerate().map(|(index, part)| {
                    let is_premise = *operator == "=>" && index + 1 < parts.len();
                    part.is(wanted != is_premise, point, region)
                });
                match (*operator == "and") == wanted {
                    true => each.all(|holds| holds),
                    false => each.any(|holds| holds),
                }
            }
        }
    }
}

struct Generator {
    random: Pcg64,
    slanted: bool,
}

fn bound(input: usize, factor: i32, operator: &'static str, line: i32) -> Claim {
    let mut factors = [0; 5];
    factors[input] = factor;
    Claim::Compare(factors, operator, factor * line * STEPS[input])
}

impl Generator {
    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.random.random_range(0..among.len())]
    }

    fn claim(&mut self, depth: u32) -> Claim {
        let operator = self.pick(&["<=", "<", ">=", ">", "<=", ">=", "="]);
        match self.random.random_range(0..if depth == 0 { 6 } else { 14 }) {
            0 => Claim::Compare([0, 0, 0, 1, -1], operator, self.pick(&[0, 2])),
            1 => Claim::Compare([self.pick(&[0, -1]), 0, 0, 0, 1], operator, 0),
            2 if self.slanted => {
                Claim::Compare([2, -1, 1, 0, 0], operator, self.pick(&[0, 10, 50]))
            }
            2..6 => {
                let (input, factor) = (self.pick(&[0, 1, 2]), self.pick(&[1, 1, -1, 3]));
                bound(input, factor, operator, self.random.random_range(0..=CELLS))
            }
            6 => Claim::Not(Box::new(self.claim(depth - 1))),
            _ => {
                let count = self.random.random_range(2..4);
                let parts = (0..count).map(|_| self.claim(depth - 1)).collect();
                Claim::Call(self.pick(&["and", "or", "or", "=>"]), parts)
            }
        }
    }

    /// A box, at times flat or open, and a claim that holds in it.
    fn boxed(&mut self) -> Claim {
        let mut parts = vec![self.claim(1)];
        for input in 0..3 {
            let low = self.random.random_range(0..CELLS);
            if self.random.random_ratio(1, 6) {
                parts.push(bound(input, 1, "=", low));
                continue;
            }
            let high = self.random.random_range(low + 1..=CELLS);
            parts.push(bound(input, 1, self.pick(&[">=", ">"]), low));
            parts.push(bound(input, 1, self.pick(&["<=", "<"]), high));
        }
        Claim::Call("and", parts)
    }

    fn property(&mut self) -> Claim {
        let mut parts = vec![self.claim(3)];
        if self.random.random() {
            parts.push(Claim::Call("or", (0..4).map(|_| self.boxed()).collect()));
        }
        for input in 0..3 {
            parts.extend([bound(input, 1, ">=", 0), bound(input, 1, "<=", CELLS)]);
        }
        Claim::Call("and", parts)
    }
}

/// The claims that have a region, and their pieces.
fn cases(slanted: bool) -> impl Iterator<Item = (Claim, Vec<Piece>)> {
    let random = Pcg64::seed_from_u64(slanted.into());
    let mut generator = Generator { random, slanted };
    let claims = std::iter::repeat_with(move || generator.property());
    claims.take(400).filter_map(|claim| {
        let names = ["X_0", "X_1", "X_2", "Y_0", "Y_1"];
        let declarations = names
            .map(|name| format!("(declare-const {name} Real)"))
            .concat();
        match Specification::parse(&format!("{declarations}(assert {})", claim.text())) {
            Ok(query) => return Some((claim, query.pieces)),
            Err(error) if error.to_string().contains("reversed") => {}
            Err(error) => {
                assert!(error.to_string().contains("region is empty"), "{error}");
                assert!(!points().any(|point| claim.is(true, point, true)));
            }
        }
        None
    })
}

fn points() -> impl Iterator<Item = Point> {
    let along = |axis: usize| (0..=2 * CELLS).map(move |halves| halves * STEPS[axis] / 2);
    along(0).flat_map(move |a| along(1).flat_map(move |b| along(2).map(move |c| [a, b, c, 0, 0])))
}

fn exact(point: Point) -> [Rational; 5] {
    point.map(|tenths| Rational::from(tenths) / Rational::from(10))
}

fn contains(piece: &Piece, point: &[Rational]) -> bool {
    let inside = |(side, value): (&Side, &Rational)| {
        (side.low < *value || (side.low == *value && !side.low_open))
            && (*value < side.high || (side.high == *value && !side.high_open))
    };
    piece.sides.iter().zip(point).all(inside)
}

fn holds(condition: &Condition, point: &[Rational]) -> bool {
    let truth = condition.truth(&mut |comparison| {
        let mut sum = comparison.constant.clone();
        for (offset, terms) in [(0, &comparison.inputs), (3, &comparison.outputs)] {
            for (index, factor) in terms {
                assert!(!factor.is_zero());
                sum += factor * &point[offset + index];
            }
        }
        Some(sum > Rational::ZERO || (sum.is_zero() && !comparison.strict))
    });
    truth.unwrap()
}

/// The widths of the open grid cell, face or edge that holds the point.
fn free_widths(point: Point) -> Vec<i32> {
    let between = (0..3).filter(|&axis| point[axis] % STEPS[axis] != 0);
    between.map(|axis| STEPS[axis]).collect()
}

#[test]
fn the_pieces_hold_exactly_the_points_that_violate() {
    let (mut violations, mut unions) = (0, 0);
    for (claim, pieces) in cases(false).chain(cases(true)) {
        unions += usize::from(pieces.len() > 3);
        for inputs @ [a, b, c, ..] in points() {
            let place = exact(inputs);
            let here: Vec<_> = pieces
                .iter()
                .filter(|piece| contains(piece, &place))
                .collect();
            for point in OUTPUTS.map(|[d, e]| [a, b, c, d, e]) {
                let values = exact(point);
                let mut violated = here.iter().filter(|piece| holds(&piece.forbidden, &values));
                let expected = claim.is(true, point, false);
                assert_eq!(
                    violated.clone().count() > 0,
                    expected,
                    "{point:?} {}",
                    claim.text()
                );
                assert!(violated.all(|piece| holds(&piece.within, &values)));
                violations += usize::from(expected);
            }
        }
    }
    assert!(
        violations > 10_000 && unions > 100,
        "{violations}, {unions}"
    );
}

#[test]
fn each_point_inside_the_region_is_within_one_piece() {
    let mut slanted = 0;
    for (claim, pieces) in cases(true) {
        slanted += usize::from(pieces.iter().any(|piece| piece.within != Condition::TRUE));
        for point in points().filter(|&point| free_widths(point).len() == 3) {
            let values = exact(point);
            let here = pieces.iter().filter(|piece| contains(piece, &values));
            let within = here.filter(|piece| holds(&piece.within, &values)).count();
            let expected = usize::from(claim.is(true, point, true));
            assert_eq!(within, expected, "{point:?} {}", claim.text());
        }
    }
    assert!(slanted > 20, "{slanted}");
}

#[test]
fn weights_agree_with_a_count_of_grid_cells() {
    let mut flat = 0;
    for (claim, pieces) in cases(false) {
        let mut cells: Vec<_> = points()
            .filter(|&point| claim.is(true, point, true))
            .collect();
        let most = cells
            .iter()
            .map(|&cell| free_widths(cell).len())
            .max()
            .unwrap();
        cells.retain(|&cell| free_widths(cell).len() == most);
        flat += usize::from(most < 3);
        let volume = |cell: &Point| free_widths(*cell).iter().product::<i32>();
        let total = Rational::from(cells.iter().map(volume).sum::<i32>());
        let mut sum = Rational::ZERO;
        for piece in &pieces {
            let inside = cells.iter().filter(|&&cell| contains(piece, &exact(cell)));
            let share = Rational::from(inside.map(volume).sum::<i32>()) / &total;
            assert_eq!(piece.weight, share, "{}", claim.text());
            assert_eq!(piece.within, Condition::TRUE);
            sum += &piece.weight;
        }
        assert_eq!(sum, Rational::ONE);
    }
    assert!(flat > 10, "{flat}");
}
