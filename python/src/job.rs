//! Work on a thread of its own, so that Python's stays free to hear signals and show progress.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget};
use pyo3::prelude::*;
use safecount::Cancel;
use safecount::cli::{self, Answer, Fatal, Format, Host};

use crate::errors::raised;

/// As much as a program's main thread has.
const STACK: usize = 8 << 20;

#[pyclass(frozen)]
pub struct Job {
    caller: Arc<Caller>,
    ending: Mutex<Receiver<Result<String, Fatal>>>,
}

/// Keeps what the command would print.
#[derive(Default)]
struct Caller {
    program: PathBuf,
    cancel: Cancel,
    bar: Mutex<Option<ProgressBar>>,
    answer: OnceLock<Arc<dyn Answer>>,
    status: OnceLock<u8>,
}

#[pymethods]
impl Job {
    /// Starts a subcommand, whose result is its JSON. `program` is the file of this module.
    #[new]
    fn new(program: PathBuf, words: Vec<OsString>) -> PyResult<Self> {
        static LOG: Once = Once::new();
        LOG.call_once(|| {
            let logger = Python::attach(|py| pyo3_log::Logger::new(py, pyo3_log::Caching::Loggers));
            _ = logger.map(pyo3_log::Logger::install);
        });
        let caller = Caller {
            program,
            ..Caller::default()
        };
        Self::start(caller, move |caller| {
            _ = caller.status.set(cli::run(&words, caller)?);
            let mut json = Vec::new();
            caller.answer()?.json(&mut json)?;
            Ok(String::from_utf8(json)?)
        })
    }

    /// Starts a job whose result is this one's HTML page.
    fn page(&self, py: Python) -> PyResult<Self> {
        let answer = self.caller.answer().map_err(|error| raised(py, error))?;
        Self::start(Caller::default(), move |caller| answer.page(&caller.cancel))
    }

    /// The result, or `None` if it does not come within so many milliseconds. It comes once.
    fn wait(&self, py: Python, milliseconds: u64) -> PyResult<Option<String>> {
        match py.detach(|| locked(&self.ending).recv_timeout(Duration::from_millis(milliseconds))) {
            Ok(ending) => ending.map(Some).map_err(|error| raised(py, error)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(raised(
                py,
                "internal error: the work ended without a result".into(),
            )),
        }
    }

    fn cancel(&self) {
        self.caller.cancel.cancel();
    }

    /// What it works on, how many of how many steps are done, and what is known.
    fn progress(&self) -> Option<(String, u64, Option<u64>, String)> {
        let bar = locked(&self.caller.bar).clone()?;
        Some((bar.prefix(), bar.position(), bar.length(), bar.message()))
    }

    fn table(&self) -> Option<String> {
        self.caller.answer.get().map(|it| it.table())
    }

    fn status(&self) -> Option<u8> {
        self.caller.status.get().copied()
    }
}

impl Job {
    fn start(
        caller: Caller,
        work: impl FnOnce(&Caller) -> Result<String, Fatal> + Send + 'static,
    ) -> PyResult<Self> {
        let (caller, (sender, ending)) = (Arc::new(caller), mpsc::channel());
        let own = caller.clone();
        thread::Builder::new()
            .stack_size(STACK)
            .spawn(move || _ = sender.send(work(&own)))?;
        Ok(Self {
            caller,
            ending: ending.into(),
        })
    }
}

impl Caller {
    fn answer(&self) -> Result<Arc<dyn Answer>, Fatal> {
        Ok(self.answer.get().ok_or("there are no results")?.clone())
    }
}

impl Host for Caller {
    fn program(&self) -> &Path {
        &self.program
    }

    /// Python's logging has its own levels.
    fn start_log(&self, _: bool) {}

    fn cancel(&self) -> Result<Cancel, Fatal> {
        Ok(self.cancel.clone())
    }

    fn show(&self, bar: &ProgressBar) {
        bar.set_draw_target(ProgressDrawTarget::hidden());
        *locked(&self.bar) = Some(bar.clone());
    }

    fn deliver(&self, answer: Arc<dyn Answer>, _: Format) -> Result<(), Fatal> {
        self.answer.get_or_init(|| answer);
        Ok(())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
