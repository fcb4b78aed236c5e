//! The work that is done once for a policy and a property, and the part of it that a box meets.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use safecount_core::error::{Error, Result};
use safecount_core::network::Network;
use safecount_core::number::rational::from_float;
use safecount_core::number::{Interval, Rational};
use safecount_core::query::{Condition, Query, Side};

use crate::backend::Program;
use crate::circuit::{Circuit, Corners, Model};
use crate::count::may_have_stretch;

/// The most that a policy's circuit may take, and the most for all of its programs.
const MEMORY_LIMIT: usize = 1 << 30;

/// Exact counting would spend its time on setting up a network with more weights than this.
const EXACT_WEIGHTS: usize = 8000;

/// A property, compiled over the network's own inputs.
pub struct Prepared {
    pub query: Query,
    pub(super) pieces: Vec<Compiled>,
}

pub(super) struct Compiled {
    /// The floats around the piece's sides.
    hull: Vec<Interval>,
    pub forbidden: Arc<CompiledCondition>,
    /// `None` if all of the box belongs to the region.
    pub within: Option<Arc<CompiledCondition>>,
}

/// One condition on the network in float32.
pub(super) struct CompiledCondition {
    pub condition: Condition,
    pub program: Program,
    /// The same in real arithmetic, after [`Prepared::add_real_programs`].
    pub real: OnceLock<Program>,
    /// For exact counting, if the network is small enough.
    pub circuit: Option<Arc<Circuit>>,
    /// Whether float32 may meet it over a stretch, which an exact count would leave out.
    pub has_stretch: bool,
    /// Nanoseconds that the latest overlap took to bound. The next is likely to be much like it.
    box_time: AtomicU64,
}

/// The part of one piece that lies in a box. It may be as little as a point.
#[derive(Clone, Debug)]
pub struct Overlap {
    pub piece: usize,
    pub sides: Vec<Side>,
}

/// Compiles each distinct condition on one policy once.
struct Compiler {
    circuit: Circuit,
    exact: Option<Arc<Circuit>>,
    cube: Vec<Side>,
    programs: HashMap<(Condition, bool), Arc<CompiledCondition>>,
    bytes_left: usize,
}

impl Prepared {
    /// Every query must be about `network`.
    pub fn all(network: &Network, queries: Vec<Query>) -> Result<Vec<Self>> {
        if Circuit::bytes(network) > MEMORY_LIMIT {
            return Err(too_large());
        }
        let hull = |a: Vec<Interval>, b| a.into_iter().zip(b).map(|(a, b)| a.hull(b)).collect();
        let Some(ranges) = queries.iter().map(Query::input_ranges).reduce(hull) else {
            return Ok(Vec::new());
        };
        let circuit =
            |corners| Circuit::new(network, network.inputs(), corners, Some(&ranges), &|| false);
        let mut compiler = Compiler {
            circuit: circuit(Corners::Kept).ok_or_else(too_large)?,
            exact: (network.weights() <= EXACT_WEIGHTS)
                .then(|| circuit(Corners::AsRelus).map(Arc::new))
                .flatten(),
            cube: vec![Side::closed(Rational::NEG_ONE, Rational::ONE); network.inputs()],
            programs: HashMap::new(),
            bytes_left: MEMORY_LIMIT,
        };
        let prepare = |query: Query| {
            query.check_head()?;
            if query.scene.is_some() {
                return Err(Error::unsupported("a scene cannot be monitored").at(&query.name));
            }
            let pieces = compiler.pieces(&query).ok_or_else(too_large)?;
            Ok(Self { query, pieces })
        };
        queries.into_iter().map(prepare).collect()
    }

