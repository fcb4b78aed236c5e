use std::fs;

use safecount::{ErrorKind, Policy, Properties};
use sha2::{Digest, Sha256};

use crate::{assert_refused, identity, tiny};

const RULES: &str = "properties:\n- {name: a, when: {inputs: [0, 1]}, never: [0]}\n";

#[test]
fn a_checkpoint_is_found_beside_its_description() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let stored = tiny::gzip(&tiny::identity(2));
    fs::create_dir(path("runs")).unwrap();
    fs::write(path("runs/actor_0.5.onnx.gz"), &stored).unwrap();
    fs::write(
        path("about"),
        "\u{feff}checkpoint: runs/actor_0.5.onnx.gz\r\n",
    )
    .unwrap();
    let policy = Policy::load(path("about")).unwrap();
    assert_eq!(policy.name(), "actor_0.5");
    let hash = Sha256::digest(&stored);
    let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
    assert_eq!(policy.sha256(), hash);
    assert_eq!(policy.eval(&[1.0, -2.0]).unwrap(), [1.0, -2.0]);

    fs::write(path("other.onnx"), tiny::identity(3)).unwrap();
    let other = Policy::load_described(path("other.onnx"), path("about")).unwrap();
    assert_eq!(other.name(), "other");
}

#[test]
fn a_policy_from_bytes_never_follows_a_checkpoint_key() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("wide.onnx");
    fs::write(&path, tiny::identity(3)).unwrap();
    let description = format!("checkpoint: {}", path.display());
    let policy = identity(2, Some(&description)).unwrap();
    assert!(policy.eval(&[0.0; 2]).is_ok());
    let as_checkpoint = Policy::from_bytes("robot", description.as_bytes(), None);
    assert_refused(
        as_checkpoint,
        "robot: this is a description, not a checkpoint",
    );
}

#[test]
fn files_that_are_not_what_they_should_be_say_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| {
        fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name)
    };
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    let packed = tiny::gzip(RULES.as_bytes());
    for (path, words) in [
        (write("empty", b""), "empty: the file is empty"),
        (write("pointer", pointer), "git lfs pull"),
        (
            write("cut.gz", &packed[..packed.len() - 4]),
            "cannot decompress",
        ),
        (
            write("wide.yaml", b"\xff\xfe\0\0a\0\0\0"),
            "save it as UTF-8",
        ),
        (
            write("latin.yaml", b"# 90\xb0"),
            "line 1: this is not UTF-8",
        ),
        (folder.path().into(), "a folder"),
        (folder.path().join("absent"), "absent: no such file"),
    ] {
        assert_refused(Policy::load(&path), words);
        assert_refused(Properties::load(&path), words);
    }
    let absent = Policy::load(folder.path().join("absent"));
    assert_eq!(absent.unwrap_err().kind(), ErrorKind::Io);

    let description = write("robot.yaml", b"actions: {discrete: [a, b]}");
    assert_refused(Policy::load(&description), "names no checkpoint");
    assert_refused(Properties::load(&description), "is a policy description");
    assert_refused(Policy::load(write("rules", &packed)), "holds properties");
    let circular = write("loop.yaml", b"checkpoint: loop.yaml");
    assert_refused(Policy::load(circular), "not a checkpoint");
    let dangling = write("dangling.yaml", b"checkpoint: gone.onnx");
    assert_refused(Policy::load(dangling), "dangling.yaml: checkpoint: ");
}

#[test]
fn a_small_archive_cannot_unpack_without_end() {
    let bomb = tiny::gzip(&vec![0; 1 << 20]).repeat(257);
    assert_refused(Policy::from_bytes("bomb", &bomb, None), "more than 256 MiB");
}

#[test]
fn a_vnnlib_property_is_named_after_its_file() {
    let text = "\u{feff}(declare-const X_0 Real)\r\n(declare-const Y_0 Real)\r\n(assert (= X_0 0))";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("eps_0.03.VNNLIB.gz");
    fs::write(&path, tiny::gzip(text.as_bytes())).unwrap();
    let name = |properties: Properties| properties.iter().next().unwrap().name().to_owned();
    assert_eq!(name(Properties::load(path).unwrap()), "eps_0.03");
    assert_eq!(
        name(Properties::parse("site.front", text).unwrap()),
        "site.front"
    );
}
