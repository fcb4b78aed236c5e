//! How one piece is cut and counted.

/// The fewest and the most samples for one cut.
pub(super) const SAMPLES: (usize, usize) = (32, 1 << 18);

/// A cut with fewer hits than this is a guess, so it may take this many times its share of samples.
const FEW_HITS: usize = 8;
const OVERDRAFT: f64 = 16.0;

/// The variance that all the cuts together may add to a trial's logarithm. Half of it is lost.
const VARIANCE: f64 = 0.01;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub cuts: u32,
    pub is_exact: bool,
    /// What a leaf that is not counted exactly may take.
    pub boxes: u64,
    pub trials: u32,
    /// The samples of each cut, if the options fix them.
    pub samples: Option<u32>,
    /// The samples that all the nodes of one depth may take.
    pub samples_per_depth: f64,
}

/// How many different nodes of one depth the trials can reach.
pub(super) fn nodes(depth: u32, trials: u32) -> f64 {
    f64::from(depth).exp2().min(f64::from(trials))
}

impl Plan {
    /// How many samples a cut should add to those that it has, of which `hits` are in the target.
    pub(super) fn more_samples(&self, depth: u32, drawn: usize, hits: usize) -> Option<usize> {
        let variance = (drawn - hits + 1) as f64 / (drawn as f64 * hits as f64);
        let overdraft = if hits < FEW_HITS { OVERDRAFT } else { 1.0 };
        let wanted = match self.samples {
            Some(samples) => samples as usize,
            None if variance * f64::from(self.cuts) <= VARIANCE => drawn,
            None => (2 * drawn)
                .min((overdraft * self.samples_per_depth / nodes(depth, self.trials)) as usize)
                .clamp(SAMPLES.0, SAMPLES.1),
        };
        (wanted > drawn).then(|| wanted - drawn)
    }
}
