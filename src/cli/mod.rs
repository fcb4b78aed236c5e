//! The `safecount` command, for its binary and for the Python package. Nothing here is stable.

mod arguments;
#[cfg(unix)]
mod compete;
mod completions;
mod count;
mod counted;
mod destination;
mod eval;
mod export;
mod exports;
mod host;
mod inspect;
mod logger;
mod methods;
mod playback;
mod progress;
mod rank;
mod replay;
mod send;
mod spreadsheet;
mod table;
mod threads;
mod values;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use safecount::{LimitOutcome, SCHEMA, figures};
pub use safecount_programs::Fatal;
use safecount_programs::{Result, output};

use self::host::Terminal;
pub use self::host::{Answer, Format, Host};

const STATUSES: &str = "\
Exit status:
  0  it ran, and every stated limit is met
  1  a limit is exceeded, or eval found a mismatch
  2  bad input or environment
  3  a limit was stated, and the run could not decide it";

/// Exact violation rates and counterexamples for neural robot policies
#[derive(Parser)]
#[command(version, after_help = STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Count violation rates and find counterexamples
    #[command(after_help = STATUSES, allow_negative_numbers = true)]
    Count(Box<count::Count>),
    /// Say safe or unsafe, as soon as either is known
    #[command(after_help = verify::STATUSES, allow_negative_numbers = true)]
    Verify(Box<verify::Verify>),
    /// Order policies, safest first, and gate them on limits or a baseline
    #[command(after_help = STATUSES, allow_negative_numbers = true)]
    Rank(Box<rank::Rank>),
    /// Run the network on recorded inputs, and check recorded outputs
    #[command(allow_negative_numbers = true)]
    Eval(eval::Eval),
    /// Show what was loaded, and which beams and bounds each property means
    Inspect(inspect::Inspect),
    /// Run the monitor over a rosbag2 recording, and list the risky moments
    #[command(after_help = replay::STATUSES, allow_negative_numbers = true)]
    Replay(Box<replay::Replay>),
    /// Send a checkpoint or properties to a running ROS 2 node
    #[command(after_help = safecount_programs::send::STATUSES)]
    Send(Box<safecount_programs::send::SendArguments>),
    /// Write a property as VNN-LIB, or a network and a property as Horn clauses
    Export(export::Export),
    /// Score our searches and other solvers on a list of instances
    #[cfg(unix)]
    #[command(after_help = compete::STATUSES, allow_negative_numbers = true)]
    Compete(Box<compete::Compete>),
    /// Print a script that makes a shell complete these commands and options
    #[command(after_help = completions::SETUP)]
    Completions(completions::Completions),
}

#[derive(Clone, Copy)]
enum Status {
    Met = 0,
    Exceeded = 1,
    BadInput = 2,
    Undecided = 3,
    Interrupted = 130,
}

impl From<Option<LimitOutcome>> for Status {
    fn from(worst: Option<LimitOutcome>) -> Self {
        match worst {
            None | Some(LimitOutcome::Met) => Self::Met,
            Some(LimitOutcome::Exceeded) => Self::Exceeded,
            Some(LimitOutcome::Undecided) => Self::Undecided,
        }
    }
}

/// Runs the command on the terminal, and returns its exit status. `program` is the file that starts it.
pub fn main(program: PathBuf, words: Vec<OsString>) -> u8 {
    let outcome = run(&words, &Terminal { program });
    outcome.unwrap_or_else(|error| match error.downcast::<clap::Error>() {
        Ok(usage) => {
            _ = usage.print();
            usage.exit_code() as u8
        }
        Err(error) => {
            output::log(&format!("error: {error}"));
            Status::BadInput as u8
        }
    })
}

/// Runs the subcommand that `words` start with. A fault in the words themselves is a [`clap::Error`].
pub fn run(words: &[OsString], host: &dyn Host) -> Result<u8> {
    let status = match parse(words)? {
        Command::Count(arguments) => count::run(&arguments, host),
        Command::Rank(arguments) => rank::run(&arguments, host),
        Command::Verify(arguments) => verify::run(&arguments, host),
        Command::Export(arguments) => export::run(&arguments),
        #[cfg(unix)]
        Command::Compete(arguments) => compete::run(&arguments, host),
        Command::Eval(arguments) => eval::run(&arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments, host),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Send(_) => send::run(&words[1..]),
    };
    Ok(status? as u8)
}

/// The policies and the files that the `rank` of these words would read, as JSON.
pub fn manifest(words: &[OsString]) -> Result<String> {
    match parse(words)? {
        Command::Rank(arguments) => rank::manifest(&arguments),
        _ => Err("only `rank` has a manifest".into()),
    }
}

fn parse(words: &[OsString]) -> Result<Command> {
    let name = OsString::from("safecount");
    Ok(Arguments::try_parse_from([&name].into_iter().chain(words))?.command)
}
