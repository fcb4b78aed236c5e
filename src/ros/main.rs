//! The ROS 2 node.
//!
//! The `executor` thread takes messages from each `inbox` and hands those that gain `admission` to
//! the `coordinator` thread. That one `load`s them, enters them in the `ledger`, gives one pair at a
//! time to the `counter`'s threads, and publishes the ledger through the `outbox`. Scans go from the
//! executor straight to the `live` monitor, which never waits for the coordinator.

mod admission;
mod archive;
mod context;
mod convert;
mod coordinator;
mod counter;
mod diagnostics;
mod executor;
mod folders;
mod gate;
mod inbox;
mod ledger;
mod live;
mod load;
mod logging;
mod merge;
mod outbox;
mod panics;
mod parameters;
mod ranking;
mod scan;
mod services;
mod settings;
mod stored;

use std::process::ExitCode;

/// Why the node cannot start or go on.
type Fatal = Box<dyn std::error::Error + Send + Sync>;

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
