//! Numbers, pairs, ranges and lists of numbers in YAML, which one visitor reads.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, SeqAccess, Visitor};

use super::decimal;
use crate::number::{Rational, rational};

/// A finite number.
#[derive(Clone, Debug)]
pub struct Number(pub Rational);

/// `[first, second]` in either order, or one number for both.
#[derive(Clone, Debug)]
pub struct Pair(pub Rational, pub Rational);

/// `[low, high]` with `low <= high`, or one number for both.
#[derive(Clone, Debug)]
pub struct Span {
    pub low: Rational,
    pub high: Rational,
}

/// One number, or a list of at least one.
#[derive(Debug)]
pub struct NumberList(pub Vec<Rational>);

/// One or more different ages of a scan, with 0 for the newest.
#[derive(Clone, Debug)]
pub struct Frames(pub Vec<usize>);

/// `[low, high]` with `low <= high`, or one number for both. An end may be `.inf`.
#[derive(Clone, Debug)]
pub struct OpenSpan([End; 2]);

/// An [`OpenSpan`] whose ends may be in either order, as those of a heading that wraps.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub span: OpenSpan,
    pub is_reversed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum End {
    Lowest,
    At(Rational),
    Highest,
}

impl OpenSpan {
    /// Whether the ends that are numbers lie within `range`.
    pub fn fits(&self, range: &Span) -> bool {
        self.0.iter().all(|end| match end {
            End::At(value) => range.clamp(value) == *value,
            End::Lowest | End::Highest => true,
        })
    }

    /// With each end moved to the nearest value of `range`.
    pub fn clipped_to(&self, range: &Span) -> Span {
        let [low, high] = self.0.each_ref().map(|end| match end {
            End::Lowest => range.low.clone(),
            End::At(value) => range.clamp(value),
            End::Highest => range.high.clone(),
        });
        Span { low, high }
    }

    pub fn floats(&self) -> [f64; 2] {
        self.0.each_ref().map(|end| match end {
            End::Lowest => f64::NEG_INFINITY,
            End::At(value) => rational::nearest(value),
            End::Highest => f64::INFINITY,
        })
    }
}

impl fmt::Display for OpenSpan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [low, high] = self.floats().map(decimal::show_float);
        match self.0[0] == self.0[1] {
            true => f.write_str(&low),
            false => write!(f, "[{low}, {high}]"),
        }
    }
}

impl Sweep {
    /// As written, if both are numbers.
    pub fn ends(&self) -> Option<[Rational; 2]> {
        match (self.span.0.clone(), self.is_reversed) {
            ([End::At(first), End::At(last)], false) | ([End::At(last), End::At(first)], true) => {
                Some([first, last])
            }
            _ => None,
        }
    }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = self.span.clone();
        written.0.rotate_left(self.is_reversed.into());
        written.fmt(f)
    }
}

impl Span {
    /// The nearest value within it.
    pub fn clamp(&self, value: &Rational) -> Rational {
        value.clamp(&self.low, &self.high).clone()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (low, high) = (decimal::show(&self.low), decimal::show(&self.high));
        match self.low == self.high {
            true => f.write_str(&low),
            false => write!(f, "[{low}, {high}]"),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Numbers::One.finite(deserializer)?.remove(0)))
    }
}

impl<'de> Deserialize<'de> for Pair {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let [first, second] = ends(Numbers::Pair.finite(deserializer)?);
        Ok(Self(first, second))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let [low, high] = ends(Numbers::Span.finite(deserializer)?);
        Ok(Self { low, high })
    }
}

impl<'de> Deserialize<'de> for OpenSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(ends(Numbers::OpenSpan.deserialize(deserializer)?)))
    }
}

impl<'de> Deserialize<'de> for Sweep {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut ends = ends(Numbers::Sweep.deserialize(deserializer)?);
        let is_reversed = !ends.is_sorted();
        ends.sort();
        let span = OpenSpan(ends);
        Ok(Self { span, is_reversed })
    }
}

