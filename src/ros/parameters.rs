//! Serves the parameters to `ros2 param`, read-only.

use std::sync::{Arc, Mutex, PoisonError};

use r2r::{Error, Node, Parameter, ParameterValue, RosParams};

use crate::Fatal;
use crate::settings::{self, Parameters, Settings};

/// Validates the start-up parameters, and starts the parameter services on the tokio runtime.
pub fn declare(node: &mut Node) -> Result<Settings, Fatal> {
    let parameters = {
        let given = node.params.lock().unwrap_or_else(PoisonError::into_inner);
        settings::complete(&given)?
    };
    let settings = Settings::new(&parameters)?;
    let read_only = Arc::new(Mutex::new(ReadOnly(parameters)));
    let (services, _changes) = node.make_derived_parameter_handler(read_only)?;
    tokio::spawn(services);
    Ok(settings)
}

/// r2r's own handler accepts every change, though the node would not act on it.
struct ReadOnly(Parameters);

impl RosParams for ReadOnly {
    fn register_parameters(
        &mut self,
        _prefix: &str,
        _parameter: Option<Parameter>,
        served: &mut Parameters,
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
