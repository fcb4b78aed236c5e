//! Chooses a model's output, and joins the inputs that it reads into the network's one vector.

use safecount_core::error::{Error, Result};

use crate::hints::fill_in;
use crate::tensor::{Tensor, TensorBuilder, check_not_batched, shape};
use crate::{Hints, Imported, naming};

/// The model is lowered once more for each input, to learn whether the output reads it.
const MOST_INPUTS: usize = 32;

pub(crate) struct Input {
    pub name: String,
    /// Or why it cannot be part of the network's input.
    pub shape: Result<Vec<usize>>,
}

pub(crate) type Outputs = Vec<(String, Result<Tensor>)>;

impl Input {
    /// `None` is a size that the model leaves open, which only a batch's may be.
    pub(crate) fn new(name: &str, sizes: Result<Vec<Option<usize>>>) -> Self {
        let shape = sizes.and_then(|sizes| {
            let fixed = sizes.iter().enumerate().map(|(axis, &size)| match size {
                Some(size @ 1..) => Ok(size),
                None if axis == 0 && sizes.len() > 1 => Ok(1),
                _ => Err(Error::unsupported(format!(
                    "axis {axis} has no fixed size, which only a leading batch axis may lack"
                ))),
            });
            let shape = fixed.collect::<Result<Vec<_>>>()?;
            shape::count(&shape).map(|_| shape)
        });
        let name = name.escape_debug().to_string();
        Self {
            shape: shape.map_err(|error| error.at(format!("input `{name}`"))),
            name,
        }
    }
}

pub(crate) fn check_inputs(count: usize) -> Result<()> {
    if !(1..=MOST_INPUTS).contains(&count) {
        let cause = format!("the model has {count} inputs, and must have 1 to {MOST_INPUTS}");
        return Err(Error::unsupported(cause));
    }
    Ok(())
}

/// The network of a model that `run` lowers, given a tensor for each of `inputs`.
pub(crate) fn trace(
    format: &'static str,
    inputs: &[Input],
    file_size: usize,
    hints: &Hints,
    run: impl Fn(&mut TensorBuilder, Vec<Result<Tensor>>) -> Result<Outputs>,
) -> Result<Imported> {
    check_inputs(inputs.len())?;
    let mut cost = 0;
    let mut attempt = |taken: &[bool]| -> Result<(TensorBuilder, Outputs)> {
        let (mut builder, tensors) = start(inputs, taken, file_size)?;
        let outputs = run(&mut builder, tensors)?;
        builder.add_cost_to(&mut cost)?;
        Ok((builder, outputs))
    };
    let mut taken: Vec<_> = inputs.iter().map(|input| input.shape.is_ok()).collect();
    let (mut builder, mut outputs) = attempt(&taken)?;
    let chosen = choose(&outputs, hints)?;
    let mut result = join(&mut builder, &outputs, &chosen)?;
    for index in 0..inputs.len() {
        if !taken[index] || taken.iter().filter(|&&it| it).count() == 1 {
            continue;
        }
        taken[index] = false;
        let (mut smaller, others) = attempt(&taken)?;
        match join(&mut smaller, &others, &chosen) {
            Ok(tensor) => (builder, outputs, result) = (smaller, others, tensor),
            Err(_) => taken[index] = true,
        }
    }
    let mut notes = input_notes(inputs, &taken);
    notes.extend(output_note(&outputs, &chosen));
    let read = inputs.iter().zip(&taken).filter(|it| *it.1);
    let read = read.flat_map(|(it, _)| Some((it.name.clone(), it.shape.as_deref().ok()?)));
    let shapes: Vec<_> = read.clone().map(|it| it.1).collect();
    if !result.varies() || shapes.is_empty() {
        return Err(Error::invalid("the output does not depend on any input"));
    }
    let network = builder.finish(&result, &mut notes)?;
    check_not_batched(&network, "observation", &shapes)?;
    let keys: Vec<_> = read
        .map(|(name, shape)| (name, shape.iter().product()))
        .collect();
    let skipped = (0..outputs.len()).filter(|index| !chosen.contains(index));
    Ok(Imported {
        notes,
        is_stochastic: skipped
            .into_iter()
            .any(|it| naming::is_spread(&outputs[it].0)),
        input_keys: if keys.len() > 1 { keys } else { Vec::new() },
        ..Imported::new(network, format)
    })
}

