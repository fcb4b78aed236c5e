//! What names stand for: variables, constants, and the attributes of stored modules.

use safecount_core::error::{Error, Result};

use super::interpreter::{Interpreter, Variables};
use super::value::Value;
use crate::pickle;
use crate::torch::file::File;
use crate::torch::operators::load;

impl<'a> Interpreter<'a> {
    pub(super) fn look_up(&mut self, name: &str, variables: &Variables<'a>) -> Result<Value<'a>> {
        let mut parts = name.split('.');
        if let Some(value) = parts.next().and_then(|first| variables.get(first)) {
            return parts.try_fold(value.clone(), |owner, part| self.attribute(&owner, part));
        }
        if let Some(index) = name.strip_prefix("CONSTANTS.c") {
            let file = &self.script.constants;
            let constant = index.parse().ok().and_then(|at| file.root().item(at));
            let missing = || Error::invalid("the constant is missing");
            return self.stored(file, constant.ok_or_else(missing)?);
        }
        Ok(match name {
            "None" => Value::None,
            "True" | "False" => Value::Bool(name == "True"),
            "inf" => Value::Float(f64::INFINITY),
            _ => Value::Name(name.into()),
        })
    }

    pub(super) fn attribute(&mut self, owner: &Value<'a>, name: &str) -> Result<Value<'a>> {
        let Value::Module(module) = *owner else {
            return Ok(self.defer(Err(owner.unexpected("a module's attribute"))));
        };
        self.work(module.state().map_or(0, |it| it.entries().len() / 8))?;
        match module.attribute(name) {
            Some(_) if name == "training" => Ok(Value::Bool(false)),
            Some(value) => {
                self.read.insert(value.identity());
                self.stored(&self.script.data, value)
            }
            None => Ok(Value::Method(module, name.into())),
        }
    }

    fn stored(&mut self, file: &'a File, value: pickle::Value<'a>) -> Result<Value<'a>> {
        self.work(1 + value.text().map_or(0, str::len))?;
        if let Some(array) = file.tensor(value)? {
            let tensor = load(&mut self.builder, &array);
            let tensor = tensor.map(|it| self.tensors.add(it, true));
            return Ok(self.defer(tensor));
        }
        let class = value.class().unwrap_or_default();
        let is_tagged = class.starts_with("torch.jit._pickle.");
        if let Some(items) = value
            .argument(0)
            .filter(|_| is_tagged)
            .unwrap_or(value)
            .items()
        {
            let items = items.map(|item| self.nested(|it| it.stored(file, item)));
            return Value::list(items.collect::<Result<_>>()?);
        }
        let plain = (value.is_none().then_some(Value::None))
            .or(value.bool().map(Value::Bool))
            .or(value.int().map(Value::Int))
            .or(value.number().map(Value::Float))
            .or(value.text().map(|it| Value::Text(it.into())))
            .or(class
                .starts_with("__torch__")
                .then_some(Value::Module(value)));
        let unread = || Error::unsupported("an attribute of this type is not read");
        Ok(self.defer(plain.ok_or_else(unread)))
    }
}
