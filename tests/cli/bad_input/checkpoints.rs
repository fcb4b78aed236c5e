//! Each trainer's files.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::PathBuf;

use flate2::read::GzDecoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{POINTER, source};
use crate::{TestDir, tiny};

const DEEP: usize = 100_000;
const INSPECT: &str = "inspect {}";

/// Every checkpoint that has recorded outputs, and so loads when it is whole.
fn fixtures() -> Vec<PathBuf> {
    let folders = source("tests/fixtures").read_dir().unwrap();
    let entries = folders.flat_map(|folder| folder.unwrap().path().read_dir().unwrap());
    let paths = entries.map(|entry| entry.unwrap().path().display().to_string());
    let checkpoints = paths.filter_map(|path| Some(path.strip_suffix(".io.json")?.into()));
    checkpoints.collect()
}

/// Without any gzip.
fn fixture(name: &str) -> Vec<u8> {
    let (stored, mut bytes) = (
        fs::read(source("tests/fixtures").join(name)).unwrap(),
        Vec::new(),
    );
    match GzDecoder::new(&stored[..]).read_to_end(&mut bytes) {
        Ok(_) => bytes,
        Err(_) => stored,
    }
}

fn zip<'a>(members: impl IntoIterator<Item = (String, &'a [u8])>) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in members {
        writer.start_file(name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A fixture, with other content in the member whose name ends in `end`.
fn with_member(name: &str, end: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = ZipArchive::new(Cursor::new(fixture(name))).unwrap();
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let (mut member, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        member.read_to_end(&mut bytes).unwrap();
        members.push((member.name().unwrap().to_string(), bytes));
    }
    let pick = |name: &String, own| if name.ends_with(end) { content } else { own };
    zip(members
        .iter()
        .map(|(name, bytes)| (name.clone(), pick(name, &bytes[..]))))
}

#[test]
fn every_fixture_cut_in_half() {
    let (dir, files) = (TestDir::new(), fixtures());
    assert!(files.len() > 60);
    for (index, path) in files.iter().filter(|path| path.is_file()).enumerate() {
        let (whole, name) = (fixture(path.to_str().unwrap()), path.file_name().unwrap());
        let cut = &whole[..whole.len() / 2];
        let cut = if index % 2 == 0 {
            cut.into()
        } else {
            tiny::gzip(cut)
        };
        dir.assert_file_refused(INSPECT, name.to_str().unwrap(), cut, "truncated");
    }
    let nnet = "1,1,1,1,\n1,1,\n0,\n0,\n1,\n0,0,\n1,1,\n2.5,\n-1.25,\n";
    dir.write("whole.nnet", nnet);
    dir.confined("inspect whole.nnet").exits(0);
    dir.assert_file_refused(INSPECT, "cut.nnet", &nnet[..20], "ends before");
    dir.assert_file_refused(INSPECT, "cut.nnet", &nnet[..nnet.len() - 3], "cut short");
}

#[test]
fn the_files_that_belong_to_a_checkpoint() {
    let dir = TestDir::new();
    let saved = [
        "saved_model.pb",
        "keras_metadata.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001",
    ];
    let onnx = [
        "torch_dynamo.onnx",
        "torch_dynamo.onnx.data",
        "torch_dynamo.onnx.policy.yaml",
    ];
    fs::create_dir(dir.0.path().join("variables")).unwrap();
    dir.write(
        "sb3.yaml",
        "checkpoint: ppo_dict.zip\nnetwork: {normalize: ppo_dict.vecnormalize.pkl}",
    );
    dir.write("saved.yaml", "checkpoint: .\nnetwork: {head: dueling}");
    let described = "inspect torch_dynamo.onnx --describe torch_dynamo.onnx.policy.yaml";
    for (folder, files, line, damaged) in [
        (
            "keras/keras2_dueling.saved",
            &saved[..],
            "inspect saved.yaml",
            0..4,
        ),
        ("onnx", &onnx, described, 1..2),
        (
            "sb3",
            &["ppo_dict.zip", "ppo_dict.vecnormalize.pkl"],
            "inspect sb3.yaml",
            1..2,
        ),
    ] {
        let whole = |name: &str| fixture(&format!("{folder}/{name}"));
        files.iter().for_each(|name| dir.write(name, whole(name)));
        dir.confined(line).exits(0);
        for name in &files[damaged] {
            let bytes = whole(name);
            let shown = match name.split_once('/') {
                Some((folder, _)) => folder,
                None if name.ends_with(".pb") => "saved.yaml",
                None => name,
            };
            for (content, words) in [
                (&b""[..], ""),
                (&bytes[..bytes.len() / 3], ""),
                (POINTER.as_bytes(), "git lfs pull"),
            ] {
                dir.write(name, content);
                dir.confined(line).assert_names(shown, words);
            }
            dir.write(name, bytes);
        }
    }
}

#[test]
fn deep_nesting_in_each_format() {
    let dir = TestDir::new();
    let json = "[".repeat(DEEP) + &"]".repeat(DEEP);
    let pickle = [&b"\x80\x02"[..], &[b']'; DEEP], &[b'a'; DEEP - 1], b"."].concat();
    // Each byte opens a group in field 15, which neither schema reads.
    let groups = [0x7b; DEEP];
    let header = format!("{{\"weight\": {json}}}");
    let safetensors = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    let mut hdf5 = fixture("keras/keras2_curves.h5.gz");
    let config = hdf5.windows(13).position(|it| it == b"{\"class_name\"");
    hdf5[config.unwrap()..][..300].fill(b'[');
    let script = format!("class A(Module):\n  def forward(self, x):\n    return {json}\n");
    for (name, content, words) in [
        (
            "deep.onnx",
            [&tiny::identity(1), &groups[..]].concat(),
            "recursion limit",
        ),
        (
            "deep.pb",
            [
                &fixture("keras/tf23_chain.saved/saved_model.pb"),
                &groups[..],
            ]
            .concat(),
            "recursion limit",
        ),
        ("deep.safetensors", safetensors, "damaged safetensors"),
        ("deep.h5", hdf5, "recursion limit"),
        (
            "deep.keras",
            with_member(
                "keras/keras3_curves.keras.gz",
                "config.json",
                json.as_bytes(),
            ),
            "recursion limit",
        ),
        (
            "deep.zip",
            with_member("sb3/ppo.zip", "data", json.as_bytes()),
            "`data`",
        ),
        (
            "deep.pt",
            with_member("torch/sequential.pt", "data.pkl", &pickle),
            "",
        ),
        (
            "script.pt",
            with_member("torch/actor_scripted.pt", ".py", script.as_bytes()),
            "",
        ),
        ("deep.pkl", pickle, ""),
    ] {
        dir.assert_file_refused(INSPECT, name, content, words);
    }
}

#[test]
fn archives_past_a_limit() {
    let dir = TestDir::new();
    let listed_as = |size: u32| {
        let mut bytes = zip([("config.json".into(), &b"{}"[..])]);
        let entry = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
        bytes[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
        bytes
    };
    let words = "member `config.json`: the archive expands to more than 512 MiB";
    dir.assert_file_refused(INSPECT, "bomb.keras", listed_as(4_000_000_000), words);
    dir.assert_file_refused(INSPECT, "liar.keras", listed_as(1), "damaged");
    let many = zip((0..=1 << 16).map(|index| (format!("{index}"), &b""[..])));
    dir.assert_file_refused(INSPECT, "many.zip", many, "more than 65536 members");
    let long = with_member(
        "keras/keras3_curves.keras.gz",
        "config.json",
        &vec![b' '; (16 << 20) + 1],
    );
    dir.assert_file_refused(INSPECT, "long.keras", long, "more than 16 MiB");
}

#[test]
fn networks_past_a_limit() {
    let dir = TestDir::new();
    let deep = |layers| tiny::network(&vec![vec![vec![1.0]]; layers], None);
    dir.write("deep.onnx", deep(4096));
    dir.confined("inspect deep.onnx").exits(0);
    dir.assert_file_refused(INSPECT, "deep.onnx", deep(4097), "more than 4096 layers");
    let wide = tiny::network(&[vec![vec![1.0; (1 << 20) + 1]]], None);
    dir.assert_file_refused(INSPECT, "wide.onnx", wide, "more than 1048576 inputs");
}
