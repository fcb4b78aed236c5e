//! `safecount send`: hands over to a program of the ROS 2 package, so that the command runs without ROS.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::cli::{Result, Status};

const SENDER: &str = "lib/safecount/safecount_send";

pub fn run(words: &[OsString]) -> Result<Status> {
    let sender = find().ok_or(
        "send needs ROS 2 and the package safecount, which no folder of AMENT_PREFIX_PATH holds. \
         `cargo build` does not make it: run `make ros` and `. scripts/ros-env.sh`, or build it \
         with colcon and source that workspace",
    )?;
    let ended = Command::new(&sender).args(words).status();
    let ended = ended.map_err(|error| format!("cannot run {}: {error}", sender.display()))?;
    match ended.code() {
        Some(0) => Ok(Status::Met),
        Some(2) => Ok(Status::BadInput),
        _ => Err(format!("{} failed ({ended}); is ROS 2 sourced?", sender.display()).into()),
    }
}

fn find() -> Option<PathBuf> {
    env::split_paths(&env::var_os("AMENT_PREFIX_PATH")?)
        .filter(|prefix| prefix.is_absolute())
        .map(|prefix| prefix.join(SENDER))
        .find(|sender| sender.is_file())
}
