//! Ranks the policies of earlier runs together, from their JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use safecount_core::error::{Error, Result};
use safecount_core::source::file;
use serde::Deserialize;

use super::spool::Spool;
use super::{Baseline, Entry, Failure, Identity, Part, RankOptions, Ranking, Rate, Run};
use crate::{Arithmetic, Report, SCHEMA, Verdict, figures};

/// Less confidence than this is no result.
const LEAST_CONFIDENCE: f64 = 0.5;

/// Allows for the rounding of a sum of risks. The rounds that no run reaches leave far more unspent.
const ROUNDING: f64 = 1e-6;

#[derive(Deserialize)]
struct Schema {
    schema: u32,
}

#[derive(Deserialize)]
struct Lists {
    ranking: Vec<Line>,
    failed: Vec<Failure>,
}

#[derive(Deserialize)]
struct Line {
    policy: Identity,
    baseline: bool,
    gated: bool,
    results: Vec<Report>,
}

#[derive(Default)]
struct Merger {
    entries: Vec<Entry>,
    /// Of each entry, by its path and its fingerprint.
    positions: HashMap<(String, String), usize>,
    failed: Vec<Failure>,
    spool: Spool,
    arithmetic: Option<Arithmetic>,
    /// The shards that were given, for each fleet and number of shards.
    shards: BTreeMap<(String, u32), BTreeSet<u32>>,
}

/// Ranks the policies of earlier rankings together, from their files of JSON. It counts nothing.
///
/// Of `options`, only the order, `counting.max_rate` and those about the baseline apply. It is an
/// error if the rankings answer different questions, or if a shard is missing.
pub fn merge(files: &[impl AsRef<Path>], options: &RankOptions) -> Result<Ranking> {
    options.check()?;
    let (mut merger, mut merged) = (Merger::default(), None::<Run>);
    for path in files.iter().map(AsRef::as_ref) {
        let added = read(path).and_then(|(run, lists)| {
            merger.add(&run, lists, options)?;
            join(&mut merged, run, options)
        });
        added.map_err(|error| error.in_file(path.display()))?;
    }
    merger.check_shards()?;
    let mut ranking = Ranking {
        run: merged.ok_or_else(|| Error::invalid("no run was given"))?,
        entries: merger.entries,
        failed: merger.failed,
        spool: merger.spool,
        task: None,
    };
    ranking.sort_and_label();
    choose_baseline(&mut ranking, options)?;
    settle_confidence(&mut ranking.run)?;
    Ok(ranking)
}

fn read(path: &Path) -> Result<(Run, Lists)> {
    let text = file::read_text(path).map_err(Error::io)?;
    let foreign = |error| Error::invalid(format!("this is not what `rank --json` prints: {error}"));
    let Schema { schema } = serde_json::from_str(&text).map_err(foreign)?;
    if schema != SCHEMA {
        return Err(Error::invalid(format!(
            "its schema is {schema}, and this program reads {SCHEMA}"
        )));
    }
    let lists = serde_json::from_str(&text).map_err(foreign)?;
    let run: Run = serde_json::from_str(&text).map_err(foreign)?;
    let is_share = |value: f64| (0.0..=1.0).contains(&value);
    let margin = run.baseline.as_ref().map_or(0.0, |it| it.margin);
    let is_weighted = !run.properties.is_empty() && run.properties.iter().all(|it| it.weight > 0.0);
    if ![run.confidence, run.risk, margin].into_iter().all(is_share) || !is_weighted {
        return Err(Error::invalid(
            "its confidence, risk, margin or weights are out of range",
        ));
    }
    if !run.interrupted.is_empty() {
        return Err(Error::invalid(
            "this run was interrupted; repeat it, and it resumes from the store",
        ));
    }
    Ok((run, lists))
}

/// Adds a run's own figures to those of the earlier ones, if they answer the same question.
fn join(merged: &mut Option<Run>, mut run: Run, options: &RankOptions) -> Result<()> {
    run.order = options.order.unwrap_or(run.order);
    run.shard = None;
    let Some(merged) = merged else {
        *merged = Some(run);
        return Ok(());
    };
    let is_hashed = run.properties.iter().all(|it| it.sha256.is_some());
    let recording = |run: &Run| run.scans.as_ref().map(|it| it.fingerprint.clone());
    let mismatch = if run.version != merged.version {
        "it is from another version of safecount than the first run"
    } else if !is_hashed {
        "its properties came from a pipe, so they cannot be compared with the first run's"
    } else if run.properties != merged.properties {
        "its property files, or their order, are not those of the first run"
    } else if run.scans.is_some() != merged.scans.is_some() {
        "of this run and the first, only one is over recorded scans"
    } else if recording(&run) != recording(merged) {
        "its recording, topics or monitor settings are not those of the first run"
    } else if run.order != merged.order {
        "it is ordered by another score than the first run; choose one with --by"
    } else if run.baseline != merged.baseline && options.baseline.is_none() {
        "its baseline, --compare or --margin is not the first run's; choose with --baseline"
    } else {
        merged.confidence = merged.confidence.min(run.confidence);
        merged.risk += run.risk;
        merged.counts.made = merged.counts.made.saturating_add(run.counts.made);
        merged.counts.reused = merged.counts.reused.saturating_add(run.counts.reused);
        return Ok(());
    };
    Err(Error::mismatch(mismatch))
}

