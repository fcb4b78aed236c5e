//! What can go wrong with any file, in each place that takes one.

use super::{POINTER, SLOTS, Slot, VNNLIB, dir, source};
use crate::tiny::gzip;

const DEEP: usize = 100_000;

#[test]
fn empty_files_pointers_and_cut_gzip() {
    let dir = dir();
    for Slot { file, line } in SLOTS {
        let name = format!("bad.{file}");
        dir.assert_file_refused(line, &name, "", "the file is empty");
        dir.assert_file_refused(line, &name, POINTER, "run `git lfs pull`");
        if file != "bag.mcap" {
            let (name, packed) = (name + ".gz", gzip(&dir.content(file)));
            dir.assert_file_refused(line, &name, gzip(b""), "the file is empty");
            dir.assert_file_refused(line, &name, gzip(POINTER.as_bytes()), "run `git lfs pull`");
            dir.assert_file_refused(
                line,
                &name,
                &packed[..packed.len() - 1],
                "cannot decompress",
            );
        }
    }
}

#[test]
fn truncated_files() {
    let dir = dir();
    for Slot { file, line } in SLOTS {
        let (missing, words) = match file {
            "robot.onnx" => (3, "truncated"),
            "robot.yaml" | "rules.yaml" | "params.yaml" => (3, "did not find expected"),
            "rule.vnnlib" => (3, "line 5, column 9: this `(` is never closed"),
            "io.json" | "run.json" => (3, "EOF while parsing"),
            "list.csv" => (5, "line 1: expected three cells"),
            "known.csv" => (3, "line 1: `sa` is not safe"),
            // With a whole message left, a bag is read up to the cut.
            _ => (dir.content(file).len() - 100, "cut short"),
        };
        let whole = dir.content(file);
        let cut = &whole[..whole.len() - missing];
        dir.assert_file_refused(line, &format!("cut.{file}"), cut, words);
    }
    for bag in [
        "sqlite/sqlite.db3",
        "sqlite_zstd/sqlite_zstd.db3.zstd",
        "file.mcap.zstd",
    ] {
        let whole = std::fs::read(source("tests/bags").join(bag)).unwrap();
        let line = "replay {} robot.yaml rules.yaml";
        dir.assert_file_refused(line, "cut.bag", &whole[..200], "cut short");
    }
}

#[test]
fn a_cut_that_leaves_valid_text_is_noticed_where_it_shows() {
    let dir = dir();
    let rule = "properties:\n- name: p\n  never: [ahead]\n  when:\n";
    let words = "line 4: the file ends after `when:`";
    dir.assert_file_refused("count robot.yaml {}", "cut.yaml", rule, words);
    let limit = rule.replace("when", "max_rate");
    dir.assert_file_refused("count robot.yaml {}", "cut.yaml", limit, "max_rate");
    let description = "checkpoint: robot.onnx\nobservation:";
    dir.assert_file_refused("inspect {}", "cut.yaml", description, "describes 0 inputs");
    let (region, _) = VNNLIB.split_once("(assert (>=").unwrap();
    let zeros = format!("{region}; the outp\0\0\0\0");
    dir.assert_file_refused(
        "count robot.onnx {}",
        "cut.vnnlib",
        zeros,
        "line 5: this is not UTF-8",
    );
    dir.write("cut.vnnlib", region);
    let ran = dir.confined("verify robot.onnx cut.vnnlib").exits(1);
    assert!(
        ran.stderr.contains("is the file cut short?"),
        "{}",
        ran.stderr
    );
}

