//! The `safecount` command.

mod arguments;
#[cfg(unix)]
mod compete;
mod completions;
mod count;
mod destination;
mod eval;
mod export;
mod exports;
mod inspect;
mod logger;
mod methods;
mod output;
mod progress;
mod rank;
mod replay;
mod send;
mod send_arguments;
mod table;
mod threads;
mod values;
mod verify;

use std::process::ExitCode;

use clap::Parser;
use safecount::unstable::report::figures;

use arguments::{Arguments, Command};

/// Bad input or environment, in words for the user.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The version of the JSON documents.
const SCHEMA: u32 = 1;

#[derive(Clone, Copy)]
enum Status {
    Met = 0,
    Exceeded = 1,
    BadInput = 2,
    Undecided = 3,
    Interrupted = 130,
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Count(arguments) => count::run(&arguments),
        Command::Rank(arguments) => rank::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        #[cfg(unix)]
        Command::Compete(arguments) => compete::run(&arguments),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Send(_) => send::run(),
    };
    let status = outcome.unwrap_or_else(|error| {
        output::log(&format!("error: {error}"));
        Status::BadInput
    });
    ExitCode::from(status as u8)
}
