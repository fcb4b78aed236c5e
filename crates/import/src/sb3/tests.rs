//! What lies outside the network: action spaces, and the choice of VecNormalize statistics.

use std::fs;

use rand::SeedableRng;
use safecount_core::error::Result;
use serde_json::json;

use crate::tests::{among, edited};
use crate::torch::tests::{assert_says, damage, hints, load, outcome, path};
use crate::{ActionSpace, Companions, Imported};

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
    let said = outcome(crate::read(&bytes, &hints(keys), &mut companions));
    (said, companions.used().count() == 1)
}

#[test]
fn only_unsquashed_actions_are_clipped() {
    let space = |model| alone(model).unwrap().actions;
    let ends = vec![[0.0, 0.25], [-2.0, 2.0]];
    assert_eq!(space("ppo"), ActionSpace::Clipped(ends.clone()));
    for model in ["ppo_squashed", "sac", "td3"] {
        assert_eq!(space(model), ActionSpace::Unscaled(ends.clone()), "{model}");
    }
    assert_eq!(space("dqn"), ActionSpace::Choices);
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

/// With these entries in its `data`.
fn changed(model: &str, entries: serde_json::Value) -> Vec<u8> {
    edited(&fixture(&format!("{model}.zip")), "data", |text| {
        let mut data: serde_json::Map<_, _> = serde_json::from_slice(text).unwrap();
        data.extend(entries.as_object().unwrap().clone());
        *text = serde_json::to_vec(&data).unwrap();
    })
}

/// Saved at step 16 in the midst of training, so that no statistics explain its last observation.
fn unfinished() -> (Vec<u8>, Vec<u8>) {
    let model = changed("td3_normalised", json!({"_last_obs": null}));
    (model, fixture("td3_normalised.vecnormalize.pkl"))
}

#[test]
fn each_checkpoint_of_a_callback_takes_its_own_statistics() {
    let (model, statistics) = unfinished();
    let files: [(_, &[u8]); 4] = [
        ("nav_16_steps.zip", &model),
        ("nav_vecnormalize_8_steps.pkl", &statistics),
        ("nav_vecnormalize_160_steps.pkl", &statistics),
        ("nav_vecnormalize_16_steps.pkl", &statistics),
    ];
    let said = among(&files, "");
    assert!(
        said.starts_with("took") && said.contains(files[3].0),
        "{said}"
    );
    assert_says(
        &among(&files[..3], ""),
        "normalize: ?  # the file of its step",
    );
    let shared = among(&files, "normalize: nav_vecnormalize_8_steps.pkl");
    assert_says(&shared, "holds the statistics of step 8");
}

#[test]
fn the_zoos_statistics_are_applied_or_asked_about() {
    let (model, statistics) = unfinished();
    let config = b"!!python/object/apply:collections.OrderedDict
- - - normalize
    - true
  - - policy
    - MlpPolicy
";
    let files: [(_, &[u8]); 3] = [
        ("best_model.zip", &model),
        ("Nav-v1/vecnormalize.pkl", &statistics),
        ("Nav-v1/config.yml", config),
    ];
    let said = among(&files, "");
    assert!(
        said.starts_with("took") && said.contains(files[1].0),
        "{said}"
    );
    assert_says(
        &among(&files[..2], ""),
        "normalize: ?  # Nav-v1/vecnormalize.pkl",
    );
    assert_says(
        &among(&[files[0], files[2]], ""),
        "trained under VecNormalize",
    );
}

#[test]
fn statistics_are_found_by_content_and_in_the_folder_above() {
    let (model, statistics) = unfinished();
    for (checkpoint, file) in [
        ("model.zip", "wrapper.pkl"),
        ("best/model.zip", "vec_normalize.pkl"),
    ] {
        let said = among(&[(checkpoint, &model), (file, &statistics)], "");
        assert!(
            said.contains("normalize: ?") && said.contains(file),
            "{said}"
        );
    }
}

#[test]
fn an_absolute_path_may_lead_into_the_checkpoints_folder() {
    let (model, statistics) = unfinished();
    let named = |checkpoint, file: &str| {
        let keys = format!("normalize: FOLDER/{file}");
        among(&[(checkpoint, &model), (file, &statistics)], &keys)
    };
    assert!(named("model.zip", "below/stats.pkl").starts_with("took"));
    assert_says(&named("best/model.zip", "stats.pkl"), "outside");
    assert_says(&named("best/model.zip", "best/../stats.pkl"), "outside");
}

#[test]
fn an_option_of_the_policy_that_is_not_known_is_refused() {
    let with = |options| outcome(load(&changed("ppo", json!({"policy_kwargs": options})), ""));
    assert!(with(json!({"ortho_init": false})).starts_with("took"));
    assert_says(
        &with(json!({"residual": true})),
        "policy_kwargs: `residual`",
    );
    assert_says(&with(json!({"squash_output": "yes"})), "`squash_output`");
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
    let mut archive = crate::archive::Archive::open(&model).unwrap();
    let data = super::DataMember::parse(&archive.read("data").unwrap()).unwrap();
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
