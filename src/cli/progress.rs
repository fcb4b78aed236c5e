//! A bar of progress.

use indicatif::{ProgressBar, ProgressStyle};
use safecount::Report;
use safecount::fleet::Progress;

use crate::cli::{Host, Result, figures, output};

const STEPS: u64 = 1000;

pub struct Bar(ProgressBar);

impl Bar {
    pub fn for_property(
        host: &dyn Host,
        property: &str,
        number: usize,
        total: usize,
    ) -> Result<Self> {
        let mut title = output::printable(property);
        if total > 1 {
            title += &format!(" ({number}/{total})");
        }
        Self::start(host, title, "{percent:>3}%", STEPS)
    }

    pub fn for_scans(host: &dyn Host) -> Result<Self> {
        Self::start(host, "scans".into(), "{pos}/{len}", 0)
    }

    /// `figure` is the part of indicatif's template that follows the bar.
    pub fn start(host: &dyn Host, title: String, figure: &str, steps: u64) -> Result<Self> {
        let template = ["{prefix} [{bar:24}] ", figure, " {elapsed:>3}  {wide_msg}"].concat();
        let style = ProgressStyle::with_template(&template)?.progress_chars("=> ");
        let bar = ProgressBar::new(steps).with_style(style).with_prefix(title);
        host.show(&bar);
        Ok(Self(bar))
    }

    /// For scans whose number is not known.
    pub fn for_replay(host: &dyn Host) -> Result<Self> {
        let style = ProgressStyle::with_template("{prefix} {pos} {elapsed:>3}")?;
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_prefix("scans");
        host.show(&bar);
        Ok(Self(bar))
    }

    pub fn show_done(&self, done: u64) {
        self.0.set_position(done);
    }

    pub fn show_pair(&self, pair: &Progress) {
        if pair.round > 0 {
            self.0.set_prefix("recounts");
        }
        self.0.set_length(pair.pairs as u64);
        self.0.set_position(pair.done as u64);
        let name = format!("{}: {}", pair.policy, pair.property);
        self.0.set_message(output::printable(&name));
    }

    pub fn show_scan(&self, round: u32, done: u64, scans: u64) {
        self.0.set_length(scans);
        self.0.set_position(done);
        (self.0).set_message(if round == 0 { "sampling" } else { "narrowing" });
    }

    /// Shows how far the bounds have narrowed.
    pub fn show(&self, report: &Report) {
        let closest = report.closest();
        let decided = 1.0 - (closest.upper - closest.lower);
        let kind = if report.statistical.is_some() {
            "statistical"
        } else {
            "certified"
        };
        self.0
            .set_message(format!("{kind} {}", figures::bounds(closest, 4)));
        self.0.set_position((decided * STEPS as f64) as u64);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
