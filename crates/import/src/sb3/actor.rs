//! The layers through which each policy class computes its action.

use std::collections::BTreeMap;

use safecount_core::error::{Error, Result};
use safecount_core::network::Activation;

use super::data::DataMember;
use super::options::{EXPORT, Options};
use super::space::Space;
use crate::hints::fill_in;
use crate::pickle::Array;
use crate::tensor::{Reduction, Tensor, TensorBuilder};
use crate::torch::operators::{batch_norm, load};
use crate::torch::{self, File, shown};
use crate::{Hints, LayerEnd};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    /// PPO, A2C and TRPO.
    ActorCritic,
    /// SAC, TQC and CrossQ.
    Soft,
    /// TD3 and DDPG.
    Deterministic,
    Q,
    /// QR-DQN.
    Quantiles,
    /// ARS.
    Searched,
}

pub(super) struct Actor<'a> {
    class: String,
    layers: Vec<Linear<'a>>,
    /// Of CrossQ's normalisations.
    epsilon: f64,
    /// Whether the last layer gives all actions' first quantile, then their second, and so on.
    has_quantiles: bool,
    skipped: Vec<String>,
    /// `None` if a function of the user's makes it.
    hidden: Option<LayerEnd>,
    /// What follows the last layer.
    last: Vec<Activation>,
    /// Whether `predict` maps outputs from [-1, 1] to the action space, instead of clipping them.
    pub is_unscaled: bool,
    pub is_stochastic: bool,
}

struct Linear<'a> {
    name: String,
    weight: Array<'a>,
    bias: Option<Array<'a>>,
    /// The mean, variance, scale and bias of a batch renormalisation that comes before it.
    renorm: Option<[Array<'a>; 4]>,
}

impl<'a> Actor<'a> {
    pub(super) fn find(data: &DataMember, weights: &'a File, actions: &Space) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        if weights.root().entries().len() > torch::MAX_FOUND {
            return Err(torch::too_much());
        }
        for (name, value) in weights.root().entries() {
            let name = shown(name.text().unwrap_or_default());
            let name = name.trim_start_matches("_orig_mod.").to_string();
            let tensor = weights.tensor(value).map_err(|error| error.at(&name))?;
            tensors.extend(tensor.map(|it| (name, it)));
        }
        if let Some(name) = tensors.keys().find(|it| it.contains("weight_hh")) {
            return Err(torch::recurrent(format!(
                "`{name}` belongs to an LSTM or a GRU"
            )));
        }
        let (class, family) = policy_class(data)?;
        let options = Options::read(data).map_err(|error| error.at("policy_kwargs"))?;
        let layers = family.take(&mut tensors)?;
        let has_sde = data.json("use_sde") == true || options.has_sde;
        let is_unscaled = match family {
            Family::ActorCritic => options.is_squashed == Some(true),
            Family::Searched => {
                matches!(actions, Space::Box(_))
                    && options.is_squashed.unwrap_or(class != "ARSLinearPolicy")
            }
            _ => true,
        };
        let mut last = Vec::new();
        if layers.last().is_some_and(|it| it.name == "actor.mu.0") && family == Family::Soft {
            let limit = options.clip_mean;
            last.push(Activation::clip(-limit, limit));
        }
        if matches!(family, Family::Soft | Family::Deterministic)
            || is_unscaled && (has_sde || family == Family::Searched)
        {
            last.push(Activation::TANH);
        }
        Ok(Self {
            class,
            layers,
            epsilon: options.renorm_epsilon,
            has_quantiles: family == Family::Quantiles,
            skipped: skipped(tensors.keys())?,
            hidden: options
                .activation
                .unwrap_or(Some(LayerEnd::Activation(match family {
                    Family::ActorCritic => Activation::TANH,
                    _ => Activation::Relu,
                }))),
            last,
            is_unscaled,
            is_stochastic: matches!(family, Family::ActorCritic | Family::Soft),
        })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let taken: Vec<_> = self.layers.iter().map(|it| &*it.name).collect();
        let mut notes = vec![format!("took {} of {}", taken.join(", "), self.class)];
        if !self.skipped.is_empty() {
            notes.push(format!("skipped {}", self.skipped.join(", ")));
        }
        if self.class.starts_with("Maskable") {
            notes.push("no action is masked".into());
        }
        notes
    }

    pub(super) fn lower(
        &self,
        builder: &mut TensorBuilder,
        mut x: Tensor,
        hints: &Hints,
        actions: usize,
    ) -> Result<Tensor> {
        let hidden = self.hidden_ends(hints)?;
        for (index, layer) in self.layers.iter().enumerate() {
            x = layer
                .apply(builder, x, self.epsilon)
                .map_err(|error| error.at(&layer.name))?;
            if let Some(end) = hidden.get(index) {
                x = end.apply(builder, &x)?;
            }
        }
        if self.has_quantiles {
            x = builder.reshape(&x, &[1, -1, actions as i64])?;
            x = builder.reduce(&x, Reduction::Mean, &[1], false)?;
        }
        self.last
            .iter()
            .try_fold(x, |x, &it| builder.activate(&x, it))
    }

    fn hidden_ends(&self, hints: &Hints) -> Result<Vec<LayerEnd>> {
        let count = self.layers.len() - 1;
        if self.hidden.is_some() || count == 0 {
            return Ok(self.hidden.iter().cycle().take(count).cloned().collect());
        }
        let last = self
            .last
            .last()
            .copied()
            .map_or(LayerEnd::Linear, LayerEnd::Activation);
        let is_inner = |end: &LayerEnd| !matches!(end, LayerEnd::Head(_));
        match hints.activations().and_then(<[_]>::split_last) {
            Some((end, hidden))
                if *end == last && hidden.len() == count && hidden.iter().all(is_inner) =>
            {
                Ok(hidden.into())
            }
            _ => Err(fill_in(
                "`activation_fn` is code of your own, which is never run",
                &[format!("activations: [{}{last}]", "?, ".repeat(count))],
            )),
        }
    }
}

