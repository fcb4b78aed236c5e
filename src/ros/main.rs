//! The ROS 2 node.
//!
//! The `executor` thread takes messages from each `inbox` and hands those that gain `admission` to
//! the `coordinator` thread. That one `load`s them, enters them in the `table`, gives one pair at a
//! time to the `counter`'s threads, and publishes the table through the `outbox`. Scans go from the
//! executor straight to the `live` monitor, which never waits for the coordinator.

mod admission;
mod archive;
mod convert;
mod coordinator;
mod counter;
mod diagnostics;
mod event;
mod executor;
mod folders;
mod inbox;
mod live;
mod load;
mod logging;
mod merge;
mod outbox;
mod parameters;
mod ranking;
mod scan;
mod scenes;
mod services;
mod settings;
mod stored;
mod swaps;
mod table;
mod throttle;

use std::process::ExitCode;

use safecount_programs::{Fatal, panics};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match executor::run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("safecount_node: {error}");
            ExitCode::from(2)
        }
    }
}
