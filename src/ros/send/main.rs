//! The program behind `safecount send`: it calls a running node's services, and prints the answers.

mod messages;

use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use futures::FutureExt;
use r2r::safecount::msg::{PolicyCheckpoint, PropertyDefinition};
use r2r::safecount::srv::{LoadPolicy, LoadProperties, WithdrawPolicy};
use r2r::{Node, QosProfile, WrappedServiceTypeSupport};
use safecount_programs::send::{STATUSES, SendArguments};
use safecount_programs::{Result, output, panics};

#[derive(Parser)]
#[command(name = "safecount send", after_help = STATUSES)]
struct Arguments {
    #[command(flatten)]
    send: SendArguments,
}

fn main() -> ExitCode {
    match run(&Arguments::parse().send) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::log(&format!("error: {error}"));
            ExitCode::from(2)
        }
    }
}

/// Reads every file before it sends any, and withdraws last, so that no limit is lifted by half.
fn run(arguments: &SendArguments) -> Result<()> {
    let source = messages::source(arguments)?;
    let checkpoint = messages::checkpoint(arguments)?;

    let mut caller = Caller {
        node: Node::create(
            panics::start_ros(r2r::Context::create)??,
            "safecount_send",
            "",
        )?,
        target: arguments.node.trim_end_matches('/').into(),
        timeout: Duration::from_secs(arguments.timeout.into()),
    };
    if let Some(source) = source {
        caller.load_properties(source)?;
    }
    if let Some(checkpoint) = checkpoint {
        caller.load_policy(checkpoint)?;
    }
    if let Some(id) = &arguments.withdraw_policy {
        caller.withdraw_policy(id)?;
    }
    if let Some(id) = &arguments.withdraw_properties {
        caller.load_properties(PropertyDefinition {
            source_id: id.clone(),
            definition: String::new(),
        })?;
    }
    Ok(())
}

struct Caller {
    node: Node,
    target: String,
    timeout: Duration,
}

impl Caller {
    fn load_policy(&mut self, checkpoint: PolicyCheckpoint) -> Result<()> {
        let what = format!("policy {:?}", checkpoint.policy_id);
        let request = LoadPolicy::Request { checkpoint };
        let answer = self.call::<LoadPolicy::Service>("load_policy", &request)?;
        let done = format!("accepted, sha256 {}", answer.policy_sha256);
        report(&what, answer.success, &done, &answer.message)
    }

    fn load_properties(&mut self, source: PropertyDefinition) -> Result<()> {
        let what = format!("source {:?}", source.source_id);
        let request = LoadProperties::Request { source };
        let answer = self.call::<LoadProperties::Service>("load_properties", &request)?;
        let done = match request.source.definition.is_empty() {
            true => "withdrawn".into(),
            false => format!("accepted: {}", answer.properties.join(", ")),
        };
        report(&what, answer.success, &done, &answer.message)
    }

    fn withdraw_policy(&mut self, id: &str) -> Result<()> {
        let request = WithdrawPolicy::Request {
            policy_id: id.into(),
        };
        let answer = self.call::<WithdrawPolicy::Service>("withdraw_policy", &request)?;
        let what = format!("policy {id:?}");
        report(&what, answer.success, "withdrawn", &answer.message)
    }

    fn call<T: WrappedServiceTypeSupport + 'static>(
        &mut self,
        service: &str,
        request: &T::Request,
    ) -> Result<T::Response> {
        let (name, seconds) = (format!("{}/{service}", self.target), self.timeout.as_secs());
        let client = (self.node).create_client::<T>(&name, QosProfile::services_default());
        let client = client.map_err(|error| format!("cannot call {name}: {error}"))?;
        self.wait(Node::is_available(&client)?).ok_or_else(|| {
            format!("no node offered {name} within {seconds} s; check --node and ROS_DOMAIN_ID")
        })??;
        let answer = self.wait(client.request(request)?).ok_or_else(|| {
            format!("{name} did not answer within {seconds} s; the node may still act on it")
        })?;
        Ok(answer?)
    }

    fn wait<T>(&mut self, future: impl Future<Output = T>) -> Option<T> {
        let (mut future, start) = (pin!(future), Instant::now());
        while start.elapsed() < self.timeout {
            self.node.spin_once(Duration::from_millis(20));
            if let Some(output) = future.as_mut().now_or_never() {
                return Some(output);
            }
        }
        None
    }
}

fn report(what: &str, success: bool, done: &str, message: &str) -> Result<()> {
    if !success {
        return Err(format!("the node refused {what}: {message}").into());
    }
    for line in message.lines() {
        output::log(&format!("warning: {line}"));
    }
    output::print(&format!("{what} {done}\n"))
}
