//! Reads ROS 2 parameter files and `-p` rules as rclcpp does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use safecount_core::error::{Error, Result};
use safecount_core::source::{file, yaml};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Value;

/// ROS reads every YAML document of a file. Here, more than this many are an error.
const MOST_DOCUMENTS: usize = 64;

/// The parameters that files and rules give to any node.
///
/// Sections with the same key are one section, in the place of the first. Of those that match a
/// node, the last wins, however specific an earlier one is.
#[derive(Debug, Default)]
pub struct Overrides(Vec<Section>);

#[derive(Debug)]
struct Section {
    key: String,
    parameters: BTreeMap<String, Override>,
}

/// One parameter's value.
#[derive(Debug)]
pub struct Override {
    /// The file that gives it, or `-p`.
    pub source: String,
    value: Option<Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    Value(Value),
    Mapping(#[serde(deserialize_with = "pairs")] Vec<(String, Entry)>),
    Other(IgnoredAny),
}

impl Override {
    /// An error if it is of a type that no parameter here has.
    pub fn value(&self) -> std::result::Result<&Value, &'static str> {
        (self.value.as_ref()).ok_or("expected a number, a word or a list of strings")
    }
}

impl Overrides {
    /// Adds a parameter file.
    pub fn read_file(&mut self, path: &Path) -> Result<()> {
        let source = path.display().to_string();
        let text = file::read_text(path).map_err(|error| Error::io(error).in_file(&source))?;
        let mut lines = 0;
        for document in text.splitn(MOST_DOCUMENTS, "\n---") {
            // The blank lines keep the places of errors right.
            let entry = yaml::parse::<Option<Entry>>(&("\n".repeat(lines) + document));
            let read = entry.and_then(|it| it.map_or(Ok(()), |it| self.walk("", it, &source)));
            read.map_err(|error| error.in_file(&source))?;
            lines += document.matches('\n').count() + 1;
        }
        Ok(())
    }

    /// Adds what follows `-p`: `NAME:=VALUE` or `NODE:NAME:=VALUE`.
    pub fn read_rule(&mut self, rule: &str) {
        let (name, text) = rule.split_once(":=").unwrap_or((rule, ""));
        let (key, name) = name.split_once(':').unwrap_or(("/**", name));
        let entry = Entry::Value(Value::from_text(text));
        self.section(key).insert(name.into(), entry, "-p");
    }

    /// A node's key may stand below those of its namespaces.
    fn walk(&mut self, key: &str, entry: Entry, source: &str) -> Result<()> {
        let misplaced = || {
            let error = Error::invalid("expected a node's name, `ros__parameters` and a mapping");
            if key.is_empty() { error } else { error.at(key) }
        };
        let Entry::Mapping(pairs) = entry else {
            return Err(misplaced());
        };
        for (name, below) in pairs {
            match (name.as_str(), below) {
                ("ros__parameters", Entry::Mapping(parameters)) if !key.is_empty() => {
                    let section = self.section(key);
                    (parameters.into_iter()).for_each(|it| section.insert(it.0, it.1, source));
                }
                ("ros__parameters", _) => return Err(misplaced()),
                (_, below) => {
                    let joint = if key.is_empty() || key.ends_with('/') {
                        ""
                    } else {
                        "/"
                    };
                    self.walk(&format!("{key}{joint}{name}"), below, source)?;
                }
            }
        }
        Ok(())
    }

    fn section(&mut self, key: &str) -> &mut Section {
        let place = self.0.iter().position(|section| section.key == key);
        let place = place.unwrap_or_else(|| {
            let (key, parameters) = (key.into(), BTreeMap::new());
            self.0.push(Section { key, parameters });
            self.0.len() - 1
        });
        &mut self.0[place]
    }

    /// The positions of the sections for the node with this full name.
    ///
    /// rclcpp takes a bare name for a node without a namespace. So that a lidar's mounting is not
    /// lost that way, here it serves in any namespace unless another section names the node.
    fn matching(&self, node: &str) -> BTreeSet<usize> {
        let name = last(node);
        let places = |test: &dyn Fn(&str) -> bool| -> BTreeSet<usize> {
            (0..self.0.len())
                .filter(|&it| test(&self.0[it].key))
                .collect()
        };
        let mut matching = places(&|key| matches(key, node));
        if matching.iter().all(|&it| last(&self.0[it].key) != name) {
            matching.append(&mut places(&|key| key == name));
        }
        matching
    }

