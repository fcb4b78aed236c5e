//! What the names of tensors, settings and files say of what they hold.

const OBSERVATIONS: &[&str] = &[
    "obs",
    "ob",
    "observation",
    "observations",
    "input",
    "inputs",
    "scan",
    "lidar",
    "laser",
];
/// These name observations too, but also whole models and their parts.
const LOOSE_OBSERVATIONS: &[&str] = &["state", "states", "feature", "features", "x"];
const NORMALISERS: &[&str] = &[
    "rms",
    "normalizer",
    "normaliser",
    "scaler",
    "preprocessor",
    "whitener",
    "vecnormalize",
    "vecnorm",
    "meanstd",
    "runningmeanstd",
    "zfilter",
];
const STATISTICS: &[&str] = &[
    "norm",
    "normalize",
    "normalise",
    "normalization",
    "normalisation",
    "stats",
    "statistics",
    "running",
    "filter",
];
const MOMENTS: &[&str] = &[
    "mean", "means", "mu", "avg", "std", "stds", "stddev", "sigma", "var", "variance", "scale",
    "offset", "shift", "center",
];
const ENDS: &[&str] = &["min", "max", "low", "high", "bound", "limit", "range"];
/// What is normalised, or measured, for training alone.
const TRAINING: &[&str] = &[
    "ret",
    "return",
    "returns",
    "rew",
    "reward",
    "rewards",
    "value",
    "values",
    "adv",
    "advantage",
    "advantages",
    "loss",
    "losses",
    "score",
    "scores",
    "grad",
    "amp",
    "rnd",
    "disc",
    "discriminator",
    "space",
    "optimizer",
    "optimiser",
];

/// In lower case, split at digits, punctuation and camel case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_small = false;
    for letter in name.chars() {
        if follows_small && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_small = letter.is_lowercase();
        spaced.push(if letter.is_alphabetic() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub(super) fn says(name: &str, any: &[&str]) -> bool {
    words(name).iter().any(|word| any.contains(&&**word))
}

/// A part such as `actor_critic` holds both.
pub(super) fn is_critic(name: &str) -> bool {
    let critic = |part| says(part, &["critic", "critics", "qf"]) && !says(part, &["actor"]);
    name.split('.').any(critic)
}

/// The spread of a stochastic policy, which its deterministic action does not use.
pub(super) fn is_spread(name: &str) -> bool {
    let statistic = ["mean", "mu", "obs", "observation", "state", "input"];
    let spread = ["std", "logstd", "sigma", "logsigma", "logvar", "stddev"];
    name.split('.')
        .any(|part| says(part, &spread) && !says(part, &statistic))
        && !says(name, &["obs", "norm", "normalizer", "rms"])
}

pub(super) fn is_for_training(name: &str) -> bool {
    is_critic(name) || says(name, TRAINING)
}

/// Whether a dotted name is that of statistics by which observations are normalised.
pub(super) fn is_statistic(name: &str) -> bool {
    // A `state_dict` or a `model_state` is no observation, and PyTorch's gradient scaler no normaliser.
    let plain = [
        "state_dict",
        "model_state",
        "policy_state",
        "actor_state",
        "agent_state",
    ];
    let name = &plain
        .iter()
        .fold(name.to_string(), |rest, it| rest.replace(it, ""));
    let has = |any| says(name, any);
    let is_gradient_scaler =
        name.contains("scaler") && (name.ends_with(".scale") || says(name, &["growth", "backoff"]));
    let is_normaliser =
        has(NORMALISERS) && !is_gradient_scaler || name.contains("running_mean_std");
    let mut ends = name.rsplit('.').take(2);
    let has_subject = has(OBSERVATIONS) || ends.any(|part| says(part, LOOSE_OBSERVATIONS));
    let is_of_observations =
        has_subject && !has(&["log"]) && (has(STATISTICS) || has(MOMENTS) || has(&ENDS[..4]));
    (is_normaliser || is_of_observations) && !is_for_training(name)
}

/// Whether it says `mean`, `std`, `scale` or the like.
pub(super) fn is_moment(name: &str) -> bool {
    says(name, MOMENTS) || says(name, STATISTICS)
}

/// Whether it is that of a factor or a limit of the actions, such as `max_action`.
pub(super) fn is_action_scale(name: &str) -> bool {
    let own = name.rsplit('.').next().unwrap_or(name);
    let is_scale = says(own, ENDS) || says(own, &["scale", "bias", "offset"]);
    says(own, &["action", "actions", "act"])
        && is_scale
        && !is_spread(own)
        && !says(own, &["noise", "dim", "repeat"])
}

/// Whether a file's name, without its extension, is that of statistics: of no model in particular,
/// or of the one called `model`.
pub(super) fn is_statistics_file(stem: &str, model: &str) -> bool {
    let without_model = stem.replacen(model, " ", 1);
    let is_known = |word: &String| {
        let lists = [
            OBSERVATIONS,
            LOOSE_OBSERVATIONS,
            NORMALISERS,
            STATISTICS,
            MOMENTS,
            &["vec", "env", "params"],
        ];
        lists.iter().any(|list| list.contains(&&**word))
    };
    [stem, &without_model].iter().any(|name| {
        let all = words(name);
        let is_plain = all.iter().all(is_known) && !name.contains(char::is_numeric);
        let is_pair = all.len() > 1 && says(name, &STATISTICS[..5]) || says(name, &["mean"]);
        is_plain && (is_statistic(name) || is_pair || says(name, &STATISTICS[1..5]))
    })
}
