//! A bar of the pairs that are done. It draws only if stderr is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Result, output};

pub struct Progress(ProgressBar);

/// Some pairs, which count as done once it is dropped, however they ended.
pub struct Step<'a> {
    bar: &'a ProgressBar,
    left: u64,
    has_begun: bool,
}

impl Progress {
    pub fn start(title: &'static str, pairs: usize) -> Result<Self> {
        let template = "{prefix} [{bar:24}] {pos}/{len} {elapsed:>3}  {wide_msg}";
        let style = ProgressStyle::with_template(template)?.progress_chars("=> ");
        let bar = ProgressBar::new(pairs as u64)
            .with_style(style)
            .with_prefix(title);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Ok(Self(bar))
    }

    pub fn step(&self, pairs: usize) -> Step<'_> {
        Step {
            bar: &self.0,
            left: pairs as u64,
            has_begun: false,
        }
    }
}

impl Step<'_> {
    /// Goes on to the next pair.
    pub fn begin(&mut self, policy: &str, property: &str) {
        if std::mem::replace(&mut self.has_begun, true) {
            self.left = self.left.saturating_sub(1);
            self.bar.inc(1);
        }
        self.bar
            .set_message(output::printable(&format!("{policy}: {property}")));
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.bar.inc(self.left);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
