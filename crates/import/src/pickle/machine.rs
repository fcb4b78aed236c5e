//! The stack machine of pickle protocols 2 to 5.

use std::collections::HashMap;

use safecount_core::error::{Error, Result};

use super::{Id, Node, Object, Pickle};

const MAX_NAME: usize = 1024;

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    nodes: Vec<Node>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
    /// How many more bytes or entries may be copied out of values, which could all be one value.
    copies: usize,
}

pub(super) fn run(bytes: &mut &[u8], most_operations: usize) -> Result<Pickle> {
    let mut machine = Machine {
        rest: bytes,
        copies: bytes.len().saturating_mul(4).saturating_add(1 << 16),
        ..Machine::default()
    };
    for _ in 0..most_operations {
        let offset = bytes.len() - machine.rest.len();
        let place = |error: Error| error.at(format!("byte {offset} of the pickle"));
        if let Some(root) = machine.step().map_err(place)? {
            *bytes = machine.rest;
            let nodes = machine.nodes;
            return Ok(Pickle { nodes, root });
        }
    }
    Err(Error::unsupported(format!(
        "the pickle has more than {most_operations} operations; save the policy alone"
    )))
}

fn damaged() -> Error {
    Error::invalid("it is damaged")
}

impl<'a> Machine<'a> {
    /// Runs one operation, and returns the result if it was the last.
    fn step(&mut self) -> Result<Option<Id>> {
        let [code] = self.fixed()?;
        match code {
            b'.' => return self.pop().map(Some),
            0x80 => match self.fixed()? {
                [..=5] => {}
                [later] => return Err(Error::unsupported(format!("protocol {later} is unknown"))),
            },
            0x95 => drop(self.take(8)?),
            // It makes a buffer read-only.
            0x98 => {}
            b'(' => self.marks.push(self.stack.len()),
            b'0' if self.marks.last() == Some(&self.stack.len()) => drop(self.marks.pop()),
            b'0' => drop(self.pop()?),
            b'1' => drop(self.marked()?),
            b'2' => self.stack.push(self.top()?),
            b'q' | b'r' | 0x94 => {
                let key = match code {
                    0x94 => self.memo.len(),
                    _ => self.unsigned(if code == b'q' { 1 } else { 4 })?,
                };
                self.memo.insert(key, self.top()?);
            }
            b'h' | b'j' => {
                let key = self.unsigned(if code == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&key).ok_or_else(damaged)?);
            }
            b'a' => self.last(1).and_then(|items| self.append(items))?,
            b'e' | 0x90 => self.marked().and_then(|items| self.append(items))?,
            b's' => self.last(2).and_then(|items| self.insert(&items))?,
            b'u' => self.marked().and_then(|items| self.insert(&items))?,
            b'b' => {
                let (state, target) = (self.pop()?, self.top()?);
                match &mut self.nodes[target] {
                    Node::Object(object) => object.state = Some(state),
                    _ => return Err(damaged()),
                }
            }
            _ => {
                let node = self.value(code)?;
                self.stack.push(self.nodes.len());
                self.nodes.push(node);
            }
        }
        Ok(None)
    }

    /// The operations that make a new value.
    fn value(&mut self, code: u8) -> Result<Node> {
        Ok(match code {
            b'N' => Node::None,
            0x88 | 0x89 => Node::Bool(code == 0x88),
            b'K' => Node::Int(self.unsigned(1)? as i64),
            b'M' => Node::Int(self.unsigned(2)? as i64),
            b'J' => integer(self.take(4)?),
            0x8a => integer(self.counted(1)?),
            0x8b => integer(self.counted(4)?),
            b'I' | b'L' => {
                let digits = self.line()?.trim_end_matches('L');
                digits.parse().map_or(Node::Huge, Node::Int)
            }
            b'G' => Node::Float(f64::from_be_bytes(self.fixed()?)),
            0x8c | b'U' => text(self.counted(1)?),
            b'X' | b'T' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            b'C' => Node::Bytes(self.counted(1)?.into()),
            b'B' => Node::Bytes(self.counted(4)?.into()),
            0x8e | 0x96 => Node::Bytes(self.counted(8)?.into()),
            b')' | b']' | 0x8f => Node::Sequence(Vec::new()),
            0x85..=0x87 => Node::Sequence(self.last(usize::from(code - 0x84))?),
            b't' | b'l' | 0x91 => Node::Sequence(self.marked()?),
            b'}' => Node::Dict(Vec::new()),
            b'd' => Node::Dict(pairs(&self.marked()?)?),
            b'c' => global(self.line()?, self.line()?)?,
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                let (Node::Text(module), Node::Text(name)) =
                    (&self.nodes[module], &self.nodes[name])
                else {
                    return Err(damaged());
                };
                let (size, node) = (module.len() + name.len(), global(module, name)?);
                self.copy(size / 8).map(|()| node)?
            }
            b'Q' => Node::Persistent(self.pop()?),
            b'R' | 0x81 | 0x92 => {
                let parts = self.last(if code == 0x92 { 3 } else { 2 })?;
                self.call(parts[0], parts[1])?
            }
            b'o' => {
                let parts = self.marked()?;
                let (&class, arguments) = parts.split_first().ok_or_else(damaged)?;
                self.nodes.push(Node::Sequence(arguments.into()));
                self.call(class, self.nodes.len() - 1)?
            }
            _ => {
                let cause = format!("{code:#04x} is no operation of protocols 2 to 5 that is read");
                return Err(Error::invalid(cause));
            }
        })
    }

    /// Records a call. Two are only ways to spell data: bytes in protocol 2, and an ordered
    /// dictionary in Python 2.
    fn call(&mut self, class: Id, arguments: Id) -> Result<Node> {
        let nodes = &self.nodes;
        let callee = super::Value { nodes, id: class };
        let first = callee.to(arguments).item(0);
        let mut entries = Vec::new();
        match (callee.global(), first.map(|it| it.node())) {
            (Some("_codecs.encode"), Some(Node::Text(text))) => {
                let bytes: Option<Vec<u8>> = text.chars().map(|it| it.try_into().ok()).collect();
                let bytes = bytes.ok_or_else(damaged)?;
                return self.copy(bytes.len()).map(|()| Node::Bytes(bytes));
            }
            (Some("collections.OrderedDict"), Some(Node::Sequence(items))) => {
                for item in items.iter().map(|&id| callee.to(id)) {
                    let (key, value) = item.item(0).zip(item.item(1)).ok_or_else(damaged)?;
                    entries.push((key.id, value.id));
                }
                self.copy(entries.len())?;
            }
            _ => {}
        }
        Ok(Node::Object(Box::new(Object {
            class,
            arguments,
            state: None,
            entries,
        })))
    }

    fn copy(&mut self, size: usize) -> Result<()> {
        let too_much = || Error::unsupported("it expands to many times its size");
        self.copies = self.copies.checked_sub(size).ok_or_else(too_much)?;
        Ok(())
    }

    fn append(&mut self, items: Vec<Id>) -> Result<()> {
        let target = self.top()?;
        match &mut self.nodes[target] {
            Node::Sequence(all) => all.extend(items),
            // Such as a deque of episode returns. No reader looks into one.
            Node::Object(_) => {}
            _ => return Err(damaged()),
        }
        Ok(())
    }

    fn insert(&mut self, items: &[Id]) -> Result<()> {
        let target = self.top()?;
        match &mut self.nodes[target] {
            Node::Dict(entries) => entries.extend(pairs(items)?),
            Node::Object(object) => object.entries.extend(pairs(items)?),
            _ => return Err(damaged()),
        }
        Ok(())
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(damaged)
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(damaged)
    }

    fn last(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(damaged)?;
        Ok(self.stack.split_off(start))
    }

    fn marked(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().ok_or_else(damaged)?;
        self.last(self.stack.len().checked_sub(mark).ok_or_else(damaged)?)
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let taken = self.rest.split_off(..count);
        taken.ok_or_else(|| Error::invalid("it ends early; the file is truncated or damaged"))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| damaged())
    }

    fn unsigned(&mut self, width: usize) -> Result<usize> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.take(width)?);
        usize::try_from(u64::from_le_bytes(bytes)).map_err(|_| damaged())
    }

    fn counted(&mut self, width: usize) -> Result<&'a [u8]> {
        let count = self.unsigned(width)?;
        self.take(count)
    }

    fn line(&mut self) -> Result<&'a str> {
        let length = self.rest.iter().take_while(|&&it| it != b'\n').count();
        str::from_utf8(&self.take(length + 1)?[..length]).map_err(|_| damaged())
    }
}

/// Two's complement, with the lowest byte first.
fn integer(bytes: &[u8]) -> Node {
    let is_negative = bytes.last().is_some_and(|&byte| byte >= 0x80);
    let mut full = [if is_negative { 0xff } else { 0 }; 8];
    let Some(low) = full.get_mut(..bytes.len()) else {
        return Node::Huge;
    };
    low.copy_from_slice(bytes);
    Node::Int(i64::from_le_bytes(full))
}

fn text(bytes: &[u8]) -> Node {
    String::from_utf8(bytes.into()).map_or_else(|it| Node::Bytes(it.into_bytes()), Node::Text)
}

fn global(module: &str, name: &str) -> Result<Node> {
    let is_name = |part: &str| part.len() <= MAX_NAME && !part.contains(char::is_control);
    match is_name(module) && is_name(name) {
        true => Ok(Node::Global(format!("{module}.{name}"))),
        false => Err(damaged()),
    }
}

fn pairs(items: &[Id]) -> Result<Vec<(Id, Id)>> {
    match items.as_chunks() {
        (pairs, []) => Ok(pairs.iter().map(|&[key, value]| (key, value)).collect()),
        _ => Err(damaged()),
    }
}
