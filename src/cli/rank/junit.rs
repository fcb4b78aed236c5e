//! The gates as JUnit XML: a suite for each policy, and a case for each property.

use safecount::LimitOutcome;
use safecount::unstable::fleet::Rate;

use super::fleet::{Fleet, Row, worst};
use super::gates::{Gate, Gates, word};
use crate::figures;
use crate::output::printable;

/// Some cases, and what their suite says of them.
#[derive(Default)]
struct Cases {
    xml: String,
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    seconds: f64,
}

enum Ending {
    Passed(String),
    /// A rate that no gate looks at has not passed anything.
    Skipped(String),
    Failed(LimitOutcome, String),
    Error(String),
}

pub fn render(fleet: &Fleet, rows: &[Row]) -> String {
    let (gates, mut all) = (Gates::new(fleet, rows), Cases::default());
    for row in rows {
        let (policy, cases) = (&row.entry.policy, suite(row, &gates.of(row)));
        all.add_suite(&policy.label, policy.note.as_deref(), cases);
    }
    for (_, path, error) in fleet.without_results() {
        let mut cases = Cases::default();
        cases.add(path, "count", 0.0, Ending::Error(error.into()));
        all.add_suite(path, None, cases);
    }
    let head = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
    format!(
        "{head}\n<testsuites {}>\n{}</testsuites>\n",
        all.attributes("safecount rank"),
        all.xml
    )
}

fn suite(row: &Row, gates: &[Gate]) -> Cases {
    let (label, mut cases) = (&row.entry.policy.label, Cases::default());
    for (index, report) in row.entry.reports.iter().enumerate() {
        let ending = ending(gates, Some(index)).unwrap_or_else(|| {
            let bounds = figures::bounds(Rate::from(report).bounds, 6);
            Ending::Skipped(format!(
                "no gate; {}, with a rate in {bounds}",
                word(report.verdict)
            ))
        });
        cases.add(label, &report.property, report.seconds, ending);
    }
    if let Some(ending) = ending(gates, None) {
        cases.add(label, "score against the baseline", 0.0, ending);
    }
    cases
}

fn ending(gates: &[Gate], property: Option<usize>) -> Option<Ending> {
    let own = || gates.iter().filter(|gate| gate.property == property);
    let words: Vec<_> = own().map(|gate| gate.words.as_str()).collect();
    Some(match worst(own().map(|gate| gate.outcome))? {
        LimitOutcome::Met => Ending::Passed(words.join("; ")),
        outcome => Ending::Failed(outcome, words.join("; ")),
    })
}

impl Cases {
    fn add(&mut self, policy: &str, name: &str, seconds: f64, ending: Ending) {
        let inner = match ending {
            Ending::Passed(words) => format!("<system-out>{}</system-out>", escape(&words)),
            Ending::Skipped(words) => {
                self.skipped += 1;
                format!(r#"<skipped message="{}"/>"#, escape(&words))
            }
            Ending::Failed(outcome, words) => {
                self.failures += 1;
                let (kind, words) = (word(outcome), escape(&words));
                format!(r#"<failure type="{kind}" message="{words}">{words}</failure>"#)
            }
            Ending::Error(words) => {
                self.errors += 1;
                let words = escape(&words);
                format!(r#"<error type="failed" message="{words}">{words}</error>"#)
            }
        };
        let (policy, name) = (escape(policy), escape(name));
        self.xml += &format!(
            "    <testcase classname=\"{policy}\" name=\"{name}\" time=\"{seconds:.3}\">{inner}</testcase>\n"
        );
        self.tests += 1;
        self.seconds += seconds;
    }

    fn add_suite(&mut self, name: &str, note: Option<&str>, suite: Self) {
        let note = note.map_or(String::new(), |it| format!(" note=\"{}\"", escape(it)));
        self.xml += &format!(
            "  <testsuite {}{note}>\n{}  </testsuite>\n",
            suite.attributes(name),
            suite.xml
        );
        self.tests += suite.tests;
        self.failures += suite.failures;
        self.errors += suite.errors;
        self.skipped += suite.skipped;
        self.seconds += suite.seconds;
    }

    fn attributes(&self, name: &str) -> String {
        let Self {
            tests,
            failures,
            errors,
            skipped,
            seconds,
            ..
        } = self;
        format!(
            r#"name="{}" tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}" time="{seconds:.3}""#,
            escape(name)
        )
    }
}

/// XML cannot hold most control characters, or these two non-characters, even as references.
fn escape(text: &str) -> String {
    printable(text)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
