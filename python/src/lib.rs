//! `safecount._native`: the command's subcommands as jobs that Python follows, and a network's forward pass.

mod errors;
mod job;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use safecount::{Policy, cli};

    use crate::errors::raised;
    #[pymodule_export]
    use crate::job::Job;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, program: PathBuf, words: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(program, words))
    }

    #[pyfunction]
    fn manifest(py: Python, words: Vec<OsString>) -> PyResult<String> {
        py.detach(|| cli::manifest(&words))
            .map_err(|error| raised(py, error))
    }

    /// A policy's network.
    #[pyclass(frozen)]
    struct Network(Policy);

    #[pymethods]
    impl Network {
        #[new]
        fn new(py: Python, path: PathBuf, description: Option<PathBuf>) -> PyResult<Self> {
            let loaded = py.detach(|| match description {
                Some(description) => Policy::load_described(path, description),
                None => Policy::load(path),
            });
            loaded.map(Self).map_err(|error| raised(py, error.into()))
        }

        /// How many inputs and outputs it has.
        fn sizes(&self) -> (usize, usize) {
            (self.0.network().inputs(), self.0.network().outputs())
        }

        /// Both are rows of float32.
        fn run(&self, py: Python, inputs: &[u8]) -> Vec<u8> {
            py.detach(|| {
                let values = inputs.as_chunks().0.iter().copied().map(f32::from_ne_bytes);
                let (values, network) = (Vec::from_iter(values), self.0.network());
                let rows: Vec<_> = values.chunks_exact(network.inputs()).collect();
                let outputs = network.forward_each(&rows).into_iter();
                outputs
                    .flat_map(|it| it.after_head)
                    .flat_map(f32::to_ne_bytes)
                    .collect()
            })
        }
    }
}
