//! Changes that keep an input's syntax, so that they reach the code behind the decoders.

use std::ops::Range;

use prost::encoding::{decode_varint, encode_varint};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::Parcel;

#[rustfmt::skip]
const INTEGERS: [i64; 12] = [
    i64::MIN, i32::MIN as i64, -1000, 255, 4096, 65_536, 1 << 22, (1 << 24) - 1, 1 << 24,
    i32::MAX as i64, 1 << 32, i64::MAX,
];
#[rustfmt::skip]
const ODD_VALUES: [&str; 16] = [
    "0.5", "-0.0", "1e-320", "1e38", "1e308", "-1e1000", "1e-1000", "18446744073709551615", ".inf",
    "NaN", "null", "true", "false", "[]", "{}", "None",
];

pub struct Mutator<'a> {
    random: Pcg64,
    words: &'a [String],
    /// Changes bytes with no regard for their syntax.
    blindly: fn(&mut Vec<u8>),
}

/// A protobuf field's key, and its value without the length.
type Field = (u64, Vec<u8>);

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, words: &'a [String], blindly: fn(&mut Vec<u8>)) -> Self {
        Self {
            random: Pcg64::seed_from_u64(seed),
            words,
            blindly,
        }
    }

    pub fn input(&mut self, input: &[u8]) -> Vec<u8> {
        let mut parcel = Parcel::unpack(input);
        let weight = |(name, bytes): (&String, &Vec<u8>)| match name.rsplit('/').nth(1) {
            Some("data" | "constants") => 1,
            _ => 1 + bytes.len().isqrt(),
        };
        let chosen = self.weighted(parcel.0.iter().map(weight));
        if let Some(part) = parcel.0.values_mut().nth(chosen) {
            self.part(part);
        }
        parcel.pack()
    }

    fn part(&mut self, bytes: &mut Vec<u8>) {
        if bytes.is_empty() || self.below(6) == 0 {
            (self.blindly)(bytes);
        } else if is_text(bytes) || (bytes[0] == 0x80 && self.below(3) == 0) {
            self.text(bytes);
        } else if fields(bytes).is_some() {
            *bytes = self.message(bytes, bytes, &mut Vec::new());
        } else {
            self.binary(bytes);
        }
    }

    fn below(&mut self, count: usize) -> usize {
        self.random.random_range(0..count.max(1))
    }

    fn weighted(&mut self, weights: impl Iterator<Item = usize> + Clone) -> usize {
        let (wanted, mut total) = (self.below(weights.clone().sum()), 0);
        let before = weights.take_while(|weight| {
            total += weight;
            total <= wanted
        });
        before.count()
    }

    fn integer(&mut self) -> i64 {
        match self.below(8) {
            0 | 1 => INTEGERS[self.below(INTEGERS.len())],
            2 => self.below(160) as i64,
            _ => self.below(9) as i64 - 3,
        }
    }

    fn word(&mut self) -> Vec<u8> {
        self.words[self.below(self.words.len())].clone().into()
    }

    /// Overwrites a number, since offsets and lengths would not survive a shift.
    fn binary(&mut self, bytes: &mut [u8]) {
        let (start, width) = (self.below(bytes.len()), 1 << self.below(4));
        let used = bytes[start..].iter().position(|&byte| byte != 0);
        let at = (start + used.unwrap_or(0)) / width * width;
        let number = match self.below(8) {
            0 => i64::from(bytes[at]) + self.integer() % 9,
            1 => i64::from(bytes[self.below(bytes.len())]),
            2 => f32::INFINITY.to_bits().into(),
            _ => self.integer(),
        };
        for (place, byte) in bytes[at..].iter_mut().zip(&number.to_le_bytes()[..width]) {
            *place = *byte;
        }
    }

    fn text(&mut self, text: &mut Vec<u8>) {
        let unit = [number, word, word, group, item, line][self.below(6)];
        let [mut span, other] = [(); 2].map(|()| unit(text, self.below(text.len())));
        let new = match self.below(8) {
            0 => Vec::new(),
            1 => text[span.clone()].repeat(2 << self.below(3)),
            2 => [&text[span.clone()], &text[other]].concat(),
            3 | 4 => text[other].to_vec(),
            5 => {
                span = word(text, span.start);
                self.word()
            }
            6 => ODD_VALUES[self.below(ODD_VALUES.len())].into(),
            _ => {
                span = number(text, span.start);
                self.integer().to_string().into()
            }
        };
        text.splice(span, new);
    }

    /// `path` holds the keys that lead from `whole` to this message.
    fn message(&mut self, bytes: &[u8], whole: &[u8], path: &mut Vec<u64>) -> Vec<u8> {
        let mut all = fields(bytes).unwrap_or_default();
        let at = self.weighted(all.iter().map(|field| 2 + field.1.len().isqrt()));
        let (key, mut value) = all.remove(at);
        path.push(key);
        let is_message = key & 7 == 2 && !is_text(&value) && fields(&value).is_some();
        match self.below(if is_message { 24 } else { 8 }) {
            0 => return encoded(&all),
            1 => all.insert(at, (key, self.relative(whole, path).unwrap_or_default())),
            2 | 3 => value = self.relative(whole, path).unwrap_or(value),
            _ if is_message => value = self.message(&value, whole, path),
            _ if key & 7 == 0 => {
                value.clear();
                encode_varint(self.integer() as u64, &mut value);
            }
            _ if key & 7 == 2 && value.starts_with(b"{") => self.text(&mut value),
            _ if key & 7 == 2 && is_text(&value) => value = self.word(),
            _ => self.binary(&mut value),
        }
        all.insert(at, (key, value));
        encoded(&all)
    }

    /// Any value that the same keys lead to, such as another node's operand.
    fn relative(&mut self, bytes: &[u8], path: &[u64]) -> Option<Vec<u8>> {
        let mut alike = fields(bytes)?;
        alike.retain(|field| field.0 == path[0]);
        let (_, value) = alike.get(self.below(alike.len()))?;
        match &path[1..] {
            [] => Some(value.clone()),
            rest => self.relative(value, rest),
        }
    }
}

