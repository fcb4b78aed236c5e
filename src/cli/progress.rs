//! A bar that shows how far the bounds have narrowed. It draws only if stderr is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use safecount::Report;

use crate::{Result, figures, output};

const STEPS: u64 = 1000;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn start(property: &str, number: usize, total: usize) -> Result<Self> {
        let template = "{prefix} [{bar:24}] {percent:>3}% {elapsed:>3}  {wide_msg}";
        let style = ProgressStyle::with_template(template)?.progress_chars("=> ");
        let mut title = output::printable(property);
        if total > 1 {
            title += &format!(" ({number}/{total})");
        }
        let bar = ProgressBar::new(STEPS).with_style(style).with_prefix(title);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Ok(Self(bar))
    }

    pub fn show(&self, report: &Report) {
        let closest = figures::closest(report);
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

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
