//! `safecount completions`.

use clap::{Arg, Args, Command, ValueHint};
use clap_complete::Shell;

use crate::cli::{Result, Status, output};

pub const SETUP: &str = "\
To load them in every shell, add this line to its start-up file:
  ~/.bashrc                   eval \"$(safecount completions bash)\"
  ~/.zshrc, after compinit    eval \"$(safecount completions zsh)\"
  ~/.config/fish/config.fish  safecount completions fish | source";

#[derive(Args)]
pub struct Completions {
    /// The shell that is to complete
    shell: Shell,
}

pub fn run(arguments: &Completions, command: Command) -> Result<Status> {
    let mut command = command.mut_subcommands(|it| it.mut_args(as_file));
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "safecount", &mut script);
    // `print` would escape a tab.
    output::print(&String::from_utf8(script)?.replace('\t', "    "))?;
    Ok(Status::Met)
}

/// Only with this hint does the script for bash keep a name with spaces whole. It offers folders too.
fn as_file(argument: Arg) -> Arg {
    match argument.get_value_hint() {
        ValueHint::AnyPath => argument.value_hint(ValueHint::FilePath),
        _ => argument,
    }
}
