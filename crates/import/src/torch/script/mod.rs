//! TorchScript archives. Their stored code is read as data, and followed once for an unknown input:
//! conditions on shapes and flags are decided, and operations on tensors become steps.

mod activations;
mod interpreter;
mod layout;
mod names;
mod operators;
mod scalars;
mod signatures;
mod syntax;
mod tensors;
#[cfg(test)]
mod tests;
mod value;
mod windows;

use std::collections::{HashMap, HashSet};

use safecount_core::error::{Error, Result};
use safecount_core::limits::Limit;
use safecount_core::network::Network;

use super::extras;
use super::file::File;
use super::operators::{finish, start};
use crate::archive::Archive;
use crate::hints::fill_in;
use crate::{Hints, Imported, naming, pickle};
use interpreter::Interpreter;
use value::Value;

const CODE: Limit = Limit::new("its code takes", 8 << 20, "bytes");

struct ScriptModule {
    data: File,
    constants: File,
    /// By module name, such as `__torch__.torch.nn.functional`.
    code: HashMap<String, Vec<syntax::Line>>,
}

pub(super) fn read(archive: &mut Archive, folder: &str, hints: &Hints) -> Result<Imported> {
    let script = ScriptModule::read(archive, folder)?;
    let output = hints.output();
    let shapes = match (hints.input_shape(), traced_shape(archive, folder)) {
        (Some(shape), _) => super::with_and_without_batch(shape),
        (None, Some(shape)) => vec![shape],
        (None, None) => super::with_and_without_batch(&[script.input_width(output)?]),
    };
    let (network, read) = super::first_fit(shapes, |shape| script.lower(shape, output))?;
    let mut imported = Imported::new(network, "TorchScript");
    imported.pass_over(script.unread(&read)?);
    let extras = format!("{folder}extra/");
    imported.pass_over(
        archive
            .names()
            .iter()
            .filter_map(|it| it.strip_prefix(&extras)),
    );
    let training = script.data.root().attribute("training");
    if training.and_then(pickle::Value::bool) == Some(true) {
        let note = "saved in training mode, and read as after eval()";
        imported.notes.push(note.into());
    }
    if let Some(output) = output {
        imported.notes.push(format!("took output {output}"));
    }
    Ok(imported)
}

/// Recent versions keep the shape that was traced. Its batch becomes one observation.
fn traced_shape(archive: &mut Archive, folder: &str) -> Option<Vec<usize>> {
    let file = File::zipped(archive, folder, "traced_inputs").ok()?;
    let is_tensor = |it: &pickle::Value| it.class() == Some("torch._utils._rebuild_tensor_v2");
    let mut shape = file.values().find(is_tensor)?.argument(2)?.sizes()?;
    if let [batch, _, ..] = &mut shape[..] {
        *batch = 1;
    }
    Some(shape)
}

impl ScriptModule {
    fn read(archive: &mut Archive, folder: &str) -> Result<Self> {
        let data = File::zipped(archive, folder, "data")?;
        super::refuse_by_class(&data)?;
        let (mut code, mut size) = (HashMap::new(), 0);
        let prefix = format!("{folder}code/");
        for name in archive.names().to_vec() {
            let path = name.strip_prefix(&prefix);
            if let Some(path) = path.and_then(|it| it.strip_suffix(".py")) {
                let text = archive.read(&name)?;
                size += text.len();
                CODE.check(size)?;
                let lines = syntax::lines(&String::from_utf8_lossy(&text));
                code.insert(path.replace('/', "."), lines);
            }
        }
        Ok(Self {
            data,
            constants: File::zipped(archive, folder, "constants")?,
            code,
        })
    }

    /// The code does not state it, so this follows the input to the first thing that it must fit.
    fn input_width(&self, output: Option<&str>) -> Result<usize> {
        let (builder, input) = start(&[1, 1])?;
        let mut interpreter = Interpreter::new(self, builder, true);
        let result = interpreter.forward(input).and_then(|it| choose(it, output));
        match interpreter.input_width {
            Some(width) => Ok(width),
            None => Err(result.err().unwrap_or_else(super::needs_input_shape)),
        }
    }

    /// The network, and the identities of the stored values that `forward` looked at.
    fn lower(&self, shape: Vec<usize>, output: Option<&str>) -> Result<(Network, HashSet<usize>)> {
        let (builder, input) = start(&shape)?;
        let mut interpreter = Interpreter::new(self, builder, false);
        let result = choose(interpreter.forward(input)?, output)?;
        let result = interpreter.tensors.get(result)?;
        Ok((finish(interpreter.builder, &result)?, interpreter.read))
    }

    /// The names of the stored numbers that are not among those `read`, nor beside a statistic that is.
    fn unread(&self, read: &HashSet<usize>) -> Result<Vec<String>> {
        let (read, unread): (Vec<_>, Vec<_>) = extras::of(&self.data)?
            .into_iter()
            .partition(|it| read.contains(&it.identity));
        let applies_some = read.iter().any(|it| naming::is_statistic(&it.name));
        // A trace has its flags and single numbers in the code.
        let names = unread
            .into_iter()
            .filter(|it| it.floats.is_some())
            .map(|it| it.name);
        Ok(names
            .filter(|it| !(applies_some && naming::is_statistic(it)))
            .collect())
    }
}

fn choose(result: Value, output: Option<&str>) -> Result<tensors::Handle> {
    let all = result.items().unwrap_or(std::slice::from_ref(&result));
    let last = all.len().saturating_sub(1);
    let chosen = match (output, all) {
        (None, [only]) => only,
        (None, _) => {
            let key = format!("output: '?'  # its position, from '0' to '{last}'");
            return Err(fill_in("`forward` returns several results", &[key]));
        }
        (Some(name), _) => name
            .parse()
            .ok()
            .and_then(|at: usize| all.get(at))
            .ok_or_else(|| {
                let cause = format!("`{name}` is not a result's position, from '0' to '{last}'");
                Error::mismatch(cause).at("network.output")
            })?,
    };
    chosen.handle()
}
