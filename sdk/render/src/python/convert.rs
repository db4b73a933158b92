//! Copies between a template's shared objects and plain [`Value`]s.

use brine_value::{Map, Value};

use super::{Heap, Object, deeper};
use crate::error::Result;

impl Heap {
    pub fn import(&self, value: &Value) -> Result<Object> {
        self.import_at(value, 0)
    }

    fn import_at(&self, value: &Value, depth: usize) -> Result<Object> {
        self.visit(1)?;
        match value {
            Value::Null => Ok(Object::None),
            Value::Bool(flag) => Ok(Object::Bool(*flag)),
            Value::Int(number) => Ok(Object::Int(*number)),
            Value::Float(number) => Ok(Object::Float(*number)),
            Value::Str(text) => self.admit(text.as_str().into()),
            Value::Bytes(bytes) => self.admit(Object::Bytes(bytes.as_slice().into())),
            Value::List(values) => {
                let mut items = Vec::new();
                for value in values {
                    items.push(self.import_at(value, deeper(depth)?)?);
                }
                self.list(items)
            }
            Value::Map(map) => {
                let dict = self.dict()?;
                for (key, value) in map {
                    self.insert(&dict, key.clone(), self.import_at(value, deeper(depth)?)?)?;
                }
                Ok(Object::Dict(dict))
            }
        }
    }

    pub fn export(&self, object: &Object) -> Result<Value> {
        self.export_at(object, 0)
    }

    fn export_at(&self, object: &Object, depth: usize) -> Result<Value> {
        // One list may appear many times over in another, and each appearance is copied.
        self.steps(1)?;
        self.allocate(size_of::<Value>())?;
        Ok(match object {
            Object::Omitted | Object::None => Value::Null,
            Object::Bool(flag) => Value::Bool(*flag),
            Object::Int(number) => Value::Int(*number),
            Object::Float(number) => Value::Float(*number),
            Object::Str(text) => self.allocate(text.len()).map(|()| Value::from(&**text))?,
            Object::Bytes(bytes) => {
                self.allocate(bytes.len()).map(|()| Value::Bytes(bytes.to_vec()))?
            }
            Object::List(items) | Object::Tuple(items) => {
                let mut values = Vec::new();
                for item in items.borrow().iter() {
                    values.push(self.export_at(item, deeper(depth)?)?);
                }
                Value::List(values)
            }
            Object::Dict(dict) => {
                let mut map = Map::new();
                for (key, value) in self.entries(dict)? {
                    map.insert(self.key(&key)?, self.export_at(&value, deeper(depth)?)?);
                }
                Value::Map(map)
            }
            Object::Special(special) => match special.module_text() {
                Some(text) => self.allocate(text.len()).map(|()| text.into())?,
                None => return Err(object.mismatch("data")),
            },
            Object::Undefined(message) => return Err(message.to_string()),
        })
    }

    pub fn key(&self, object: &Object) -> Result<Value> {
        match object {
            Object::List(_) | Object::Dict(_) => Err(object.mismatch("a key")),
            other => self.export(other),
        }
    }

    pub fn deep_copy(&self, object: &Object) -> Result<Object> {
        self.import(&self.export(object)?)
    }
}
