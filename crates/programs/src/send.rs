//! The arguments of `safecount send`. The command shows them, and the sender acts on them.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

pub const STATUSES: &str = "\
Exit status:
  0  the node accepted everything
  2  it refused something, it did not answer, or a file cannot be read";

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true)))]
pub struct SendArguments {
    /// A checkpoint, or a YAML description that names one
    #[arg(long, value_name = "FILE", group = "what")]
    pub policy: Option<PathBuf>,
    /// A YAML description of the checkpoint's inputs and actions
    #[arg(long, value_name = "FILE", requires = "policy")]
    pub describe: Option<PathBuf>,
    /// The policy's id, which it replaces [default: the checkpoint's name]
    #[arg(long, value_name = "ID", requires = "policy")]
    pub policy_id: Option<String>,
    /// The robot runs this policy, and the monitor is to watch it
    #[arg(long, requires = "policy")]
    pub deployed: bool,
    /// Send the checkpoint's path for the node to read, as is done anyway if it has several files
    #[arg(long, requires = "policy")]
    pub by_path: bool,
    /// A YAML or VNN-LIB file
    #[arg(long, value_name = "FILE", group = "what")]
    pub properties: Option<PathBuf>,
    /// The properties' id, which they replace [default: the file's name]
    #[arg(long, value_name = "ID", requires = "properties")]
    pub source_id: Option<String>,
    /// Make the node forget a policy
    #[arg(long, value_name = "ID", group = "what")]
    pub withdraw_policy: Option<String>,
    /// Make the node forget a property source
    #[arg(long, value_name = "ID", group = "what")]
    pub withdraw_properties: Option<String>,
    /// The node's name, with its namespace
    #[arg(long, value_name = "NAME", default_value = "/safecount")]
    pub node: String,
    /// How long to wait for the node, and for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// Arguments for ROS, such as --ros-args --enclave /operator
    #[arg(last = true, value_name = "ROS_ARGUMENTS")]
    pub ros: Vec<String>,
}