fn start(
    inputs: &[Input],
    taken: &[bool],
    file_size: usize,
) -> Result<(TensorBuilder, Vec<Result<Tensor>>)> {
    let shapes = inputs.iter().zip(taken).map(|(input, &taken)| {
        let shape = input.shape.as_deref().map_err(Error::clone)?;
        (taken.then_some(shape)).ok_or_else(|| Error::invalid("the input is left out"))
    });
    let present: Vec<_> = shapes.clone().flatten().collect();
    let (builder, tensors) = TensorBuilder::new(&present, file_size)?;
    let mut tensors = tensors.into_iter();
    let all = shapes.flat_map(|shape| shape.map(|_| tensors.next()).transpose());
    Ok((builder, all.collect()))
}

/// The positions of the outputs that make the action.
fn choose(outputs: &Outputs, hints: &Hints) -> Result<Vec<usize>> {
    let names = listed(outputs.iter().map(|(name, _)| name));
    if let Some(wanted) = hints.output() {
        let find = |name: &str| outputs.iter().position(|output| output.0 == name.trim());
        let found = find(wanted).map(|index| vec![index]);
        return (found.or_else(|| wanted.split(',').map(find).collect())).ok_or_else(|| {
            let cause = format!("there is no `{}`, only {names}", wanted.escape_debug());
            Error::mismatch(cause).at("network.output")
        });
    }
    // No description would help, and the first fault may be that the policy is recurrent.
    if let [(_, Err(error)), ..] = &outputs[..]
        && outputs.iter().all(|output| output.1.is_err())
    {
        return Err(error.clone());
    }
    let mut results = outputs.iter().flat_map(|output| &output.1);
    let has_softmax = results.any(Tensor::is_normalised);
    let is_critic = |index: usize| match &outputs[index] {
        (name, Ok(tensor)) => tensor.elements() == 1 && (has_softmax || names_critic(name)),
        (name, Err(_)) => names_critic(name),
    };
    let actors = (0..outputs.len()).filter(|&index| outputs.len() == 1 || !is_critic(index));
    match actors.collect::<Vec<_>>() {
        _ if outputs.is_empty() => Err(Error::invalid("the model has no output")),
        actors if actors.len() == 1 => Ok(actors),
        _ => Err(fill_in(
            "the model has several outputs, and does not say which is the action",
            &[format!("output: ?  # {names}, or several with commas")],
        )),
    }
}

fn names_critic(name: &str) -> bool {
    let name = name.to_lowercase();
    let words = name.split(|letter: char| !letter.is_alphabetic());
    let fillers = ["", "state", "out", "output", "head", "layer", "dense"];
    let mut words = words.filter(|word| !fillers.contains(word)).peekable();
    words.peek().is_some() && words.all(|word| matches!(word, "critic" | "value" | "vf"))
}

fn join(builder: &mut TensorBuilder, outputs: &Outputs, chosen: &[usize]) -> Result<Tensor> {
    let flat = chosen.iter().map(|&index| {
        let output = outputs.get(index).map(|output| output.1.clone());
        let tensor = output.ok_or_else(|| Error::invalid("the output is missing"))??;
        tensor.reshaped(&[tensor.elements()])
    });
    match &flat.collect::<Result<Vec<_>>>()?[..] {
        [one] => Ok(one.clone()),
        several => builder.concatenate(several, 0),
    }
}

fn input_notes(inputs: &[Input], taken: &[bool]) -> Vec<String> {
    let (mut notes, mut places, mut next) = (Vec::new(), Vec::new(), 0);
    for (Input { name, shape }, taken) in inputs.iter().zip(taken) {
        if let (Ok(shape), true) = (shape, taken) {
            let start = next;
            next += shape.iter().product::<usize>();
            places.push(format!("`{name}` is {start} to {}", next - 1));
        } else {
            notes.push(format!(
                "skipped input `{name}`, which the output does not read"
            ));
        }
    }
    if places.len() > 1 {
        notes.insert(0, format!("joined the inputs: {}", places.join(", ")));
    }
    notes
}

fn output_note(outputs: &Outputs, chosen: &[usize]) -> Option<String> {
    let name = |index: usize| &outputs[index].0;
    let skipped = (0..outputs.len()).filter(|index| !chosen.contains(index));
    let (taken, skipped) = (chosen.iter().copied().map(name), listed(skipped.map(name)));
    (!skipped.is_empty()).then(|| format!("took output {}; skipped {skipped}", listed(taken)))
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names = names.map(|name| format!("`{}`", name.escape_debug()));
    names.collect::<Vec<_>>().join(", ")
}