fn is_text(bytes: &[u8]) -> bool {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n');
    bytes.first() != Some(&b'\n') && bytes.iter().take(64).all(is_plain)
}

/// `None` unless it is a message with at least one field.
fn fields(mut rest: &[u8]) -> Option<Vec<Field>> {
    let mut all = Vec::new();
    while all.is_empty() || !rest.is_empty() {
        let key = decode_varint(&mut rest).ok().filter(|&key| key >= 8)?;
        let length = match key & 7 {
            0 => 1 + rest.iter().position(|&byte| byte < 0x80)?,
            1 => 8,
            2 => decode_varint(&mut rest).ok()? as usize,
            5 => 4,
            _ => return None,
        };
        all.push((key, rest.split_off(..length)?.to_vec()));
    }
    Some(all)
}

fn encoded(fields: &[Field]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (key, value) in fields {
        encode_varint(*key, &mut bytes);
        if key & 7 == 2 {
            encode_varint(value.len() as u64, &mut bytes);
        }
        bytes.extend_from_slice(value);
    }
    bytes
}

fn next(text: &[u8], from: usize, is_wanted: impl FnMut(&u8) -> bool) -> usize {
    let found = text[from..].iter().position(is_wanted);
    found.map_or(text.len(), |at| from + at)
}

fn around(text: &[u8], at: usize, belongs: fn(&u8) -> bool) -> Range<usize> {
    let before = text[..at].iter().rev().take_while(|it| belongs(it)).count();
    at - before..next(text, at, |it| !belongs(it))
}

fn number(text: &[u8], from: usize) -> Range<usize> {
    let belongs = |it: &u8| it.is_ascii_digit() || b"-.".contains(it);
    around(text, next(text, from, u8::is_ascii_digit), belongs)
}

fn word(text: &[u8], from: usize) -> Range<usize> {
    let belongs = |it: &u8| it.is_ascii_alphanumeric() || b"_<=>*/+".contains(it);
    around(text, next(text, from, belongs), belongs)
}

fn line(text: &[u8], from: usize) -> Range<usize> {
    let span = around(text, from, |&it| it != b'\n');
    span.start..text.len().min(span.end + 1)
}

/// Brackets and what they hold.
fn group(text: &[u8], from: usize) -> Range<usize> {
    let start = next(text, from, |it| b"([{".contains(it));
    start..text.len().min(close(text, start, 0) + 1)
}

/// A comma and what follows it in its list.
fn item(text: &[u8], from: usize) -> Range<usize> {
    let start = next(text, from, |&it| it == b',');
    start..close(text, start, b',')
}

/// The first unmatched closing bracket after `start`, or the first `separator` outside brackets.
fn close(text: &[u8], start: usize, separator: u8) -> usize {
    let mut depth = 0;
    next(text, text.len().min(start + 1), |byte| {
        depth += i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte));
        depth < 0 || (depth == 0 && *byte == separator)
    })
}
