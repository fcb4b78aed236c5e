//! The place of one setting, and the values that it takes.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::Value;

/// Stores a value. The error is the cause of refusing it.
type Setter<'a> = Box<dyn FnOnce(&Value) -> Result<(), String> + 'a>;

/// A field of some settings, with its present value and the check of a new one.
pub struct Field<'a> {
    pub(super) value: Option<Value>,
    pub(super) set: Setter<'a>,
}

impl<'a> Field<'a> {
    /// A field that now shows as `value`. The error of `parse` is the cause of a refusal.
    pub fn checked<T>(
        place: &'a mut T,
        value: impl Into<Option<Value>>,
        parse: impl FnOnce(&Value) -> Result<T, String> + 'a,
    ) -> Self {
        Self {
            value: value.into(),
            set: Box::new(|value| parse(value).map(|parsed| *place = parsed)),
        }
    }

    /// Likewise, where a refusal says what was `expected`.
    pub fn new<T>(
        place: &'a mut T,
        value: impl Into<Option<Value>>,
        expected: impl Display + 'a,
        parse: impl FnOnce(&Value) -> Option<T> + 'a,
    ) -> Self {
        Self::checked(place, value, move |value| {
            parse(value).ok_or_else(|| format!("expected {expected}, found {value}"))
        })
    }

    /// True or false.
    pub fn flag(place: &'a mut bool) -> Self {
        let value = Value::Bool(*place);
        Self::new(place, value, "true or false", |value| match *value {
            Value::Bool(flag) => Some(flag),
            _ => None,
        })
    }

    /// A number within `range`.
    pub fn number(place: &'a mut f64, range: RangeInclusive<f64>) -> Self {
        let (value, expected) = (Value::Number(*place), span("a number", &range));
        Self::new(place, value, expected, move |it| {
            it.number().filter(|it| range.contains(it))
        })
    }

    /// A number from 0 to 1, which need not be set.
    pub fn rate(place: &'a mut Option<f64>) -> Self {
        let (value, range) = (place.map(Value::Number), 0.0..=1.0);
        Self::new(place, value, span("a number", &range), move |it| {
            it.number().filter(|it| range.contains(it)).map(Some)
        })
    }

    /// Seconds within `range`.
    pub fn seconds(place: &'a mut Duration, range: RangeInclusive<f64>) -> Self {
        let value = Value::Number(place.as_secs_f64());
        Self::new(place, value, span("seconds", &range), move |it| {
            Duration::try_from_secs_f64(it.number().filter(|it| range.contains(it))?.abs()).ok()
        })
    }

    /// A whole number within `range`.
    pub fn whole<T>(place: &'a mut T, range: RangeInclusive<i64>) -> Self
    where
        T: Copy + TryFrom<i64> + TryInto<i64>,
    {
        let value = (*place).try_into().ok().map(Value::Integer);
        Self::new(
            place,
            value,
            span("a whole number", &range),
            move |it| match *it {
                Value::Integer(whole) if range.contains(&whole) => T::try_from(whole).ok(),
                _ => None,
            },
        )
    }

    /// One of some named values.
    pub fn choice<T: Copy + PartialEq>(place: &'a mut T, choices: &'a [(&str, T)]) -> Self {
        let chosen = choices.iter().find(|choice| choice.1 == *place);
        let value = chosen.map(|choice| Value::Text(choice.0.into()));
        let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        Self::new(
            place,
            value,
            format!("one of {}", words.join(", ")),
            |value| {
                let is_named = |it: &&(&str, T)| matches!(value, Value::Text(word) if word == it.0);
                choices.iter().find(is_named).map(|choice| choice.1)
            },
        )
    }
}

fn span(what: &str, range: &RangeInclusive<impl Display>) -> String {
    format!("{what} from {} to {}", range.start(), range.end())
}
