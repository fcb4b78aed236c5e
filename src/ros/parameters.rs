//! Reads the parameters at start-up, and serves them to `ros2 param`, read-only.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use r2r::indexmap::IndexMap;
use r2r::{Error, Node, Parameter, ParameterValue, RosParams};
use safecount::parameters::{self, Overrides, Parameters, Value};

use crate::Fatal;
use crate::settings::Settings;

type Served = IndexMap<String, Parameter>;

/// Validates the start-up parameters, and starts the parameter services on the tokio runtime.
pub fn declare(node: &mut Node) -> Result<Settings, Fatal> {
    let given = given(&node.fully_qualified_name()?)?;
    let settings = Settings::new(given.iter().map(|(name, value)| (&**name, value)))?;
    let serve = |it: parameters::Parameter| {
        let (value, description) = (served(given.get(it.name), it.default), it.description);
        (it.name.to_owned(), Parameter { value, description })
    };
    let read_only = ReadOnly(Settings::parameters().into_iter().map(serve).collect());
    let (services, _changes) =
        node.make_derived_parameter_handler(Arc::new(Mutex::new(read_only)))?;
    tokio::spawn(services);
    Ok(settings)
}

fn served(given: Option<&Value>, default: Option<Value>) -> ParameterValue {
    let is_real = matches!(default, None | Some(Value::Number(_)));
    match given.cloned().or(default) {
        None => ParameterValue::NotSet,
        // People write `time_limit:=10`.
        Some(Value::Integer(whole)) if is_real => ParameterValue::Double(whole as f64),
        Some(Value::Integer(whole)) => ParameterValue::Integer(whole),
        Some(Value::Bool(flag)) => ParameterValue::Bool(flag),
        Some(Value::Number(number)) => ParameterValue::Double(number),
        Some(Value::Text(text)) => ParameterValue::String(text),
        Some(Value::Texts(texts)) => ParameterValue::StringArray(texts),
    }
}

/// What the command line gives the node with this full name. r2r's own reading drops most wildcards.
fn given(node: &str) -> Result<IndexMap<String, Value>, Fatal> {
    let (overrides, mut given) = (overrides()?, IndexMap::new());
    for (name, it) in overrides.of(node).unwrap_or_default() {
        let value =
            (it.value()).map_err(|cause| format!("{}: parameter {name}: {cause}", it.source))?;
        given.insert(name.into(), value.clone());
    }
    let mut others = overrides.passed_over(node, &|_| true);
    others.retain(|key| key.rsplit('/').next() == node.rsplit('/').next());
    if !others.is_empty() {
        log::warn!(
            "this is {node}, so it does not read the parameters under {}",
            others.join(", ")
        );
    }
    Ok(given)
}

/// ROS has checked the arguments already.
fn overrides() -> Result<Overrides, Fatal> {
    let (mut overrides, mut arguments) = (Overrides::default(), std::env::args());
    let mut is_for_ros = false;
    while let Some(argument) = arguments.next() {
        match (argument.as_str(), is_for_ros) {
            ("--ros-args", _) => is_for_ros = true,
            ("--", _) => is_for_ros = false,
            ("-p" | "--param", true) => overrides.read_rule(&arguments.next().unwrap_or_default()),
            ("--params-file", true) => {
                let path = arguments.next().unwrap_or_default();
                match std::fs::metadata(&path) {
                    Ok(it) if it.file_type().is_fifo() => {
                        return Err(format!("{path}: a parameter file must not be a pipe").into());
                    }
                    Ok(it) if it.len() == 0 => {}
                    _ => overrides.read_file(Path::new(&path))?,
                }
            }
            _ => {}
        }
    }
    Ok(overrides)
}

/// r2r's own handler accepts every change, though the node would not act on it.
struct ReadOnly(Served);

impl RosParams for ReadOnly {
    fn register_parameters(
        &mut self,
        _prefix: &str,
        _parameter: Option<Parameter>,
        served: &mut Served,
    ) -> r2r::Result<()> {
        *served = std::mem::take(&mut self.0);
        Ok(())
    }

    /// r2r then answers from what was registered.
    fn get_parameter(&mut self, name: &str) -> r2r::Result<ParameterValue> {
        Err(Error::InvalidParameterName { name: name.into() })
    }

    fn set_parameter(&mut self, name: &str, value: &ParameterValue) -> r2r::Result<()> {
        self.check_parameter(name, value)
    }

    fn check_parameter(&self, name: &str, _value: &ParameterValue) -> r2r::Result<()> {
        Err(Error::ParameterValueConv {
            name: name.into(),
            msg: "parameters are read only at start-up".into(),
        })
    }
}
