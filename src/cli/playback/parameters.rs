//! The monitor's settings, from the node's parameter files and the command line.

use std::path::PathBuf;

use clap::Args;
use safecount::parameters::{Overrides, Parameters, Value};
use safecount::replay::ReplayOptions;

use crate::cli::Result;
use crate::cli::output::{log, printable};

#[derive(Args)]
pub struct ParameterArguments {
    /// The node's parameter file, for the monitor's settings and max_rate; it may be repeated
    #[arg(long, value_name = "FILE")]
    pub params: Vec<PathBuf>,
    /// The node's full name, such as /robot1/safecount, if the file serves several
    #[arg(long, value_name = "NAME", requires = "params")]
    node: Option<String>,
    /// One of the monitor's settings, such as range_noise_m=0.03; it overrides the file
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl ParameterArguments {
    pub fn read(&self) -> Result<ReplayOptions> {
        let mut options = match self.params.is_empty() {
            true => Default::default(),
            false => self.read_files()?,
        };
        for assignment in &self.set {
            let parts = assignment.split_once('=');
            let (name, value) = parts.ok_or(format!("--set {assignment}: expected NAME=VALUE"))?;
            let (name, value) = (name.trim_end_matches(':'), Value::from_text(value));
            (options.monitor.set(name, &value)).map_err(|error| format!("--set {error}"))?;
        }
        Ok(options)
    }

    fn read_files(&self) -> Result<ReplayOptions> {
        let mut overrides = Overrides::default();
        (self.params.iter()).try_for_each(|path| overrides.read_file(path))?;
        let files = self.params.iter().map(|path| path.display().to_string());
        let files = files.collect::<Vec<_>>().join(", ");
        let note = |text: String| log(&printable(&format!("note: {files}: {text}")));

        let known = ReplayOptions::parameters();
        let is_used = |name: &str| known.iter().any(|it| it.name == name);
        let node = match (&self.node, &overrides.nodes("safecount", &is_used)[..]) {
            (Some(node), _) => format!("/{}", node.trim_start_matches('/')),
            (None, []) => "/safecount".into(),
            (None, [only]) => only.clone(),
            (None, several) => {
                let several = several.join(", ");
                let cause = format!("there are parameters for {several}; choose one with --node");
                return Err(format!("{files}: {cause}").into());
            }
        };
        let given = overrides.of(&node).ok_or_else(|| {
            format!("{files}: there are no ros__parameters for {node}; name the node with --node")
        })?;
        let others = overrides.passed_over(&node, &is_used).join(", ");
        match (&self.node, others.is_empty()) {
            (None, false) => note(format!("read for {node}, without {others}; see --node")),
            (None, true) if node != "/safecount" => note(format!("read for {node}; see --node")),
            _ => {}
        }

        let mut options = ReplayOptions::default();
        let (used, unused): (Vec<_>, Vec<_>) = given.into_iter().partition(|it| is_used(it.0));
        for (name, given) in used {
            let source = &given.source;
            let value = (given.value()).map_err(|cause| format!("{source}: {name}: {cause}"))?;
            (options.set(name, value)).map_err(|error| format!("{source}: {error}"))?;
        }
        if !unused.is_empty() {
            let names: Vec<_> = unused.iter().map(|it| it.0).collect();
            note(format!("replay does not use {}", names.join(", ")));
        }
        Ok(options)
    }
}
