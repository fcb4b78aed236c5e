//! Gym's and Gymnasium's spaces, as a policy flattens them.

use safecount_core::error::{Error, Result};

use super::data::DataMember;
use crate::pickle::Value;
use crate::torch::shown;

/// Of the elements in all spaces together.
const MAX_WIDTH: usize = 1 << 22;

pub(super) enum Space {
    /// The ends of each element.
    Box(Vec<[f64; 2]>),
    /// How many each discrete choice has. An observed one is one-hot.
    Choices(Vec<usize>),
    Switches(usize),
}

/// One entry of a `Dict` observation, or the whole of another.
pub(super) struct Part {
    pub key: Option<String>,
    pub space: Space,
    /// Whether it is a box with one axis, along which frames are stacked.
    pub is_flat: bool,
}

/// In the order in which the policy joins them.
pub(super) fn observations(data: &DataMember) -> Result<Vec<Part>> {
    let pickle = data.required("observation_space")?;
    let root = pickle.root();
    let entries: Vec<_> = match root.attribute("spaces").filter(|_| class(root) == "Dict") {
        Some(all) => all.entries().map(|(key, it)| (key.text(), it)).collect(),
        None => vec![(None, root)],
    };
    let (mut parts, mut width) = (Vec::new(), 0usize);
    for (key, value) in entries {
        let space = observed(value).map_err(|error| error.at("observation_space"))?;
        width = width.saturating_add(space.width());
        if width > MAX_WIDTH || parts.len() > 1024 || key.is_some_and(|it| it.len() > 1024) {
            return Err(Error::unsupported("the observation is too large"));
        }
        let key = key.map(String::from);
        let is_flat = value
            .attribute("low")
            .and_then(Value::array)
            .is_some_and(|it| it.shape().len() == 1);
        parts.push(Part {
            key,
            space,
            is_flat,
        });
    }
    Ok(parts)
}

pub(super) fn actions(data: &DataMember) -> Result<Space> {
    Space::read(data.required("action_space")?.root()).map_err(|error| error.at("action_space"))
}

/// Whether a discrete action space starts elsewhere than at 0.
pub(super) fn has_offset(data: &DataMember) -> Result<bool> {
    let space = data.required("action_space")?;
    let start = space.root().attribute("start");
    let starts = start.and_then(|it| {
        it.array()
            .map(|all| all.values())
            .or(Some(vec![it.number()?]))
    });
    Ok(starts.is_some_and(|all| all.iter().any(|&it| it != 0.0)))
}

fn observed(value: Value) -> Result<Space> {
    let low = value.attribute("low").and_then(Value::array);
    if low.is_some_and(|it| it.shape().len() == 3 && !it.is_float()) {
        return Err(Error::unsupported(
            "it is an image; export the policy to ONNX",
        ));
    }
    Space::read(value)
}

fn class(value: Value<'_>) -> &str {
    let name = value.class().and_then(|it| it.rsplit('.').next());
    name.unwrap_or_default()
}

impl Space {
    fn read(value: Value) -> Result<Self> {
        let numbers = |key| {
            let entry = value.attribute(key)?;
            let listed = || entry.items()?.map(Value::number).collect();
            let array = entry.array().filter(|it| it.len() <= MAX_WIDTH);
            let array = array.map(|it| it.values());
            array
                .or_else(listed)
                .or_else(|| Some(vec![entry.number()?]))
        };
        let counts = |key| {
            let count = |it: f64| {
                (1.0..=MAX_WIDTH as f64)
                    .contains(&it)
                    .then_some(it as usize)
            };
            numbers(key)?
                .into_iter()
                .map(count)
                .collect::<Option<Vec<_>>>()
        };
        let space = match class(value) {
            "Box" => numbers("low").zip(numbers("high")).and_then(|(low, high)| {
                let ends: Vec<_> = low.iter().zip(&high).map(|(&a, &b)| [a, b]).collect();
                let is_sane = |&[a, b]: &[f64; 2]| a <= b && a < f64::MAX && b > f64::MIN;
                (low.len() == high.len() && ends.iter().all(is_sane)).then_some(Self::Box(ends))
            }),
            "Discrete" => counts("n").map(Self::Choices),
            "MultiDiscrete" => counts("nvec").map(Self::Choices),
            "MultiBinary" => counts("n")
                .filter(|shape| shape.len() <= 32)
                .map(|sizes| Self::Switches(sizes.into_iter().fold(1, usize::saturating_mul))),
            other => return Err(Error::unsupported(format!("a `{other}` space is not read"))),
        };
        space.ok_or_else(|| Error::invalid("the space is damaged"))
    }

    pub(super) fn width(&self) -> usize {
        match self {
            Self::Box(ends) => ends.len(),
            Self::Choices(counts) => counts.iter().sum(),
            Self::Switches(count) => *count,
        }
    }
}

/// Which inputs each part takes, unless that is plain.
pub(super) fn layout(parts: &[Part]) -> Option<String> {
    let mut next = 0;
    let describe = |part: &Part| {
        let first = next;
        next += part.space.width();
        let name = shown(part.key.as_deref().unwrap_or("the observation"));
        let is_one_hot = matches!(part.space, Space::Choices(_));
        let coding = if is_one_hot { " (one-hot)" } else { "" };
        format!("{name}{coding} from {first} to {}", next.saturating_sub(1))
    };
    let is_plain = matches!(
        parts,
        [Part {
            key: None,
            space: Space::Box(_),
            ..
        }]
    );
    let all: Vec<_> = parts.iter().map(describe).collect();
    (!is_plain).then(|| format!("the inputs are {}", all.join(", ")))
}

pub(super) fn ranges(ends: &[[f64; 2]]) -> String {
    let range = |&[low, high]: &[f64; 2]| format!("[{}, {}]", low as f32, high as f32);
    ends.iter().map(range).collect::<Vec<_>>().join(", ")
}
