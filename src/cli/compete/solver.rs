//! A solver: one of our searches, or a shell command.

use clap::{Args, Command, ValueEnum};
use safecount::Verdict;

use crate::cli::Result;
use crate::cli::verify::{SearchName, Verify};

/// What a command can ask for. The shell gets them as its arguments, so it never reads a file's name.
pub const BLANKS: [&str; 5] = ["{onnx}", "{vnnlib}", "{chc}", "{timeout}", "{result}"];

#[derive(Clone, Debug)]
pub struct Solver {
    pub name: String,
    pub invocation: Invocation,
}

#[derive(Clone, Debug)]
pub enum Invocation {
    /// The arguments of `verify` that follow `--search`.
    Own(Vec<String>),
    Shell(String),
}

impl Solver {
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().map(String::from).collect();
        if words
            .first()
            .is_some_and(|word| SearchName::from_str(word, false).is_ok())
        {
            return Ok(Self {
                name: words.join(" "),
                invocation: Invocation::Own(words),
            });
        }
        let named = text.split_once('=').filter(|it| !it.0.trim().is_empty());
        let Some((name, command)) = named else {
            let searches = SearchName::value_variants()
                .iter()
                .filter_map(SearchName::to_possible_value);
            let searches: Vec<_> = searches.map(|it| it.get_name().to_string()).collect();
            return Err(format!(
                "expected NAME=COMMAND, or one of {}",
                searches.join(", ")
            ));
        };
        let has = |blank| command.contains(blank);
        if !(has("{chc}") || (has("{onnx}") && has("{vnnlib}"))) {
            return Err("the command needs {onnx} and {vnnlib}, or {chc}".into());
        }
        Ok(Self {
            name: name.trim().into(),
            invocation: Invocation::Shell(command.into()),
        })
    }

    pub fn asks_for(&self, blank: &str) -> bool {
        matches!(&self.invocation, Invocation::Shell(command) if command.contains(blank))
    }

    /// The first line that is an answer and nothing else. For Horn clauses, `sat` means safe.
    pub fn read_answer(&self, text: &str) -> Option<Verdict> {
        let [sat, unsat] = match self.asks_for("{chc}") {
            true => [Verdict::Safe, Verdict::Unsafe],
            false => [Verdict::Unsafe, Verdict::Safe],
        };
        text.lines()
            .find_map(|line| match &*line.trim().to_lowercase() {
                "sat" => Some(sat),
                "unsat" => Some(unsat),
                "holds" | "safe" => Some(Verdict::Safe),
                "violated" | "unsafe" => Some(Verdict::Unsafe),
                "unknown" | "timeout" | "timed-out" => Some(Verdict::Unknown),
                _ => None,
            })
    }
}

/// A command with the shell's arguments in its blanks, quoted whether or not the blanks were.
pub fn script(command: &str) -> String {
    let fill = |script: String, (number, blank): (usize, &str)| {
        let argument = format!("\"${number}\"");
        let forms = [format!("\"{blank}\""), format!("'{blank}'"), blank.into()];
        forms
            .iter()
            .fold(script, |script, form| script.replace(form, &argument))
    };
    (1..).zip(BLANKS).fold(command.into(), fill)
}

pub fn check(solvers: &[Solver]) -> Result<()> {
    for (index, solver) in solvers.iter().enumerate() {
        if solvers[..index]
            .iter()
            .any(|other| other.name == solver.name)
        {
            return Err(format!("two solvers are named `{}`", solver.name).into());
        }
        if let Invocation::Own(words) = &solver.invocation {
            let start = ["verify", "POLICY", "PROPERTIES", "--search"];
            let line = start.into_iter().chain(words.iter().map(String::as_str));
            let verify = Verify::augment_args(Command::new("verify").allow_negative_numbers(true));
            if let Err(error) = verify.try_get_matches_from(line) {
                let cause = error.to_string();
                let cause = cause
                    .lines()
                    .next()
                    .unwrap_or("")
                    .trim_start_matches("error: ");
                return Err(format!("solver `{}`: {cause}", solver.name).into());
            }
        }
    }
    Ok(())
}