impl Linear<'_> {
    fn apply(&self, builder: &mut TensorBuilder, mut x: Tensor, epsilon: f64) -> Result<Tensor> {
        if let Some(stored) = &self.renorm {
            let all = stored
                .iter()
                .map(|it| load(builder, it))
                .collect::<Result<Vec<_>>>()?;
            x = batch_norm(builder, &x, [0, 1, 2, 3].map(|at| all.get(at)), epsilon)?;
        }
        let weight = load(builder, &self.weight)?;
        let bias = self.bias.as_ref().map(|it| load(builder, it)).transpose()?;
        builder.linear(&x, &weight, bias.as_ref())
    }
}

fn policy_class(data: &DataMember) -> Result<(String, Family)> {
    let pickle = data.required("policy_class")?;
    let full = pickle.root().global().unwrap_or_default();
    let (module, class) = full.rsplit_once('.').unwrap_or_default();
    let family = match module {
        "stable_baselines3.common.policies" | "sb3_contrib.common.maskable.policies" => {
            Family::ActorCritic
        }
        "stable_baselines3.sac.policies"
        | "sb3_contrib.tqc.policies"
        | "sb3_contrib.crossq.policies" => Family::Soft,
        "stable_baselines3.td3.policies" => Family::Deterministic,
        "stable_baselines3.dqn.policies" => Family::Q,
        "sb3_contrib.qrdqn.policies" => Family::Quantiles,
        "sb3_contrib.ars.policies" => Family::Searched,
        _ => {
            let name = if full.is_empty() {
                "a class of your own"
            } else {
                full
            };
            let cause = format!("the forward pass of {name} is not known; {EXPORT}");
            return Err(Error::unsupported(cause).at("policy_class"));
        }
    };
    if class.contains("Cnn") {
        let cause = format!("{class} reads images; {EXPORT}");
        return Err(Error::unsupported(cause).at("policy_class"));
    }
    Ok((class.into(), family))
}

impl Family {
    /// Takes the actor's layers out, in order.
    fn take<'a>(self, tensors: &mut BTreeMap<String, Array<'a>>) -> Result<Vec<Linear<'a>>> {
        let owners: &[&str] = match self {
            Self::ActorCritic => &[
                "mlp_extractor.shared_net",
                "mlp_extractor.policy_net",
                "action_net",
            ],
            Self::Soft => &["actor.latent_pi", "actor.mu"],
            Self::Deterministic => &["actor.mu"],
            Self::Q => &["q_net.q_net"],
            Self::Quantiles => &["quantile_net.quantile_net"],
            Self::Searched => &["action_net"],
        };
        let (mut layers, mut before_last, mut renorm) = (Vec::new(), 0, None);
        for owner in owners {
            before_last = layers.len();
            let (mut name, mut index) = (owner.to_string(), 0);
            loop {
                let mut take = |part: &str| tensors.remove(&format!("{name}.{part}"));
                // A sequence has an activation after each hidden layer.
                let step = if let Some(weight) = take("weight") {
                    let (bias, renorm) = (take("bias"), renorm.take());
                    layers.push(Linear {
                        name: name.clone(),
                        weight,
                        bias,
                        renorm,
                    });
                    2
                } else if self == Self::Soft
                    && renorm.is_none()
                    && let Some(mean) = take("ra_mean")
                {
                    let [variance, scale, bias, _] = ["ra_var", "scale", "bias", "steps"].map(take);
                    let all = || Some([mean, variance?, scale?, bias?]);
                    renorm =
                        Some(all().ok_or_else(|| Error::invalid("a part is missing").at(&name))?);
                    1
                } else if name == **owner {
                    0
                } else {
                    break;
                };
                index += if name == **owner { 0 } else { step };
                name = format!("{owner}.{index}");
            }
        }
        match layers.len() > before_last && renorm.is_none() {
            true => Ok(layers),
            false => {
                Err(Error::invalid("the actor's last layer is missing").at("member `policy.pth`"))
            }
        }
    }
}

/// The modules that remain, none of which may have a part in the action.
fn skipped<'n>(names: impl Iterator<Item = &'n String>) -> Result<Vec<String>> {
    const UNUSED: [&str; 12] = [
        "log_std",
        "value_net",
        "mlp_extractor.value_net",
        "vf_features_extractor",
        "sde_features_extractor",
        "actor.log_std",
        "actor.sde_features_extractor",
        "actor_target",
        "critic",
        "critic_target",
        "q_net_target",
        "quantile_net_target",
    ];
    let mut skipped = Vec::new();
    for name in names {
        let holds = |owner: &&&str| name == **owner || name.starts_with(&format!("{owner}."));
        let Some(owner) = UNUSED.iter().find(holds) else {
            let cause = format!("`{name}` is no part of the standard policy; {EXPORT}");
            return Err(Error::unsupported(cause));
        };
        skipped.push(owner.to_string());
    }
    skipped.dedup();
    Ok(skipped)
}
