//! What the dotted names in a state dict say.

pub(super) use crate::naming::{is_critic, is_spread, says};

/// Without the parts that `DataParallel` and `torch.compile` put in.
pub(super) fn plain(name: &str) -> String {
    let parts = name.split('.');
    let parts: Vec<_> = parts
        .filter(|it| !["module", "_orig_mod"].contains(it))
        .collect();
    safecount_core::source::one_line(&parts.join("."))
}

pub(super) fn join(owner: &str, name: &str) -> String {
    match owner {
        "" => name.into(),
        _ => format!("{owner}.{name}"),
    }
}

pub(super) fn quoted(name: &str) -> String {
    match name {
        "" => "the outermost module".into(),
        _ => format!("`{}`", super::shown(name)),
    }
}

/// The rest of `name`, if it is `prefix` or lies under it.
pub(super) fn under<'n>(name: &'n str, prefix: &str) -> Option<&'n str> {
    let rest = name.strip_prefix(prefix)?;
    match prefix.is_empty() || rest.is_empty() {
        true => Some(rest),
        false => rest.strip_prefix('.'),
    }
}

/// The first few of many names.
pub(super) fn some<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match names.split_at_checked(24) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

pub(super) fn is_value(name: &str) -> bool {
    says(name, &["value", "values", "val", "v", "vf"])
}

pub(super) fn is_advantage(name: &str) -> bool {
    says(name, &["advantage", "advantages", "adv"])
}

/// What training keeps beside a network. onnx2pytorch keeps copies of weights as initialisers.
pub(super) fn is_bookkeeping(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "loss",
        "losses",
        "reward",
        "rewards",
        "return",
        "returns",
        "score",
        "scores",
        "step",
        "steps",
        "epoch",
        "episode",
        "epsilon",
        "lr",
        "scheduler",
        "space",
        "initializer",
    ];
    says(name, WORDS) || name.ends_with("log_alpha")
}

/// The name around its last number, and that number: layers that differ only in it run in order.
pub(super) fn numbered(name: &str) -> Option<((&str, &str), u64)> {
    let end = name.rfind(|it: char| it.is_ascii_digit())? + 1;
    let stem = name[..end].trim_end_matches(|it: char| it.is_ascii_digit());
    Some(((stem, &name[end..]), name[stem.len()..end].parse().ok()?))
}