#[test]
fn a_file_of_another_kind() {
    let dir = dir();
    dir.write("page.html", "<!DOCTYPE html>\n<title>Sign in</title>\n");
    let policies = ["robot.onnx", "robot.yaml"];
    let properties = ["rules.yaml", "rule.vnnlib"];
    let mut files: Vec<_> = SLOTS.iter().map(|slot| slot.file).collect();
    files.push("page.html");
    files.sort_unstable();
    files.dedup();
    for Slot { file, line } in SLOTS {
        let own: &[_] = match file {
            _ if line.starts_with("count {}") => &policies,
            _ if properties.contains(&file) => &properties,
            _ => &[file],
        };
        for other in files.iter().filter(|other| !own.contains(other)) {
            let ran = dir.confined(&line.replace("{}", other));
            ran.assert_names(other, "");
            assert_eq!(ran.stdout, "");
        }
    }
    for (line, file, words) in [
        (
            "count rules.yaml robot.yaml",
            "rules.yaml",
            "the policy comes first",
        ),
        (
            "verify rule.vnnlib robot.onnx",
            "rule.vnnlib",
            "the policy comes first",
        ),
        (
            "count robot.onnx robot.yaml",
            "robot.yaml",
            "this is a policy description",
        ),
        (
            "inspect page.html",
            "page.html",
            "text that starts with \"<!DOCTYPE html>",
        ),
        ("inspect bag.mcap", "bag.mcap", "but an MCAP recording"),
    ] {
        dir.confined(line).assert_names(file, words);
    }
}

#[test]
fn deeply_nested_text() {
    let dir = dir();
    let lists = "[".repeat(DEEP) + &"]".repeat(DEEP);
    for Slot { file, line } in SLOTS {
        let (texts, words) = match file {
            "rules.yaml" => {
                let rule = "properties:\n- name: p\n  never:\n    ";
                let parts = [lists.clone(), "{any: ".repeat(DEEP), "- ".repeat(DEEP)];
                (
                    parts.map(|part| format!("{rule}{part}")).into(),
                    "more than 128 deep",
                )
            }
            "robot.yaml" => (vec![format!("observation: {lists}")], "more than 128 deep"),
            "params.yaml" => (vec![lists.clone(), "- ".repeat(DEEP)], "more than 128 deep"),
            "rule.vnnlib" => (
                vec![format!("(assert {}", "(not ".repeat(DEEP))],
                "more than 200 deep",
            ),
            "io.json" => (
                vec![format!("{{\"inputs\": {lists}}}")],
                "invalid type: sequence",
            ),
            "run.json" => {
                let text = format!("{{\"schema\": 1, \"more\": {lists}, \"ranking\": {lists}}}");
                (vec![text], "not what `rank --json` prints")
            }
            "list.csv" | "known.csv" => (vec![lists.clone()], "expected three cells"),
            _ => (vec![lists.clone()], "not a checkpoint|neither an MCAP"),
        };
        for text in texts {
            dir.assert_file_refused(line, &format!("deep.{file}"), text, words);
        }
    }
    let twice = gzip(&gzip(&dir.content("robot.onnx")));
    dir.assert_file_refused(
        "inspect {}",
        "twice.gz",
        twice,
        "a gzip file within a gzip file",
    );
}

#[test]
fn text_past_a_limit_is_refused_with_that_limit() {
    let dir = dir();
    let rules = |count: usize| {
        let each = (0..count).map(|index| format!("- {{name: p{index}, never: 0}}\n"));
        format!("properties:\n{}", each.collect::<String>())
    };
    let outputs = |from: usize| format!("{:?}", Vec::from_iter(from..from + 300));
    let job = format!(
        "input_area: [0]\ncondition_a: {}\ncondition_b: {}",
        outputs(0),
        outputs(300)
    );
    dir.write(
        "wide.onnx",
        crate::tiny::network(&[vec![vec![1.0]; 600]], None),
    );
    for (name, text, words) in [
        (
            "many.yaml",
            rules(10_001),
            "properties: the file has more than 10000 properties",
        ),
        (
            "long.yaml",
            rules(1) + &"#".repeat(16 << 20),
            "more than 16 MiB",
        ),
        (
            "dense.yaml",
            format!("properties: [{}]", "0,".repeat(1 << 20)),
            "more than 1048576 values",
        ),
        (
            "word.vnnlib",
            format!("(assert (> {} 0))", "x".repeat(1 << 20)),
            "is not declared",
        ),
        (
            "words.vnnlib",
            "(echo)".repeat((1 << 21) + 1),
            "more than 4194304 words",
        ),
        ("job.yaml", job, "more than 65536 comparisons"),
    ] {
        dir.assert_file_refused("inspect wide.onnx {}", name, text, words);
    }
    let cells = ",".repeat((16 << 20) + 1);
    dir.assert_file_refused("compete {}", "long.csv", cells, "more than 16 MiB");
}