    /// What the node with this full name is given. `None` if no section is for it.
    pub fn of(&self, node: &str) -> Option<BTreeMap<&str, &Override>> {
        let matching = Some(self.matching(node)).filter(|it| !it.is_empty())?;
        let given = matching.into_iter().flat_map(|it| &self.0[it].parameters);
        Some(given.map(|(name, it)| (name.as_str(), it)).collect())
    }

    /// The keys of the sections that are not for this node, yet hold a parameter that `is_used`.
    pub fn passed_over(&self, node: &str, is_used: &dyn Fn(&str) -> bool) -> Vec<&str> {
        let (matching, sections) = (self.matching(node), self.0.iter().enumerate());
        let others = sections.filter(|it| !matching.contains(&it.0) && it.1.holds(is_used));
        others.map(|it| it.1.key.as_str()).collect()
    }

    /// The full names that a node called `name` may have, going by the sections that name it or
    /// that may give it a parameter that `is_used`. `*` stands for any namespace. A name is left out
    /// if another gets all of its sections.
    pub fn nodes(&self, name: &str, is_used: &dyn Fn(&str) -> bool) -> Vec<String> {
        let mut found: Vec<(String, BTreeSet<usize>)> = Vec::new();
        for section in &self.0 {
            let own = last(&section.key);
            if own != name && !(matches!(own, "*" | "**") && section.holds(is_used)) {
                continue;
            }
            let namespaces = parts(section.key.strip_suffix(own).unwrap_or_default());
            let path = namespaces.filter(|it| *it != "**").chain([name]);
            let node: String = path.flat_map(|part| ["/", part]).collect();
            let matching = self.matching(&node);
            if !found.iter().any(|known| known.1.is_superset(&matching)) {
                found.retain(|known| !known.1.is_subset(&matching));
                found.push((node, matching));
            }
        }
        found.into_iter().map(|it| it.0).collect()
    }
}

impl Section {
    /// The names of nested parameters are joined by dots.
    fn insert(&mut self, name: String, entry: Entry, source: &str) {
        let value = match entry {
            Entry::Mapping(pairs) => {
                let each = |(own, below)| self.insert(format!("{name}.{own}"), below, source);
                return pairs.into_iter().for_each(each);
            }
            Entry::Value(value) => Some(value.with_flags()),
            Entry::Other(_) => None,
        };
        let source = source.into();
        self.parameters.insert(name, Override { source, value });
    }

    fn holds(&self, is_used: &dyn Fn(&str) -> bool) -> bool {
        self.parameters.keys().any(|name| is_used(name))
    }
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('/').filter(|part| !part.is_empty())
}

fn last(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// In a key, `*` stands for one part of a node's full name, and `**` for any number of them.
fn matches(key: &str, node: &str) -> bool {
    let node: Vec<_> = parts(node).collect();
    // How many of the node's parts the key's so far can stand for, in rising order.
    let mut counts = vec![0];
    for part in parts(key) {
        let fits = |count: &usize| {
            node.get(*count)
                .is_some_and(|it| part == "*" || part == *it)
        };
        counts = match (part, counts.first()) {
            ("**", Some(&least)) => (least..=node.len()).collect(),
            _ => counts.into_iter().filter(fits).map(|it| it + 1).collect(),
        };
    }
    counts.contains(&node.len())
}

/// A mapping in the file's order. ROS allows a key to repeat.
fn pairs<'de, D: Deserializer<'de>>(from: D) -> yaml::Parsed<Vec<(String, Entry)>, D::Error> {
    struct Pairs;

    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, Entry)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a mapping")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> yaml::Parsed<Self::Value, A::Error> {
            let mut pairs = Vec::new();
            while let Some((key, entry)) = map.next_entry()? {
                pairs.push(match key {
                    Value::Text(key) => (key, entry),
                    other => (other.to_string(), entry),
                });
            }
            Ok(pairs)
        }
    }

    from.deserialize_map(Pairs)
}
