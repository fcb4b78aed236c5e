//! What results over a recording say of themselves.

use safecount_core::source::counted;

use super::reader::Survey;
use crate::{Bounds, Report, ScanCounts, Stop, figures};

const CAVEAT: &str =
    "this recording only, since neighbouring scans are no independent evidence about the future";

/// What was seen on the way, for a pair's note.
#[derive(Default)]
pub struct Remarks {
    pub blind: Earliest,
    /// How many applied scans lack a feature, and which.
    pub lacking: u64,
    pub missing: Earliest,
}

/// What was said of the earliest scan, in whichever order they were counted.
#[derive(Default)]
pub struct Earliest(Option<(u64, String)>);

impl Earliest {
    pub fn note(&mut self, position: u64, text: &str) {
        if self.0.as_ref().is_none_or(|it| position < it.0) {
            self.0 = Some((position, text.into()));
        }
    }

    fn text(&self) -> Option<&String> {
        self.0.as_ref().map(|it| &it.1)
    }
}

/// `read` is the estimate and the certified bounds over the part of the recording that was read.
pub fn note(
    report: &Report,
    counts: &ScanCounts,
    read: Option<(f64, Bounds)>,
    remarks: &Remarks,
    survey: &Survey,
) -> String {
    if survey.is_interrupted {
        return "it was interrupted while the recording was first read".into();
    }
    let scans = counted(counts.total as usize, "recorded scan");
    let mut parts = vec![match counts.applied {
        0 => format!("it applied to none of {scans}, so it has no rate"),
        applied => format!("it applied to {applied} of {scans}; the rate describes {CAVEAT}"),
    }];
    let why_blind = remarks.blind.text().or(survey.why_malformed.as_ref());
    let skipped = [
        (counts.stale, "stale", survey.why_stale.as_ref()),
        (counts.blind, "blind", why_blind),
        (counts.damaged, "damaged", None),
        (counts.unreached, "not reached", None),
    ];
    let skipped = skipped.iter().filter(|it| it.0 > 0).map(|it| match it {
        (count, kind, Some(why)) => format!("{count} {kind} ({why})"),
        (count, kind, None) => format!("{count} {kind}"),
    });
    if counts.skipped() > 0 {
        let skipped = Vec::from_iter(skipped).join(", ");
        parts.push(format!("The bounds allow for any rate on {skipped}"));
    }
    if counts.stale == survey.scans {
        parts.push("If the recorder had another clock, add --trust-stamps".into());
    }
    if !counts.complete {
        let rest = read.map_or(String::new(), |(estimate, bounds)| {
            let (estimate, bounds) = (figures::rounded(estimate, 3), figures::bounds(bounds, 4));
            format!("; over the rest the rate is about {estimate}, within {bounds}")
        });
        parts.push(format!(
            "A part of the recording is lost, so nothing is certified of the whole{rest}"
        ));
    }
    if let Some(missing) = remarks.missing.text() {
        let scans = counted(remarks.lacking as usize, "scan");
        parts.push(format!(
            "In {scans}, features took the property's ranges ({missing})"
        ));
    }
    match report.stopped {
        Some(Stop::TimeLimit) if counts.complete => {
            parts.push("The scans' shares of the time limit left the bounds apart".into());
        }
        Some(Stop::Cancelled) => parts.push("The count was interrupted; the bounds hold".into()),
        _ => {}
    }
    parts.join(". ")
}

/// What some results mean, in a few sentences, if they are over a recording.
pub fn summary<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Option<String> {
    let (mut all, mut applied) = (Vec::new(), Vec::<(&str, u64, u64)>::new());
    for report in reports {
        let counts = report.scans?;
        all.push(counts);
        match applied.iter_mut().find(|it| it.0 == report.property) {
            Some((_, least, most)) => {
                (*least, *most) = (counts.applied.min(*least), counts.applied.max(*most));
            }
            None => applied.push((&report.property, counts.applied, counts.applied)),
        }
    }
    let total = all.iter().map(|it| it.total).max()?;
    let applied = applied.iter().map(|&(name, least, most)| match most {
        0 => format!("{name} to none, so it has no rate"),
        _ if least == most => format!("{name} to {most}"),
        _ => format!("{name} to between {least} and {most}"),
    });
    let mut text = format!(
        "Rates are means over the recorded scans to which a property applied, of {total}: {}. \
         They describe {CAVEAT}.",
        Vec::from_iter(applied).join("; ")
    );
    let most = |of: fn(&ScanCounts) -> u64| all.iter().map(of).max().unwrap_or(0);
    let skipped = [
        (most(|it| it.stale), "stale"),
        (most(|it| it.blind), "blind"),
        (most(|it| it.damaged), "damaged"),
        (most(|it| it.unreached), "not reached"),
    ];
    let skipped = skipped.iter().filter(|it| it.0 > 0);
    let skipped = Vec::from_iter(skipped.map(|(count, kind)| format!("{count} {kind}"))).join(", ");
    if !skipped.is_empty() {
        text += &format!(
            " The bounds allow for any rate on scans that were left out: up to {skipped}."
        );
    }
    if all.iter().any(|it| !it.complete) {
        text += " A part of the recording was not read, so nothing is certified of the whole.";
    }
    Some(text)
}
