//! The small part of Python in which TorchScript prints its graphs.

use safecount_core::error::{Error, Result};

const MAX_DEPTH: usize = 100;

/// A statement or a block's heading, with the lines that continue it.
pub(super) struct Line {
    pub indent: usize,
    pub text: String,
}

pub(super) enum Expression<'t> {
    Int(i64),
    Float(f64),
    Text(&'t str),
    /// With its dots, as in `self.actor` or `torch.relu`.
    Name(&'t str),
    List(Vec<Self>),
    Attribute(Box<Self>, &'t str),
    Index(Box<Self>, Vec<Argument<'t>>),
    Call(Box<Self>, Vec<Argument<'t>>),
}

/// A value, and its keyword if it has one.
pub(super) type Argument<'t> = (Option<&'t str>, Expression<'t>);

pub(super) fn lines(source: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut open = 0;
    for raw in source.lines().filter(|it| !it.trim().is_empty()) {
        match lines.last_mut().filter(|_| open > 0) {
            Some(line) => line.text.push_str(raw),
            None => lines.push(Line {
                indent: raw.len() - raw.trim_start().len(),
                text: raw.trim().into(),
            }),
        }
        open += unquoted(raw).map(|it| nesting(it.1)).sum::<i64>();
    }
    lines
}

/// Splits off the first line, and the block under it.
pub(super) fn first(lines: &[Line]) -> Option<(&Line, &[Line], &[Line])> {
    let (first, rest) = lines.split_first()?;
    let inside = rest.iter().take_while(|it| it.indent > first.indent);
    let (block, rest) = rest.split_at(inside.count());
    Some((first, block, rest))
}

/// The line among `lines` themselves that starts with `start`, less that start, and its block.
pub(super) fn find<'l>(mut lines: &'l [Line], start: &str) -> Option<(&'l str, &'l [Line])> {
    loop {
        let (line, block, rest) = first(lines)?;
        match line.text.strip_prefix(start) {
            Some(heading) => return Some((heading, block)),
            None => lines = rest,
        }
    }
}

/// Splits at the first `separator` outside brackets and quotes.
pub(super) fn split(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut open = 0;
    let (at, _) = unquoted(text).find(|&(_, it)| {
        let is_found = open == 0 && it == separator;
        open += nesting(it);
        is_found
    })?;
    Some((text[..at].trim(), text[at + 1..].trim()))
}

fn nesting(character: char) -> i64 {
    i64::from("([{".contains(character)) - i64::from(")]}".contains(character))
}

/// The characters outside string literals, and each literal's closing quote.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.char_indices().filter(move |&(_, it)| {
        is_quoted ^= it == '"' && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        !is_quoted
    })
}

pub(super) fn unread() -> Error {
    Error::unsupported("this is not among the statements that are read")
}

pub(super) fn parse(text: &str) -> Result<Expression<'_>> {
    let mut parser = Parser(text);
    let expression = parser.expression(0);
    expression
        .filter(|_| parser.0.trim().is_empty())
        .ok_or_else(unread)
}

struct Parser<'t>(&'t str);

impl<'t> Parser<'t> {
    fn eat(&mut self, token: char) -> bool {
        let rest = self.0.trim_start().strip_prefix(token);
        rest.inspect(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'t str {
        let text = self.0.trim_start();
        let (word, rest) = text.split_at(text.find(|it| !belongs(it)).unwrap_or(text.len()));
        self.0 = rest;
        word
    }

    fn word(&mut self) -> &'t str {
        self.take(|it| it.is_alphanumeric() || it == '_')
    }

    fn expression(&mut self, depth: usize) -> Option<Expression<'t>> {
        let mut result = (depth < MAX_DEPTH).then(|| self.atom(depth + 1))??;
        // No printed chain is long, and a long one would nest deeply.
        for _ in 0..8 {
            result = if self.eat('.') {
                Expression::Attribute(result.into(), self.word())
            } else if self.eat('(') {
                Expression::Call(result.into(), self.arguments(')', depth + 1)?.0)
            } else if self.eat('[') {
                Expression::Index(result.into(), self.arguments(']', depth + 1)?.0)
            } else {
                return Some(result);
            };
        }
        None
    }

    fn atom(&mut self, depth: usize) -> Option<Expression<'t>> {
        for (open, close) in [('(', ')'), ('[', ']')] {
            if self.eat(open) {
                let (items, has_comma) = self.arguments(close, depth)?;
                let mut items: Vec<_> = items.into_iter().map(|it| it.1).collect();
                return match open == '(' && items.len() == 1 && !has_comma {
                    true => items.pop(),
                    false => Some(Expression::List(items)),
                };
            }
        }
        self.0 = self.0.trim_start();
        if self.0.starts_with('"') {
            let (end, _) = unquoted(self.0).next()?;
            let text = &self.0[1..end];
            self.0 = &self.0[end + 1..];
            return Some(Expression::Text(text));
        }
        if self
            .0
            .starts_with(|it: char| it == '-' || it.is_ascii_digit())
        {
            let number = self.take(|it| it.is_ascii_alphanumeric() || "+-.".contains(it));
            let float = || number.parse().map(Expression::Float);
            return number
                .parse()
                .map(Expression::Int)
                .or_else(|_| float())
                .ok();
        }
        let name = self.take(|it| it.is_alphanumeric() || "_.".contains(it));
        (!name.is_empty()).then_some(Expression::Name(name))
    }

    /// What comes before `close`, and whether there was a comma.
    fn arguments(&mut self, close: char, depth: usize) -> Option<(Vec<Argument<'t>>, bool)> {
        let (mut arguments, mut has_comma) = (Vec::new(), false);
        while !self.eat(close) {
            let start = self.0;
            let keyword = Some(self.word()).filter(|_| self.eat('='));
            if keyword.is_none() {
                self.0 = start;
            }
            arguments.push((keyword, self.expression(depth)?));
            if !self.eat(',') {
                return self.eat(close).then_some((arguments, has_comma));
            }
            has_comma = true;
        }
        Some((arguments, has_comma))
    }
}