    /// Lets [`measure`](super::measure) call its samples in real arithmetic, wherever float32 has no
    /// stretch. Float32's worst error leaves several percent of a wide network's samples undecided.
    pub fn add_real_programs<'a>(all: impl IntoIterator<Item = &'a Self>) -> Result<()> {
        let (mut circuits, mut bytes_left) = (HashMap::new(), MEMORY_LIMIT);
        for Self { query, pieces } in all {
            let (network, inputs) = (&query.network, query.network.inputs());
            let cube = vec![Side::closed(Rational::NEG_ONE, Rational::ONE); inputs];
            let conditions = pieces.iter().map(|it| &it.forbidden);
            for compiled in conditions.filter(|it| !it.has_stretch && it.real.get().is_none()) {
                let circuit = (circuits.entry(Arc::as_ptr(network))).or_insert_with(|| {
                    Circuit::new(network, inputs, Corners::Kept, None, &|| false)
                });
                let circuit = circuit.as_ref().ok_or_else(too_large)?;
                let model = Model::new(circuit, &cube, &compiled.condition);
                let program = Program::new(&model, bytes_left).ok_or_else(too_large)?;
                bytes_left -= program.weights() * size_of::<f64>();
                compiled.real.get_or_init(|| program);
            }
        }
        Ok(())
    }

    /// The pieces that may meet a closed box. No other does.
    pub fn near<'a>(&'a self, seen: &'a [Interval]) -> impl Iterator<Item = usize> + 'a {
        let meets = |(a, b): (&Interval, &Interval)| a.low <= b.high && b.low <= a.high;
        (0..self.pieces.len())
            .filter(move |&piece| self.pieces[piece].hull.iter().zip(seen).all(meets))
    }

    /// Exactly what one piece and a closed box share.
    pub(super) fn overlap(&self, piece: usize, seen: &[Interval]) -> Option<Overlap> {
        let own = self.query.pieces[piece].sides.iter();
        let sides = own.zip(seen).map(|(side, seen)| cut(side, *seen));
        let sides = sides.collect::<Option<_>>()?;
        Some(Overlap { piece, sides })
    }
}

fn too_large() -> Error {
    Error::unsupported("the network is too large to monitor, or may overflow float32")
}

fn cut(side: &Side, seen: Interval) -> Option<Side> {
    let (low, high) = (from_float(seen.low), from_float(seen.high));
    let mut cut = side.clone();
    if low > cut.low {
        (cut.low, cut.low_open) = (low, false);
    }
    if high < cut.high {
        (cut.high, cut.high_open) = (high, false);
    }
    let is_point = cut.low == cut.high && !cut.low_open && !cut.high_open;
    (cut.is_free() || is_point).then_some(cut)
}

impl CompiledCondition {
    pub(super) fn box_time(&self) -> Duration {
        Duration::from_nanos(self.box_time.load(Relaxed))
    }

    /// It rises only by steps, because a thread that lost its core once says little about the next box.
    pub(super) fn set_box_time(&self, time: Duration) {
        let time = time.min(2 * self.box_time() + Duration::from_micros(200));
        self.box_time.store(time.as_nanos() as u64, Relaxed);
    }
}

impl Compiler {
    fn pieces(&mut self, query: &Query) -> Option<Vec<Compiled>> {
        let has_stretch = may_have_stretch(query);
        let mut compiled = Vec::new();
        for piece in &query.pieces {
            compiled.push(Compiled {
                hull: piece.sides.iter().map(Side::floats).collect(),
                forbidden: self.program(&piece.forbidden, has_stretch)?,
                within: match piece.within == Condition::TRUE {
                    true => None,
                    false => Some(self.program(&piece.within, false)?),
                },
            });
        }
        Some(compiled)
    }

    fn program(
        &mut self,
        condition: &Condition,
        has_stretch: bool,
    ) -> Option<Arc<CompiledCondition>> {
        let key = (condition.clone(), has_stretch);
        if let Some(known) = self.programs.get(&key) {
            return Some(known.clone());
        }
        let model = Model::new(&self.circuit, &self.cube, condition);
        let program = Program::new(&model, self.bytes_left)?;
        self.bytes_left -= program.weights() * size_of::<f64>();
        let compiled = Arc::new(CompiledCondition {
            condition: condition.clone(),
            program,
            real: OnceLock::new(),
            circuit: self.exact.clone(),
            has_stretch,
            box_time: AtomicU64::new(0),
        });
        self.programs.insert(key, compiled.clone());
        Some(compiled)
    }
}
