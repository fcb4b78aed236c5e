//! One conformance suite for every backend: the CPU, and the kernels in the emulator in both thread
//! orders. With `SAFECOUNT_GPU=cuda`, a real GPU takes the emulator's place, and must be there.
//! With `SAFECOUNT_GPU=none`, only the CPU is tested.

mod benchmark;
mod boxes;
mod convolutions;
mod curves;
mod emulated;
mod methods;
mod rounding;
mod samples;
mod scenes;

use safecount_core::number::{Rational, rational::from_float};

use super::cases::Case;
use crate::backend::{Backend, Bounding, Devices, Emulator, Propagation, Refinement};

const MEMORY: usize = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Cpu,
    Emulator { is_reversed: bool },
    Gpu,
}

impl Target {
    /// Those that run the kernels.
    fn cuda() -> Vec<Self> {
        match std::env::var("SAFECOUNT_GPU").as_deref() {
            Ok("cuda") => vec![Self::Gpu],
            Ok("none") => Vec::new(),
            Ok("" | "emulator") | Err(_) => [false, true]
                .map(|is_reversed| Self::Emulator { is_reversed })
                .into(),
            Ok(other) => panic!("SAFECOUNT_GPU is {other}, and not cuda, emulator or none"),
        }
    }

    fn open(self, memory: usize) -> Devices {
        let devices = match self {
            Self::Cpu => Devices::open(Some(Backend::Cpu), memory),
            Self::Gpu => Devices::open(Some(Backend::Cuda), memory),
            Self::Emulator { is_reversed } => Devices::emulated(
                &Emulator::new(is_reversed),
                Some(Backend::Cuda),
                memory,
                0.0,
            ),
        };
        devices.unwrap_or_else(|error| panic!("{error}"))
    }
}

/// Every backend, opened.
struct Backends(Vec<(Target, Devices)>);

impl Backends {
    /// Runs a test, and fails it if a GPU did nothing or left any of its work to the CPU.
    fn check(memory: usize, test: impl FnOnce(&Self)) {
        let targets = [Target::Cpu].into_iter().chain(Target::cuda());
        let backends = Self(targets.map(|it| (it, it.open(memory))).collect());
        test(&backends);
        for (target, devices) in backends.each() {
            assert!(!devices.has_fallen_back(), "{target:?} fell back");
            assert_eq!(devices.used() == Backend::Cpu, target == Target::Cpu);
        }
    }

    /// The CPU comes first.
    fn each(&self) -> impl Iterator<Item = (Target, &Devices)> {
        self.0.iter().map(|(target, devices)| (*target, devices))
    }

    fn cpu(&self) -> &Devices {
        &self.0[0].1
    }
}

fn boundings() -> impl Iterator<Item = Bounding> {
    use Propagation::*;
    [Affine, Interval, Symbolic, Slr]
        .into_iter()
        .flat_map(|propagation| {
            [false, true].map(|whole_boxes| Bounding {
                propagation,
                whole_boxes,
            })
        })
}

/// A dense case whose first output is shifted, so that it is the best in about half of the region.
fn balanced(widths: &[usize], seed: u64) -> Case {
    let mut case = Case::dense(widths, seed);
    let network = case.query().network;
    let (cube, mut point) = (
        crate::backend::Strata::cube(widths[0]),
        vec![0.0; widths[0]],
    );
    let mut lead = |index| {
        cube.point(seed, index, &mut point);
        let outputs = network.forward(&point.iter().map(|&x| x as f32).collect::<Vec<_>>());
        outputs[0] - outputs[1..].iter().copied().fold(f32::MIN, f32::max)
    };
    let mut leads: Vec<f32> = (0..32).map(&mut lead).collect();
    leads.sort_by(f32::total_cmp);
    case.layers.last_mut().unwrap()[0].1 -= f64::from(leads[15].midpoint(leads[16]));
    case
}

fn holds(refinement: &Refinement, rate: &Rational) -> bool {
    from_float(refinement.share.low) <= *rate && *rate <= from_float(refinement.share.high)
}

/// Comparisons of five outputs, under `and` and `or` in turn to the given depth.
fn nested(depth: usize, salt: usize) -> safecount_core::query::Condition {
    use super::cases::{at_least, ratio, reaches};
    use safecount_core::query::Formula;
    let atom = |salt: usize| {
        Formula::Atom(match salt % 3 {
            0 => reaches(salt % 5, ratio(salt as i64 % 4 - 2, 8)),
            _ => at_least(salt % 5, (salt + salt % 3) % 5),
        })
    };
    if depth == 0 {
        return atom(salt);
    }
    let parts = vec![
        atom(salt + 7),
        nested(depth - 1, salt + 1),
        nested(depth / 4, salt + 4),
    ];
    if depth.is_multiple_of(2) {
        Formula::All(parts)
    } else {
        Formula::Any(parts)
    }
}
