//! `policy_kwargs`, which is plain JSON unless it holds a class. Every key is read or known harmless.

use safecount_core::error::{Error, Result};

use super::data::DataMember;
use crate::LayerEnd;
use crate::pickle::Value;
use crate::torch::{self, shown};

pub(super) const EXPORT: &str = "export the policy to ONNX or TorchScript";

/// These show in the weights, or concern only training, noise, critics or images.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "net_arch", "ortho_init", "log_std_init", "full_std", "use_expln", "sde_net_arch",
    "features_extractor_kwargs", "share_features_extractor", "normalize_images", "optimizer_class",
    "optimizer_kwargs", "n_critics", "n_quantiles", "with_bias", "batch_norm", "batch_norm_momentum",
    "renorm_warmup_steps",
];

pub(super) struct Options {
    pub has_sde: bool,
    pub is_squashed: Option<bool>,
    pub renorm_epsilon: f64,
    pub clip_mean: f64,
    /// If it is given: what it computes, or `None` where a function of the user's makes it.
    pub activation: Option<Option<LayerEnd>>,
}

impl Options {
    pub(super) fn read(data: &DataMember) -> Result<Self> {
        let mut options = Self {
            has_sde: false,
            is_squashed: None,
            renorm_epsilon: 0.001,
            clip_mean: 2.0,
            activation: None,
        };
        let (pickle, json) = (data.pickle("policy_kwargs")?, data.json("policy_kwargs"));
        match (&pickle, json.as_object()) {
            (Some(pickle), _) if pickle.root().entries().len() > 0 => {
                for (key, value) in pickle.root().entries() {
                    let number = value.number().or(value.bool().map(f64::from));
                    options.set(key.text().unwrap_or_default(), number, Some(value))?;
                }
            }
            (None, Some(entries)) => {
                for (key, value) in entries {
                    options.set(key, value.as_f64().or(value.as_bool().map(f64::from)), None)?;
                }
            }
            _ if json.is_null() => {}
            _ => return Err(Error::invalid("it is not a mapping")),
        }
        Ok(options)
    }

    fn set(&mut self, key: &str, number: Option<f64>, pickled: Option<Value>) -> Result<()> {
        match (key, number, pickled) {
            ("use_sde", Some(flag), _) => self.has_sde = flag != 0.0,
            ("squash_output", Some(flag), _) => self.is_squashed = Some(flag != 0.0),
            ("batch_norm_eps", Some(epsilon), _) => self.renorm_epsilon = epsilon,
            ("clip_mean", Some(limit), _) => self.clip_mean = limit,
            ("activation_fn", None, Some(given)) => self.activation = Some(activation(given)?),
            ("features_extractor_class", None, Some(given)) => check_extractor(given)?,
            _ if HARMLESS.contains(&key) => {}
            _ => {
                let cause = format!(
                    "`{}`, or this value of it, is not known; {EXPORT}",
                    shown(key)
                );
                return Err(Error::unsupported(cause));
            }
        }
        Ok(())
    }
}

fn check_extractor(class: Value) -> Result<()> {
    let name = class.global().unwrap_or("a class of your own");
    match name.strip_prefix("stable_baselines3.common.torch_layers.") {
        Some("FlattenExtractor" | "CombinedExtractor") => Ok(()),
        _ => Err(Error::unsupported(format!(
            "the features extractor is {name}, whose code is never run; {EXPORT}"
        ))),
    }
}

fn activation(given: Value) -> Result<Option<LayerEnd>> {
    let unread = |class| {
        let cause = format!("`{class}` is not among the activations that are read");
        Error::unsupported(cause).at("activation_fn")
    };
    let class = given.global().filter(|it| it.starts_with("torch."));
    class
        .map(|it| torch::default_end(it).ok_or_else(|| unread(it)))
        .transpose()
}
