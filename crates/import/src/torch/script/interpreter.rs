//! Follows statements and calls.

use std::collections::{HashMap, HashSet};

use safecount_core::error::{Error, Result};

use super::ScriptModule;
use super::syntax::{self, Argument, Expression, Line};
use super::tensors::Tensors;
use super::value::{Arguments, Value};
use crate::tensor::{Tensor, TensorBuilder, shape};
use crate::torch::shown;

/// Of blocks, calls and expressions together.
const MAX_DEPTH: usize = 128;
/// In characters of code, lines passed over and items of lists.
const MAX_WORK: usize = 1 << 22;

pub(super) type Variables<'a> = HashMap<&'a str, Value<'a>>;

pub(super) struct Interpreter<'a> {
    pub script: &'a ScriptModule,
    pub builder: TensorBuilder,
    pub tensors: Tensors,
    /// Whether the input's width is still unknown, and 1 only stands in for it.
    pub is_probing: bool,
    pub input_width: Option<usize>,
    /// The identities of the modules' attributes that the code has looked at.
    pub read: HashSet<usize>,
    /// The function and the statement being read.
    place: (&'a str, &'a str),
    depth: usize,
    work: usize,
}

impl<'a> Interpreter<'a> {
    pub(super) fn new(script: &'a ScriptModule, builder: TensorBuilder, is_probing: bool) -> Self {
        Self {
            script,
            builder,
            tensors: Tensors::default(),
            is_probing,
            input_width: None,
            read: HashSet::new(),
            place: ("", ""),
            depth: 0,
            work: 0,
        }
    }

