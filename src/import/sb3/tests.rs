//! What lies outside the network: action spaces, and the choice of VecNormalize statistics.

use std::fs;

use rand::SeedableRng;

use crate::error::Result;
use crate::import::torch::tests::{assert_says, damage, hints, load, outcome, path};
use crate::import::{self, Companions, Imported};

fn fixture(name: &str) -> Vec<u8> {
    fs::read(path(&format!("fixtures/sb3/{name}"))).unwrap()
}

fn alone(model: &str) -> Result<Imported> {
    load(&fixture(&format!("{model}.zip")), "")
}

/// Reads `model` as model.zip, beside the statistics of another fixture under the name `file`.
/// Also returns whether those became part of the hash.
fn beside(model: &str, statistics: &str, file: &str, keys: &str) -> (String, bool) {
    let folder = tempfile::tempdir().unwrap();
    let (checkpoint, file) = (folder.path().join("model.zip"), folder.path().join(file));
    let bytes = fixture(&format!("{model}.zip"));
    fs::write(&checkpoint, &bytes).unwrap();
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, fixture(&format!("{statistics}.vecnormalize.pkl"))).unwrap();
    let mut companions = Companions::beside(&checkpoint);
    let said = outcome(import::read(&bytes, &hints(keys), &mut companions));
    (said, companions.used().count() == 1)
}

#[test]
fn only_unsquashed_actions_are_clipped() {
    let clips = |model| alone(model).unwrap().output_clips;
    assert_eq!(clips("ppo"), Some(vec![[0.0, 0.25], [-2.0, 2.0]]));
    for model in ["ppo_squashed", "sac", "td3", "dqn"] {
        assert_eq!(clips(model), None, "{model}");
    }
    assert_says(&outcome(alone("sac")), "stand for [0, 0.25], [-2, 2]");
}

#[test]
fn each_discrete_choice_is_a_branch() {
    assert_eq!(
        alone("ppo_branches").unwrap().network.branches(),
        [0..3, 3..5]
    );
}

#[test]
fn statistics_are_applied_unasked_only_with_proof() {
    for file in ["vec_normalize.pkl", "model/vecnormalize.pkl"] {
        assert!(beside("ppo_normalised", "ppo_normalised", file, "").1);
    }
    for model in ["ppo_normalised", "ppo", "sac"] {
        let (said, _) = beside(model, "td3_normalised", "model_vecnormalize.pkl", "");
        assert_says(&said, "normalize: ?  # model_vecnormalize.pkl");
    }
    let (said, _) = beside(
        "ppo_normalised",
        "ppo_rewards",
        "model.vecnormalize.pkl",
        "",
    );
    assert_says(&said, "normalize: ?");
    let (said, _) = beside("ppo", "ppo_normalised", "vecnormalize.pkl", "");
    assert_says(&said, "no VecNormalize statistics are applied");
}

#[test]
fn missing_statistics_are_asked_for() {
    for model in [
        "ppo_normalised",
        "td3_normalised",
        "v1_sac_normalised",
        "ppo_rewards",
    ] {
        assert_says(&outcome(alone(model)), "trained under VecNormalize");
    }
}

#[test]
fn the_description_settles_which_statistics_apply() {
    let with = |statistics, keys| beside("ppo_normalised", statistics, "vecnormalize.pkl", keys);
    let named = "normalize: vecnormalize.pkl";
    assert!(with("td3_normalised", named).1);
    assert!(!with("ppo_normalised", "normalize: none").1);
    assert_says(&with("ppo_rewards", named).0, "norm_obs off");
    assert_says(&with("ppo_dict", named).0, "do not fit");
}

#[test]
fn code_is_refused_or_asked_about() {
    let refused = |name| outcome(load(&fs::read(path(name)).unwrap(), ""));
    assert_says(&refused("refused/sb3/lstm.zip"), "recurrent");
    assert_says(&refused("refused/sb3/extractor.zip"), "features extractor");
    assert_says(&outcome(alone("ddpg")), "activations: [?, ?, tanh]");
}

#[test]
fn damaged_statistics_never_panic() {
    let model = fixture("ppo_dict.zip");
    let mut archive = import::archive::Archive::open(&model).unwrap();
    let data = super::Data::parse(&archive.read("data").unwrap()).unwrap();
    let parts = super::space::observations(&data).unwrap();
    let whole = fixture("ppo_dict.vecnormalize.pkl");
    let mut random = rand_pcg::Pcg64::seed_from_u64(1);
    let is_refused = |_: &usize| {
        let mut bytes = whole.clone();
        damage(&mut bytes, &mut random);
        let saved = super::statistics::Saved::read(&bytes, &parts);
        saved.map(|it| it.explains(&vec![vec![0.5; 4]; 3])).is_err()
    };
    assert!((0..2000).filter(is_refused).count() > 200);
}