impl Merger {
    fn add(&mut self, run: &Run, lists: Lists, options: &RankOptions) -> Result<()> {
        if let Some(Part { shard, fleet }) = &run.shard {
            let numbers = self.shards.entry((fleet.clone(), shard.of)).or_default();
            if !numbers.insert(shard.number) {
                return Err(Error::mismatch(format!("shard {shard} was given already")));
            }
        }
        self.failed.extend(lists.failed);
        for line in lists.ranking {
            check(&line, run).map_err(|cause| Error::invalid(cause).at(&line.policy.path))?;
            self.add_line(line, options.counting.max_rate)?;
        }
        Ok(())
    }

    /// A policy that was in an earlier run too keeps those bounds, and must meet the limits of both.
    fn add_line(&mut self, line: Line, max_rate: Option<f64>) -> Result<()> {
        let identity = (line.policy.path.clone(), line.policy.fingerprint.clone());
        let position = *self.positions.entry(identity).or_insert(self.entries.len());
        if position == self.entries.len() {
            self.entries.push(Entry {
                policy: line.policy,
                source: None,
                reports: Vec::with_capacity(line.results.len()),
                examples: Vec::with_capacity(line.results.len()),
                is_baseline: false,
                is_gated: false,
            });
        }
        let entry = &mut self.entries[position];
        entry.is_baseline |= line.baseline;
        entry.is_gated |= line.gated;
        for (property, report) in line.results.into_iter().enumerate() {
            if *self.arithmetic.get_or_insert(report.arithmetic) != report.arithmetic {
                return Err(Error::mismatch(
                    "it is for another --arithmetic than the first run",
                ));
            }
            let stated = report.limit.map(|limit| limit.max_rate);
            if property == entry.reports.len() {
                entry.push(report, &self.spool)?;
            }
            let known = &mut entry.reports[property];
            let limits = [stated, known.limit.map(|limit| limit.max_rate), max_rate];
            known.apply_limit(limits.into_iter().flatten().reduce(f64::min));
        }
        Ok(())
    }

    fn check_shards(&self) -> Result<()> {
        for ((_, of), given) in &self.shards {
            if let Some(number) = (1..=*of).find(|number| !given.contains(number)) {
                let cause = "is missing, or was run on other policies than the rest";
                return Err(Error::mismatch(format!("shard {number}/{of} {cause}")));
            }
        }
        Ok(())
    }
}

fn check(line: &Line, run: &Run) -> std::result::Result<(), &'static str> {
    let names = line.results.iter().map(|report| &report.property);
    if !names.eq(run.properties.iter().map(|property| &property.name)) {
        return Err("its results are not those of the run's properties");
    }
    if (line.results.iter()).any(|it| it.scans.is_some() != run.scans.is_some()) {
        return Err("of it and its run, only one is over recorded scans");
    }
    let is_sound = |report: &Report| {
        let Rate {
            estimate,
            bounds,
            certified,
            verdict,
            ..
        } = report.into();
        let limit = report.limit.map_or(0.0, |limit| limit.max_rate);
        [
            0.0,
            certified.lower,
            bounds.lower,
            estimate,
            bounds.upper,
            certified.upper,
            1.0,
        ]
        .is_sorted()
            && (0.0..=1.0).contains(&limit)
            && (verdict != Verdict::Safe || certified.lower == 0.0)
    };
    match line.results.iter().all(is_sound) {
        true => Ok(()),
        false => Err("its bounds contradict each other"),
    }
}

/// `--baseline` names one of the merged policies. Without it, the runs' own baseline stands.
fn choose_baseline(ranking: &mut Ranking, options: &RankOptions) -> Result<()> {
    let Some(wanted) = &options.baseline else {
        // The runs may have had it under different paths.
        let extra = ranking
            .entries
            .iter_mut()
            .filter(|it| it.is_baseline)
            .skip(1);
        extra.for_each(|entry| entry.is_baseline = false);
        return Ok(());
    };
    let is_wanted = |it: &Identity| {
        [&it.path, &it.label]
            .map(Path::new)
            .contains(&wanted.as_path())
    };
    for entry in &mut ranking.entries {
        entry.is_baseline = is_wanted(&entry.policy);
    }
    let mut chosen = ranking.entries.iter().filter(|entry| entry.is_baseline);
    let (Some(entry), None) = (chosen.next(), chosen.next()) else {
        let cause = "this is not the path or the label of exactly one policy in the runs";
        return Err(Error::mismatch(format!(
            "--baseline: {}: {cause}",
            wanted.display()
        )));
    };
    ranking.run.baseline = Some(Baseline {
        fingerprint: entry.policy.fingerprint.clone(),
        compare: options.compare,
        margin: options.margin,
    });
    Ok(())
}

/// Shards have split their risk beforehand. That of separate runs adds up.
fn settle_confidence(run: &mut Run) -> Result<()> {
    if run.risk <= (1.0 - run.confidence) * (1.0 + ROUNDING) {
        return Ok(());
    }
    let advice = "split the work with --shard, or give each run a higher --confidence";
    run.confidence = (1.0 - run.risk).next_down();
    if run.confidence < LEAST_CONFIDENCE {
        let cause = "the statistical bounds of so many runs cannot be trusted together";
        return Err(Error::mismatch(format!("{cause}; {advice}")));
    }
    let confidence = figures::rounded(run.confidence, 6);
    log::warn!("together, the statistical bounds have a confidence of only {confidence}; {advice}");
    Ok(())
}