impl<'de> Deserialize<'de> for NumberList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Numbers::List.finite(deserializer).map(Self)
    }
}

impl<'de> Deserialize<'de> for Frames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = |age: &Rational| {
            let frames = usize::try_from(age.numerator()).ok();
            frames.filter(|_| age.is_int()).ok_or_else(|| {
                de::Error::custom(format!(
                    "`frames_ago` counts 0 for the newest scan, 1 for the one before, and so on, \
                     not {}",
                    decimal::show(age)
                ))
            })
        };
        let NumberList(ages) = NumberList::deserialize(deserializer)?;
        let frames: Vec<_> = ages.iter().map(whole).collect::<Result<_, D::Error>>()?;
        let mut sorted = frames.clone();
        sorted.sort_unstable();
        if sorted.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(de::Error::custom("`frames_ago` lists a frame twice"));
        }
        Ok(Self(frames))
    }
}

fn ends<T: Clone>(all: Vec<T>) -> [T; 2] {
    [all[0].clone(), all[all.len() - 1].clone()]
}

/// What is expected. The visitor yields at least one number.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    One,
    Pair,
    Span,
    List,
    OpenEnd,
    OpenSpan,
    Sweep,
}

impl Numbers {
    /// For the kinds that are not open, whose numbers are all finite.
    fn finite<'de, D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Rational>, D::Error> {
        let number = |end| match end {
            End::At(number) => Some(number),
            End::Lowest | End::Highest => None,
        };
        Ok(self
            .deserialize(deserializer)?
            .into_iter()
            .filter_map(number)
            .collect())
    }
}

impl<'de> DeserializeSeed<'de> for Numbers {
    type Value = Vec<End>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<End>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Numbers {
    type Value = Vec<End>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::One => "a number",
            Self::Pair => "[first, last]",
            Self::Span | Self::OpenSpan | Self::Sweep => "[low, high] or one number",
            Self::List => "a number or a list of numbers",
            Self::OpenEnd => "a number or .inf",
        })
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Vec<End>, E> {
        Ok(vec![End::At(value.into())])
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Vec<End>, E> {
        Ok(vec![End::At(value.into())])
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Vec<End>, E> {
        Ok(vec![match (self, value) {
            (Self::OpenEnd | Self::OpenSpan | Self::Sweep, f64::INFINITY) => End::Highest,
            (Self::OpenEnd | Self::OpenSpan | Self::Sweep, f64::NEG_INFINITY) => End::Lowest,
            _ => End::At(decimal::shortest(value).map_err(E::custom)?),
        }])
    }

    fn visit_unit<E: de::Error>(self) -> Result<Vec<End>, E> {
        let expected: &dyn de::Expected = &self;
        Err(E::custom(format!("no value, expected {expected}")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<End>, A::Error> {
        let each = match self {
            Self::One | Self::OpenEnd => {
                return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
            }
            Self::OpenSpan | Self::Sweep => Self::OpenEnd,
            Self::Pair | Self::Span | Self::List => Self::One,
        };
        let mut all = Vec::new();
        while let Some(one) = list.next_element_seed(each)? {
            all.extend(one);
        }
        match (self, &all[..]) {
            (Self::List, []) => self.visit_unit(),
            (Self::Span | Self::OpenSpan, [low, high]) if low > high => {
                let [low, high] = [low, high].map(|end| match end {
                    End::Lowest => decimal::show_float(f64::NEG_INFINITY),
                    End::At(number) => decimal::show(number),
                    End::Highest => decimal::show_float(f64::INFINITY),
                });
                let cause =
                    format!("the bounds [{low}, {high}] are reversed; write the lower first");
                Err(de::Error::custom(cause))
            }
            (Self::List, _) | (_, [_, _]) => Ok(all),
            _ => Err(de::Error::invalid_length(all.len(), &self)),
        }
    }
}
