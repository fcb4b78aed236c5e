//! A replay as text.

use safecount::replay::{Moment, Replay};

use crate::cli::figures;
use crate::cli::output::printable;
use crate::cli::table::aligned;

pub(super) fn render(policy: &str, replay: &Replay) -> String {
    let totals = &replay.totals;
    let (policy, topic) = (printable(policy), printable(&replay.scan_topic));
    let mut text = format!(
        "{policy} on {topic}: {} scans in {:.2} s, {} locked, {} at risk, {} stale, {} not decided in time\n",
        totals.scans,
        replay.duration,
        totals.locked,
        totals.at_risk,
        totals.stale,
        totals.undecided
    );
    for it in &totals.properties {
        let (name, all) = (printable(&it.property), totals.scans);
        text += &match it.applied {
            _ if !it.watched => format!("{name} was not watched\n"),
            0 => format!("{name} applied to no scan\n"),
            some => format!(
                "{name} applied to {some} of {all} scans, {} at risk\n",
                it.at_risk
            ),
        };
    }
    if totals.commands > 0 {
        text += &format!(
            "{} of {} commands were forbidden\n",
            totals.forbidden_commands, totals.commands
        );
    }
    if totals.bad_features > 0 {
        text += &format!(
            "Features messages without one value for each name: {}\n",
            totals.bad_features
        );
    }
    if !replay.mounting.is_empty() {
        text += &format!("the lidar: {}\n", printable(&replay.mounting));
    }
    for warning in &replay.warnings {
        text += &format!("warning: {}\n", printable(warning));
    }
    if replay.moments.is_empty() {
        let is_checked = totals.properties.iter().any(|it| it.applied > 0);
        text += match (is_checked, replay.damage.is_empty()) {
            (true, true) => "No risky moment.\n",
            (true, false) => "No risky moment in what could be read.\n",
            (false, true) => "Clear, but no property applied, so the policy was never checked.\n",
            (false, false) => "No property applied to what could be read.\n",
        };
        return text;
    }
    let titles = [
        "from (s)",
        "to (s)",
        "scans",
        "state",
        "property",
        "live rate",
        "reason",
    ];
    let mut rows = vec![titles.map(String::from).to_vec()];
    rows.extend(replay.moments.iter().map(row));
    text + "\n" + &aligned(&rows)
}

fn row(moment: &Moment) -> Vec<String> {
    let risk = moment.risk.as_ref();
    vec![
        format!("{:.2}", moment.from),
        format!("{:.2}", moment.to),
        moment.scans.to_string(),
        moment.state.name().into(),
        risk.map_or("-".into(), |risk| printable(&risk.property)),
        risk.map_or("-".into(), |risk| figures::bounds(risk.certified, 3)),
        printable(&moment.explanation()),
    ]
}
