//! A replay as text.

use super::Document;
use super::moments::Moment;
use crate::figures;
use crate::output::printable;
use crate::table::aligned;

pub(super) fn render(document: &Document) -> String {
    let Document { totals, .. } = document;
    let (policy, topic) = (
        printable(document.policy.name),
        printable(&document.scan_topic),
    );
    let mut text = format!(
        "{policy} on {topic}: {} scans in {:.2} s, {} locked, {} at risk, {} stale, {} not decided in time\n",
        totals.scans,
        document.duration,
        totals.locked,
        totals.at_risk,
        totals.stale,
        totals.undecided
    );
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
    if document.moments.is_empty() {
        let whole = document.damage.is_empty();
        return text
            + if whole {
                "No risky moment.\n"
            } else {
                "No risky moment in what could be read.\n"
            };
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
    rows.extend(document.moments.iter().map(row));
    text + "\n" + &aligned(&rows)
}

fn row(moment: &Moment) -> Vec<String> {
    let risk = moment.risk.as_ref();
    let reason = match moment.command_forbidden_by.join(", ") {
        names if names.is_empty() => moment.reason.clone(),
        names => format!("{}; command forbidden by {names}", moment.reason),
    };
    vec![
        format!("{:.2}", moment.from),
        format!("{:.2}", moment.to),
        moment.scans.to_string(),
        moment.state.name().into(),
        risk.map_or("-".into(), |risk| printable(&risk.property)),
        risk.map_or("-".into(), |risk| figures::bounds(risk.certified, 3)),
        printable(&reason),
    ]
}
