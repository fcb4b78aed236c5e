//! Where a subcommand's progress and results go: to the terminal, or to a program that embeds it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use safecount::Cancel;

use crate::cli::{Result, Status, logger, output};

/// The results of a subcommand.
pub trait Answer: Send + Sync {
    fn json(&self, to: &mut dyn Write) -> Result<()>;
    fn table(&self) -> String;
    /// Making it can take seconds for each property.
    fn page(&self, cancel: &Cancel) -> Result<String>;
}

/// How the options say to print the results.
#[derive(Clone, Copy)]
pub enum Format {
    Table,
    Json,
    /// Something else is printed instead.
    Nothing,
}

pub trait Host: Sync {
    /// The file that holds this build.
    fn program(&self) -> &Path;
    fn start_log(&self, verbose: bool);
    /// What ends the counts early. A subcommand asks once.
    fn cancel(&self) -> Result<Cancel>;
    fn show(&self, bar: &ProgressBar);
    fn deliver(&self, answer: Arc<dyn Answer>, format: Format) -> Result<()>;
}

pub struct Terminal {
    pub program: PathBuf,
}

impl Format {
    pub(super) fn of(json: bool) -> Self {
        if json { Self::Json } else { Self::Table }
    }
}

impl Host for Terminal {
    fn program(&self) -> &Path {
        &self.program
    }

    fn start_log(&self, verbose: bool) {
        logger::install(verbose);
    }

    /// The first Ctrl-C ends the counts with the bounds reached. The second ends the program.
    fn cancel(&self) -> Result<Cancel> {
        let cancel = Cancel::default();
        let signal = cancel.clone();
        ctrlc::set_handler(move || {
            if signal.is_cancelled() {
                std::process::exit(Status::Interrupted as i32);
            }
            signal.cancel();
        })
        .map_err(|error| format!("cannot listen for Ctrl-C: {error}"))?;
        Ok(cancel)
    }

    /// It draws only if stderr is a terminal.
    fn show(&self, bar: &ProgressBar) {
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
    }

    fn deliver(&self, answer: Arc<dyn Answer>, format: Format) -> Result<()> {
        match format {
            Format::Table => output::print(&answer.table()),
            Format::Json => output::print_streamed(|to| answer.json(to)),
            Format::Nothing => Ok(()),
        }
    }
}
