//! The files near a model that may hold its `VecNormalize` statistics.

use safecount_core::source;

use crate::Companions;

/// What `CheckpointCallback` puts between the prefix and the step of a statistics file.
const CALLBACK: &str = "_vecnormalize_";

pub(super) struct Candidate {
    pub name: String,
    /// Whether it is named after the model.
    pub is_own: bool,
    /// Whether its name or its first bytes say that it holds such statistics.
    pub is_evident: bool,
}

/// Those beside the model, and in the folders beside it. Other pickles may be huge replay buffers.
pub(super) fn near(companions: &Companions) -> Vec<Candidate> {
    let Some(model) = companions.checkpoint().map(source::stem) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for folder in [String::new()].into_iter().chain(companions.folders()) {
        for file in companions.names(&folder) {
            let (lower, base) = (file.to_lowercase(), source::stem(file.as_ref()));
            let name = if folder.is_empty() {
                file
            } else {
                format!("{folder}/{file}")
            };
            let is_pickle = source::has_extension(&lower, &["pkl", "pickle"]);
            let may_be = is_pickle || says_vec_normalize(&lower) && !lower.ends_with(".zip");
            if may_be && holds_vec_normalize(&companions.start(&name))
                || is_pickle && lower.contains("norm")
            {
                // RL Zoo keeps them in a folder that is named after the environment, as the model is.
                let is_own = folder == model || folder.is_empty() && core(&base) == core(&model);
                let is_evident = is_own || says_vec_normalize(&lower);
                found.push(Candidate {
                    name,
                    is_own,
                    is_evident,
                });
            }
        }
    }
    found
}

/// One in the folder above the model's, which is never read.
pub(super) fn above(companions: &Companions) -> Option<String> {
    let is_one = |name: &String| says_vec_normalize(name) && source::has_extension(name, &["pkl"]);
    companions.names("..").into_iter().find(is_one)
}

/// The file that `CheckpointCallback` wrote together with the model, and the step of both.
pub(super) fn of_checkpoint(companions: &Companions) -> Option<(String, u64)> {
    let model = source::stem(companions.checkpoint()?);
    let (prefix, step) = model.strip_suffix("_steps")?.rsplit_once('_')?;
    let name = format!("{prefix}{CALLBACK}{step}_steps.pkl");
    companions.has(&name).then_some((name, step.parse().ok()?))
}

/// The step at which `CheckpointCallback` wrote a file of this name.
pub(super) fn step(name: &str) -> Option<u64> {
    let (_, step) = name.strip_suffix("_steps.pkl")?.rsplit_once(CALLBACK)?;
    step.parse().ok()
}

/// A pickle starts with the name of its class.
pub(super) fn holds_vec_normalize(start: &[u8]) -> bool {
    start.starts_with(b"\x80") && says_vec_normalize(&String::from_utf8_lossy(start))
}

fn says_vec_normalize(name: &str) -> bool {
    letters(name).contains("vecnorm")
}

fn letters(name: &str) -> String {
    name.to_lowercase()
        .replace(|it: char| !it.is_alphanumeric(), "")
}

fn core(name: &str) -> String {
    let words = ["vecnormalize", "vecnorm", "stats"];
    words
        .iter()
        .fold(letters(name), |rest, word| rest.replace(word, ""))
}
