//! Statistics that a checkpoint or its folder holds, and that the network does not apply.
//!
//! Whether the robot applies them is not in any file, so the description must say that it does not.

use safecount_core::error::Result;
use safecount_core::source;

use super::hints::fill_in;
use super::torch::shown;
use super::{Companions, Hints, Imported, naming, sb3};

const DATA: [&str; 11] = [
    "pkl",
    "pickle",
    "npz",
    "npy",
    "json",
    "pt",
    "pth",
    "joblib",
    "safetensors",
    "csv",
    "gz",
];
const MOST_NAMED: usize = 6;

pub(super) fn check(imported: &mut Imported, hints: &Hints, companions: &Companions) -> Result<()> {
    let mut found: Vec<_> = imported
        .statistics
        .iter()
        .map(|it| format!("`{}`", shown(it)))
        .collect();
    if !imported.is_normalised {
        found.extend(files(imported, companions).map(|it| format!("the file {}", shown(&it))));
    }
    let is_settled = hints.says_no_normalize();
    if found.is_empty() {
        return Ok(());
    }
    found.truncate(MOST_NAMED);
    let found = found.join(", ");
    if is_settled {
        imported
            .notes
            .push(format!("{found}: not applied, as described"));
        return Ok(());
    }
    let cause = format!(
        "what looks like normalisation statistics is not part of the network: {found}. If the robot \
         applies them, export the policy to ONNX or TorchScript with them inside. Those in a state dict can \
         also be listed first in `layers`"
    );
    let key = "normalize: ?  # none, if the network takes the observation as described";
    Err(fill_in(cause, &[key.into()]))
}

fn files<'a>(imported: &'a Imported, companions: &'a Companions) -> impl Iterator<Item = String> {
    let checkpoint = companions.checkpoint();
    let model = checkpoint.map(source::stem).unwrap_or_default();
    let own = checkpoint.and_then(|it| it.file_name());
    companions.names("").into_iter().filter(move |name| {
        let is_named = source::has_extension(name, &DATA)
            && naming::is_statistics_file(&source::stem(name.as_ref()), &model);
        is_named
            && own.is_none_or(|own| own != &**name)
            && companions.used().all(|used| used.0 != name)
            && !sb3::is_settled(name, imported, companions)
    })
}
