//! The `safecount` command.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    let program = env::current_exe().unwrap_or_default();
    safecount::cli::main(program, env::args_os().skip(1).collect()).into()
}
