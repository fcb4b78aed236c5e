//! What `VecNormalize.save` writes.

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use super::space::{Part, Space};
use crate::pickle::{Pickle, Value};
use crate::tensor::{Index, Tensor, TensorBuilder};

pub(super) struct Saved {
    /// `None` unless `norm_obs` is set.
    pub statistics: Option<Statistics>,
    /// Before normalisation.
    last: Option<Observations>,
}

pub(super) struct Statistics {
    /// For each part of the observation, its width and any means and variances.
    parts: Vec<(usize, Option<[Vec<f64>; 2]>)>,
    /// Whether some are repeated, as for a `VecNormalize` inside a `VecFrameStack`.
    pub is_stacked: bool,
    epsilon: f64,
    clip: f64,
}

/// For each part, its values in each of the parallel environments.
pub(super) type Observations = Vec<Vec<f64>>;

pub(super) fn observations(value: Value, parts: &[Part]) -> Option<Observations> {
    let values = |part: &Part| {
        let own = part
            .key
            .as_ref()
            .map_or(Some(value), |key| value.get(key))?;
        let array = own
            .array()
            .filter(|it| it.len() <= (1 << 24) / parts.len())?;
        Some(array.values())
    };
    parts.iter().map(values).collect()
}

/// How many values a file normalises, if that is plain: 0 without `norm_obs`.
pub(super) fn normalised_width(bytes: &[u8]) -> Option<usize> {
    let pickle = Pickle::read_small(bytes).ok()?;
    let root = pickle.root();
    match root.attribute("norm_obs")?.bool()? {
        true => Some(root.attribute("obs_rms")?.attribute("mean")?.array()?.len()),
        false => Some(0),
    }
}

impl Saved {
    pub(super) fn read(bytes: &[u8], parts: &[Part]) -> Result<Self> {
        let pickle = Pickle::read_small(bytes)?;
        let root = pickle.root();
        let class = root.class().unwrap_or_default();
        let flag = root.attribute("norm_obs");
        let flag = flag.and_then(|it| it.bool().or(it.number().map(|it| it != 0.0)));
        let Some(is_applied) = flag.filter(|_| class.starts_with("stable_baselines")) else {
            return Err(Error::invalid("this was not written by VecNormalize.save"));
        };
        let unfit = || Error::mismatch("its statistics do not fit the model's observations");
        let statistics = is_applied.then(|| Statistics::read(root, parts).ok_or_else(unfit));
        Ok(Self {
            statistics: statistics.transpose()?,
            last: root
                .attribute("old_obs")
                .and_then(|it| observations(it, parts)),
        })
    }

    /// Whether it turns its last observation into `seen`, and not just through zeros and clips.
    pub(super) fn explains(&self, seen: &Observations) -> bool {
        let (Some(last), statistics) = (&self.last, self.statistics.as_ref()) else {
            return false;
        };
        let clip = statistics.map_or(f64::INFINITY, |it| it.clip);
        let mut is_evidence = false;
        for (part, (raw, seen)) in last.iter().zip(seen).enumerate() {
            let moments = statistics.and_then(|it| Some((it.parts[part].1.as_ref()?, it.epsilon)));
            let normalised = raw.iter().enumerate().map(|(at, raw)| match moments {
                Some(([mean, variance], epsilon)) => {
                    let at = at % mean.len();
                    ((raw - mean[at]) / (variance[at] + epsilon).sqrt()).clamp(-clip, clip)
                }
                None => *raw,
            });
            let is_same = |(ours, theirs): (f64, &f64)| ours as f32 == *theirs as f32;
            if raw.len() != seen.len() || !normalised.zip(seen).all(is_same) {
                return false;
            }
            let is_free = |it: &f64| *it != 0.0 && (it.abs() as f32) < clip as f32;
            is_evidence |= moments.is_some() == statistics.is_some() && seen.iter().any(is_free);
        }
        is_evidence
    }
}

impl Statistics {
    fn read(saved: Value, parts: &[Part]) -> Option<Self> {
        let all = saved.attribute("obs_rms")?;
        let keys = saved.attribute("norm_obs_keys").filter(|it| !it.is_none());
        let mut is_stacked = false;
        let read = |part: &Part| {
            let width = part.space.width();
            let own = match (&part.key, keys) {
                (Some(key), Some(keys)) if !keys.items()?.any(|it| it.text() == Some(key)) => {
                    return Some((width, None));
                }
                (Some(key), _) => all.get(key)?,
                (None, _) => all,
            };
            let fits = matches!(part.space, Space::Box(_)) && width > 0;
            let mut values = |key| {
                let stored = own.attribute(key)?.array()?;
                // Those of single frames serve a model that reads a stack of them.
                let is_frame =
                    part.is_flat && stored.len() > 0 && width.is_multiple_of(stored.len());
                let frames =
                    (fits && (is_frame || stored.len() == width)).then(|| width / stored.len())?;
                is_stacked |= frames > 1;
                Some(stored.values().repeat(frames))
            };
            Some((width, Some([values("mean")?, values("var")?])))
        };
        Some(Self {
            parts: parts.iter().map(read).collect::<Option<_>>()?,
            is_stacked,
            epsilon: saved.attribute("epsilon")?.number()?,
            clip: saved
                .attribute("clip_obs")?
                .number()
                .filter(|&it| it >= 0.0)?,
        })
    }

    pub(super) fn apply(&self, builder: &mut TensorBuilder, input: &Tensor) -> Result<Tensor> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for (width, moments) in &self.parts {
            let stop = start + *width as i64;
            let mut part = builder.along(input, 1, Index::range(start, stop))?;
            if let Some([mean, variance]) = moments {
                part = builder.build(&part, 4, |steps, it| {
                    steps.standardise(it, mean, variance, self.epsilon)
                })?;
                part = builder.activate(&part, Activation::clip(-self.clip, self.clip))?;
            }
            parts.push(part);
            start = stop;
        }
        builder.concatenate(&parts, 1)
    }
}
