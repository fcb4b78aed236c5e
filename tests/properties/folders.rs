//! Each folder of `src/` uses only those before it in the table of `docs/setup.md`. Tests may use any.

use std::fs;
use std::path::{Path, PathBuf};

/// These are crates of their own, which the compiler keeps to the library's public items.
const PROGRAMS: [&str; 2] = ["cli", "ros"];

fn order() -> Vec<&'static str> {
    let page = include_str!("../../docs/setup.md");
    let (_, section) = page.split_once("## Where the code is").unwrap();
    let rows = section.lines().skip_while(|line| !line.starts_with("| `"));
    let cells = rows.map_while(|row| row.split('|').nth(1));
    cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect()
}

/// A module's file and those of the modules in it, with their code. Tests are left out.
fn code(module: &Path) -> Vec<(PathBuf, String)> {
    let file = match module.join("mod.rs") {
        file if file.exists() => file,
        _ => module.with_extension("rs"),
    };
    let text = fs::read_to_string(&file).unwrap().replace("\r\n", "\n");
    let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = text.lines().filter(|it| !it.trim_start().starts_with("//"));
    let lines: Vec<&str> = lines.collect();
    let mut files = vec![(file, lines.join("\n"))];
    for (index, line) in lines.iter().enumerate() {
        let name = line.strip_suffix(';').and_then(|it| it.split_once("mod "));
        let is_test = index > 0 && lines[index - 1] == "#[cfg(test)]";
        if let Some((_, name)) = name.filter(|_| !is_test) {
            files.extend(code(&module.join(name)));
        }
    }
    files
}

/// What a file names from the crate's root, `depth` modules above it.
fn uses(code: &str, depth: usize) -> Vec<&str> {
    let climb = "super::".repeat(depth);
    let starts = ["crate::", &climb].map(|root| code.split(root).skip(1).collect::<Vec<_>>());
    let is_end = |it: char| !it.is_alphanumeric() && it != '_';
    let paths = starts.into_iter().flatten();
    paths.filter_map(|path| path.split(is_end).next()).collect()
}

#[test]
fn folders_depend_one_way() {
    let (source, order) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), order());
    let mut faults = Vec::new();
    for entry in fs::read_dir(&source).unwrap() {
        let module = entry.unwrap().path().with_extension("");
        let name = module.file_name().unwrap().to_str().unwrap();
        if name == "lib" || name.starts_with('.') || PROGRAMS.contains(&name) {
            continue;
        }
        let Some(place) = order.iter().position(|&it| it == name) else {
            faults.push(format!("docs/setup.md does not list {name}"));
            continue;
        };
        for (file, code) in code(&module) {
            let file = file.strip_prefix(&source).unwrap();
            let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
            for used in uses(&code, depth) {
                if !order[..=place].contains(&used) {
                    faults.push(format!("{} uses crate::{used}", file.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_to_the_root_is_seen() {
    let code =
        "use crate::count::Run; use super::own; super::super::fleet::rank(); use crate::{a};";
    assert_eq!(uses(code, 2), ["count", "", "fleet"]);
}
