//! SMT-LIB's words and brackets.

use std::fmt;

use safecount_core::error::{Error, Result};
use safecount_core::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    line: usize,
    column: usize,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

pub(super) struct Expression<'a> {
    pub at: Position,
    pub shape: Syntax<'a>,
}

pub(super) enum Syntax<'a> {
    Word(&'a str),
    List(Vec<Expression<'a>>),
}

impl<'a> Expression<'a> {
    pub(super) fn word(&self) -> Option<&'a str> {
        match self.shape {
            Syntax::Word(word) => Some(word),
            Syntax::List(_) => None,
        }
    }

    /// The operator and the operands of `(operator operands...)`.
    pub(super) fn call(&self) -> Option<(&'a str, &[Self])> {
        let Syntax::List(items) = &self.shape else {
            return None;
        };
        let (operator, operands) = items.split_first()?;
        Some((operator.word()?, operands))
    }

    pub(super) fn invalid(&self, cause: impl fmt::Display) -> Error {
        Error::invalid(cause).at(self.at)
    }

    pub(super) fn unsupported(&self, cause: impl fmt::Display) -> Error {
        Error::unsupported(cause).at(self.at)
    }
}

#[derive(Clone)]
pub(super) struct Parser<'a> {
    rest: &'a str,
    at: Position,
    words: usize,
}

enum Token<'a> {
    Open,
    Close,
    Word(&'a str),
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            at: Position { line: 1, column: 1 },
            words: 0,
        }
    }

    /// The next expression at the top level.
    pub(super) fn expression(&mut self) -> Result<Option<Expression<'a>>> {
        let Some((at, token)) = self.token()? else {
            return Ok(None);
        };
        let shape = match token {
            Token::Open => self.list(at, 1)?,
            Token::Word(word) => Syntax::Word(word),
            Token::Close => return Err(Error::invalid("this `)` closes nothing").at(at)),
        };
        Ok(Some(Expression { at, shape }))
    }

    /// The rest of the list that opened at `start`.
    fn list(&mut self, start: Position, depth: usize) -> Result<Syntax<'a>> {
        (limits::VNNLIB_DEPTH.check(depth)).map_err(|excess| excess.at(start))?;
        let mut items: Vec<Expression<'a>> = Vec::new();
        // Generators write long chains as `(and a (and b ...))`. Those join this list at no depth.
        let mut joined = 0_usize;
        while let Some((at, token)) = self.token()? {
            let shape = match token {
                Token::Word(word) => Syntax::Word(word),
                Token::Close if joined == 0 => return Ok(Syntax::List(items)),
                Token::Close => {
                    joined -= 1;
                    continue;
                }
                Token::Open => match items.first().and_then(Expression::word) {
                    Some(operator @ ("and" | "or")) if self.skip_word(operator) => {
                        joined += 1;
                        continue;
                    }
                    _ => self.list(at, depth + 1)?,
                },
            };
            items.push(Expression { at, shape });
        }
        Err(Error::invalid("this `(` is never closed").at(start))
    }

    fn skip_word(&mut self, word: &str) -> bool {
        let mut ahead = self.clone();
        let found = matches!(ahead.token(), Ok(Some((_, Token::Word(next)))) if next == word);
        if found {
            *self = ahead;
        }
        found
    }

    fn token(&mut self) -> Result<Option<(Position, Token<'a>)>> {
        self.take_until(|next| !next.is_whitespace());
        while self.rest.starts_with(';') {
            self.take_until(|next| matches!(next, '\n' | '\r'));
            self.take_until(|next| !next.is_whitespace());
        }
        let at = self.at;
        let token = match self.rest.chars().next() {
            None => return Ok(None),
            Some('(') => {
                self.take(1);
                Token::Open
            }
            Some(')') => {
                self.take(1);
                Token::Close
            }
            Some(quote @ ('"' | '|')) => {
                let unclosed = || Error::invalid(format!("this `{quote}` is never closed")).at(at);
                let length = self.rest[1..].find(quote).ok_or_else(unclosed)?;
                // `|X_0|` is the symbol `X_0`, but a string keeps its quotes.
                Token::Word(self.take(length + 2).trim_matches('|'))
            }
            Some(_) => Token::Word(self.word()),
        };
        self.words += usize::from(!matches!(token, Token::Close));
        (limits::VNNLIB_WORDS.check(self.words)).map_err(|excess| excess.at(at))?;
        Ok(Some((at, token)))
    }

    /// Indices or a shape in square brackets belong to the word before them, and may hold spaces.
    fn word(&mut self) -> &'a str {
        let end = |text: &str, stop: fn(char) -> bool| {
            let found = text.find(|next| stop(next) || matches!(next, '(' | ')' | ';'));
            found.unwrap_or(text.len())
        };
        let name = end(self.rest, |next| next.is_whitespace() || next == '[');
        let after = self.rest[name..].trim_start();
        if !after.starts_with('[') {
            return self.take(name);
        }
        let inside = end(after, |next| next == ']');
        let brackets = inside + usize::from(after[inside..].starts_with(']'));
        self.take(self.rest.len() - after.len() + brackets)
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(stop).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        for character in taken.chars() {
            self.at.column += 1;
            if character == '\n' {
                self.at.line += 1;
                self.at.column = 1;
            }
        }
        self.rest = rest;
        taken
    }
}
