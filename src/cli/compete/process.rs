//! Runs a command and all that it starts under limits of time and memory.

use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::{Signal, killpg};
use nix::sys::time::TimeValLike;
use nix::unistd::Pid;
use safecount::Cancel;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub enum Ending {
    /// With its status, unless a signal ended it.
    Exited(Option<i32>),
    TimeLimit,
    MemoryLimit,
    Cancelled,
}

pub struct Finished {
    pub ending: Ending,
    /// Of the command, and of the processes that it waited for.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
}

/// Nothing else in this process may wait for children meanwhile.
pub fn run(
    mut command: Command,
    time: Duration,
    memory: usize,
    cancel: &Cancel,
) -> io::Result<Finished> {
    let (cpu_before, start) = (children_cpu_seconds()?, Instant::now());
    let mut child = command.process_group(0).spawn()?;
    let group = Pid::from_raw(child.id().cast_signed());
    let (sender, exits) = mpsc::channel();
    let waiter = std::thread::spawn(move || sender.send(child.wait()));
    let ending = loop {
        match exits.recv_timeout(POLL_INTERVAL.min(time.saturating_sub(start.elapsed()))) {
            _ if cancel.is_cancelled() => break Ending::Cancelled,
            _ if start.elapsed() >= time => break Ending::TimeLimit,
            Ok(status) => break Ending::Exited(status.ok().and_then(|it| it.code())),
            Err(RecvTimeoutError::Disconnected) => break Ending::Exited(None),
            Err(_) if resident_bytes(group) > memory => break Ending::MemoryLimit,
            Err(_) => {}
        }
    };
    let wall_seconds = start.elapsed().as_secs_f64();
    // This fails only if all of them have ended.
    _ = killpg(group, Signal::SIGKILL);
    _ = waiter.join();
    Ok(Finished {
        ending,
        cpu_seconds: children_cpu_seconds()? - cpu_before,
        wall_seconds,
    })
}

fn children_cpu_seconds() -> io::Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Of all the processes of a group. It is 0 on a system without Linux's `/proc`.
fn resident_bytes(group: Pid) -> usize {
    let resident = |entry: io::Result<fs::DirEntry>| {
        let folder = entry.ok()?.path();
        let stat = fs::read_to_string(folder.join("stat")).ok()?;
        let own: i32 = stat
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .nth(2)?
            .parse()
            .ok()?;
        (own == group.as_raw()).then_some(())?;
        let status = fs::read_to_string(folder.join("status")).ok()?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:"))?;
        line.split_whitespace().next()?.parse::<usize>().ok()
    };
    let entries = fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(resident).sum::<usize>() << 10
}
