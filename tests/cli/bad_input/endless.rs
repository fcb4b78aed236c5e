//! Bombs, and what is no file at all.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use super::{SLOTS, Slot, dir};
use crate::{TestDir, tiny};

const REPLAY: &str = "replay {} robot.yaml rules.yaml";

pub fn gzip_bomb() -> Vec<u8> {
    tiny::gzip(&vec![0; 1 << 20]).repeat(4096)
}

/// `start` and 16 GiB of zeros.
fn zstd_bomb(start: &[u8]) -> Vec<u8> {
    let pack = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    [pack(start), pack(&vec![0; 16 << 20]).repeat(1024)].concat()
}

fn make_pipe(dir: &TestDir, name: &str) {
    let made = Command::new("mkfifo").arg(dir.0.path().join(name)).status();
    assert!(made.unwrap().success());
}

#[test]
fn folders_and_huge_files() {
    let dir = dir();
    fs::create_dir(dir.0.path().join("place")).unwrap();
    let huge = File::create(dir.0.path().join("huge")).unwrap();
    huge.set_len(3 << 30).unwrap();
    for Slot { line, .. } in SLOTS {
        let ran = |name| dir.confined(&line.replace("{}", name));
        ran("place").assert_names("place", "folder");
        ran("huge").assert_names("huge", "more than 256 MiB|neither an MCAP");
    }
}

/// All slots read through one function, which the test above shows, and each of these takes a while.
#[test]
fn endless_files() {
    let dir = dir();
    for line in ["inspect {}", "count robot.yaml {}", REPLAY] {
        let words = "more than 256 MiB|neither an MCAP";
        (dir.confined(&line.replace("{}", "/dev/zero"))).assert_names("/dev/zero", words);
        dir.assert_file_refused(line, "bomb.gz", gzip_bomb(), words);
    }
}

#[test]
fn bombs_in_bags() {
    let dir = dir();
    let magic = &dir.content("bag.mcap")[..8];
    dir.assert_file_refused(
        REPLAY,
        "bomb.zstd",
        zstd_bomb(magic),
        "zeros stand in the place",
    );
    let database = zstd_bomb(b"SQLite format 3\0");
    // Few enough frames that the limit is that of any file.
    let words = "unpacks to more than 256 MiB";
    dir.assert_file_refused(REPLAY, "bomb.zstd", &database[..100_000], words);
    for compression in ["zstd", "lz4"] {
        let name = [
            &(compression.len() as u32).to_le_bytes(),
            compression.as_bytes(),
        ]
        .concat();
        // Two times, the unpacked size, a checksum, the compression and the packed size.
        let sizes = [0, 0, 1 << 40].map(u64::to_le_bytes).concat();
        let inner = [&[5][..], &(1_u64 << 39).to_le_bytes(), &[0; 100]].concat();
        let packed = match compression {
            "zstd" => zstd::encode_all(&inner[..], 1).unwrap(),
            // A frame's header, and one block that is stored as it is.
            _ => [
                b"\x04\x22\x4d\x18\x60\x40\x82\x6d\0\0\x80",
                &inner[..],
                &[0; 4],
            ]
            .concat(),
        };
        let length = |bytes: &[u8]| (bytes.len() as u64).to_le_bytes();
        let chunk = [&sizes[..], &[0; 4], &name, &length(&packed), &packed].concat();
        let bag = [magic, &[6], &length(&chunk), &chunk].concat();
        dir.assert_file_refused(REPLAY, "bomb.mcap", bag, "a record holds more than 256 MiB");
    }
}

#[test]
fn a_pipe_with_a_writer_is_read_to_its_end() {
    let dir = dir();
    make_pipe(&dir, "pipe");
    let path = dir.0.path().join("pipe");
    let padded = [
        dir.content("rules.yaml"),
        "\n#".repeat(200_000).into_bytes(),
    ]
    .concat();
    // Opening waits for the reader.
    let writer = std::thread::spawn(move || {
        let mut pipe = File::options().write(true).open(path)?;
        pipe.write_all(&padded)?;
        pipe.write_all(b"\n  - {name: last, never: [left]}")
    });
    let document = dir
        .confined("inspect robot.yaml pipe --json")
        .exits(0)
        .json();
    writer.join().unwrap().unwrap();
    assert_eq!(document["properties"][2]["property"], "last");
}