    pub(super) fn forward(&mut self, input: Tensor) -> Result<Value<'a>> {
        let method = Value::Method(self.script.data.root(), "forward".into());
        let arguments = Arguments {
            positional: vec![self.tensors.add(input, false)],
            keywords: Vec::new(),
        };
        let result = self.call(method, arguments);
        result.map_err(|error| self.placed(error))
    }

    fn placed(&self, error: Error) -> Error {
        match self.place {
            (_, "") => error,
            // It was put off where it arose.
            _ if error.to_string().starts_with("__torch__") => error,
            (module, statement) => error.at(format!("{}: `{}`", shown(module), shown(statement))),
        }
    }

    /// Keeps an error until it matters.
    pub(super) fn defer(&self, result: Result<Value<'a>>) -> Value<'a> {
        result.unwrap_or_else(|error| Value::Refused(self.placed(error).into()))
    }

    pub(super) fn work(&mut self, amount: usize) -> Result<()> {
        self.work = self.work.saturating_add(amount);
        match self.work > MAX_WORK {
            true => Err(Error::unsupported("the code is too long to follow")),
            false => Ok(()),
        }
    }

    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(Error::unsupported("the code nests too deeply"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn call(&mut self, callee: Value<'a>, mut arguments: Arguments<'a>) -> Result<Value<'a>> {
        if let Value::Method(_, name) | Value::Name(name) = &callee {
            self.work(name.len())?;
        }
        let (owner, name) = match &callee {
            Value::Method(object, name) => {
                arguments.positional.insert(0, Value::Module(*object));
                (object.class().unwrap_or_default(), &**name)
            }
            Value::Name(name) if name.starts_with("__torch__.") => {
                name.rsplit_once('.').unwrap_or_default()
            }
            Value::Name(name) => return self.operator(name, &arguments),
            other => return Err(other.unexpected("a function")),
        };
        let (module, lines) = self.scope(owner, matches!(callee, Value::Method(..)))?;
        let missing = || format!("the code defines no `{}.{}`", shown(owner), shown(name));
        let found = syntax::find(lines, &format!("def {name}("));
        let (heading, body) = found.ok_or_else(|| Error::unsupported(missing()))?;
        let mut variables = self.bind(heading, arguments)?;
        let caller = self.place;
        self.place.0 = module;
        let result = self.block(body, &mut variables)?;
        self.place = caller;
        Ok(result.unwrap_or(Value::None))
    }

    /// The code of a class or a module, with that module's name.
    fn scope(&mut self, owner: &str, is_class: bool) -> Result<(&'a str, &'a [Line])> {
        let missing = || Error::invalid(format!("the code of `{}` is missing", shown(owner)));
        let (module, class) = match is_class {
            true => owner.rsplit_once('.').ok_or_else(missing)?,
            false => (owner, ""),
        };
        let (module, lines) = (self.script.code.get_key_value(module)).ok_or_else(missing)?;
        self.work(lines.len() / 8)?;
        if !is_class {
            return Ok((module, lines));
        }
        let found = syntax::find(lines, &format!("class {class}("));
        let (_, body) = found.ok_or_else(missing)?;
        if syntax::find(body, "__forward_").is_some() {
            return Err(crate::torch::hooked());
        }
        Ok((module, body))
    }

    /// `heading` is what follows the bracket: `x: Tensor, alpha: float=1.) -> Tensor:`.
    fn bind(&mut self, heading: &'a str, arguments: Arguments<'a>) -> Result<Variables<'a>> {
        self.work(heading.len() * (1 + arguments.keywords.len()))?;
        let (mut rest, _) = syntax::split(heading, ')').ok_or_else(syntax::unread)?;
        let mut positional = arguments.positional.into_iter();
        let mut variables = Variables::new();
        while !rest.is_empty() {
            let parameter;
            (parameter, rest) = syntax::split(rest, ',').unwrap_or((rest, ""));
            let name = parameter.split([':', '=']).next().unwrap_or_default();
            let keyword = arguments.keywords.iter().find(|it| it.0 == name);
            let given = positional.next().or(keyword.map(|it| it.1.clone()));
            let value = match (given, syntax::split(parameter, '=')) {
                (Some(value), _) => value,
                (None, Some((_, default))) => {
                    self.evaluate(&syntax::parse(default)?, &variables)?
                }
                (None, None) => {
                    return Err(Error::unsupported(format!(
                        "`{}` is a further input; export the policy with one observation vector",
                        shown(name)
                    )));
                }
            };
            variables.insert(name, value);
        }
        Ok(variables)
    }

    /// What the block returns, if it does.
    fn block(
        &mut self,
        mut lines: &'a [Line],
        variables: &mut Variables<'a>,
    ) -> Result<Option<Value<'a>>> {
        while let Some((line, inner, rest)) = syntax::first(lines) {
            (self.place.1, lines) = (&line.text, rest);
            self.work(line.text.len() + inner.len())?;
            let heading = line.text.strip_suffix(':');
            if let Some(condition) = heading.and_then(|it| it.strip_prefix("if ")) {
                let mut other = &inner[..0];
                if let Some((_, block, rest)) =
                    syntax::first(lines).filter(|it| it.0.text == "else:")
                {
                    (other, lines) = (block, rest);
                }
                self.work(other.len())?;
                let condition = self.evaluate(&syntax::parse(condition)?, variables)?;
                let taken = if condition.bool()? { inner } else { other };
                if let Some(result) = self.nested(|it| it.block(taken, variables))? {
                    return Ok(Some(result));
                }
            } else if let Some(heading) = heading.and_then(|it| it.strip_prefix("for ")) {
                self.repeat(heading, inner, variables)?;
            } else if !inner.is_empty() {
                return Err(syntax::unread());
            } else if let Some(result) = line.text.strip_prefix("return ") {
                return self.evaluate(&syntax::parse(result)?, variables).map(Some);
            } else if line.text != "pass" {
                self.assign(&line.text, variables)?;
            }
        }
        Ok(None)
    }

    /// `heading` is like `i in range(n)`. The exporter moves any return out of a loop.
    fn repeat(
        &mut self,
        heading: &'a str,
        body: &'a [Line],
        variables: &mut Variables<'a>,
    ) -> Result<()> {
        let (name, count) = heading.split_once(" in range").ok_or_else(syntax::unread)?;
        let count = count.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        let count = self.evaluate(
            &syntax::parse(count.ok_or_else(syntax::unread)?)?,
            variables,
        )?;
        for index in 0..count.int()? {
            self.work(1)?;
            variables.insert(name, Value::Int(index));
            if self.nested(|it| it.block(body, variables))?.is_some() {
                return Err(syntax::unread());
            }
        }
        Ok(())
    }

    fn assign(&mut self, statement: &'a str, variables: &mut Variables<'a>) -> Result<()> {
        let (targets, source) = syntax::split(statement, '=').unwrap_or(("_", statement));
        let (targets, _) = syntax::split(targets, ':').unwrap_or((targets, ""));
        if targets.contains(['.', '[']) {
            return Err(crate::torch::recurrent("it stores values"));
        }
        let value = match targets.contains(',') && syntax::split(source, ',').is_some() {
            true => self.evaluate(&syntax::parse(&format!("[{source}]"))?, variables)?,
            false => self.evaluate(&syntax::parse(source)?, variables)?,
        };
        if !targets.contains(',') {
            variables.insert(targets, value);
            return Ok(());
        }
        for (index, name) in targets.split_terminator(',').enumerate() {
            let item = match &value {
                Value::Refused(_) => Some(&value),
                _ => value.items()?.get(index),
            };
            variables.insert(name.trim(), item.ok_or_else(syntax::unread)?.clone());
        }
        Ok(())
    }

    fn evaluate(
        &mut self,
        expression: &Expression,
        variables: &Variables<'a>,
    ) -> Result<Value<'a>> {
        self.nested(|this| match expression {
            Expression::Int(value) => Ok(Value::Int(*value)),
            Expression::Float(value) => Ok(Value::Float(*value)),
            Expression::Text(text) => Ok(Value::Text((*text).into())),
            Expression::Name(name) => this.look_up(name, variables),
            Expression::List(items) => {
                let items = items.iter().map(|it| this.evaluate(it, variables));
                Value::list(items.collect::<Result<_>>()?)
            }
            Expression::Attribute(owner, name) => {
                let owner = this.evaluate(owner, variables)?;
                this.attribute(&owner, name)
            }
            Expression::Index(list, index) => match this.evaluate(list, variables)? {
                // A type with parameters, such as `Optional[int]`, or a part of what was refused.
                whole @ (Value::Name(_) | Value::Refused(_)) => Ok(whole),
                list => {
                    let (items, index) = (list.items()?, this.arguments(index, variables)?);
                    Ok(items[shape::index(index.at(0).int()?, items.len())?].clone())
                }
            },
            Expression::Call(callee, arguments) => {
                let callee = this.evaluate(callee, variables)?;
                let arguments = this.arguments(arguments, variables)?;
                this.call(callee, arguments)
            }
        })
    }

    fn arguments(&mut self, all: &[Argument], variables: &Variables<'a>) -> Result<Arguments<'a>> {
        let (mut positional, mut keywords) = (Vec::new(), Vec::new());
        for (keyword, expression) in all {
            let value = self.evaluate(expression, variables)?;
            match keyword {
                Some(keyword) => keywords.push((keyword.to_string(), value)),
                None => positional.push(value),
            }
        }
        Ok(Arguments {
            positional,
            keywords,
        })
    }
}
