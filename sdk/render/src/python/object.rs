//! Values with Python's sharing: two names for one list see each other's changes.

use std::cell::RefCell;
use std::rc::Rc;

use brine_value::Value;
use indexmap::IndexMap;

use crate::error::Result;
use crate::eval::Special;

#[derive(Clone)]
pub(crate) enum Object {
    /// Any use but a test or `default` fails with this message.
    Undefined(Rc<str>),
    /// An argument that was left out, or `a if b` without `else`: undefined, but empty and false.
    Omitted,
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    List(List),
    Tuple(List),
    Dict(Dict),
    Special(Rc<Special>),
}

pub(crate) type List = Rc<RefCell<Vec<Object>>>;
pub(crate) type Dict = Rc<RefCell<Entries>>;
pub(crate) type Entries = IndexMap<Value, Object>;

impl Object {
    pub fn undefined(what: &str) -> Self {
        Self::Undefined(format!("{what} is undefined").into())
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_) | Self::Omitted)
    }

    pub fn defined(&self) -> Result<&Self> {
        match self {
            Self::Undefined(message) => Err(message.to_string()),
            other => Ok(other),
        }
    }

    /// The value of an optional argument, unless it is left out or `None`.
    pub fn given(&self) -> Option<&Self> {
        (!matches!(self, Self::Omitted | Self::None)).then_some(self)
    }

    pub fn or(self, default: impl Into<Self>) -> Self {
        if matches!(self, Self::Omitted) { default.into() } else { self }
    }

    pub fn truth(&self) -> Result<bool> {
        Ok(match self.defined()? {
            Self::Undefined(_) | Self::Omitted | Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) | Self::Tuple(items) => !items.borrow().is_empty(),
            Self::Dict(entries) => !entries.borrow().is_empty(),
            Self::Special(_) => true,
        })
    }

    pub fn str(&self) -> Result<&str> {
        match self {
            Self::Str(text) => Ok(text),
            other => Err(other.mismatch("a string")),
        }
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            other => other.str().map(str::as_bytes),
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some((*flag).into()),
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn int(&self) -> Result<i128> {
        self.as_int().ok_or_else(|| self.mismatch("an integer"))
    }

    /// An integer as a width or a number of repeats, where less than none is none.
    pub fn count(&self) -> Result<usize> {
        Ok(usize::try_from(self.int()?.max(0)).unwrap_or(usize::MAX))
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            other => other.as_int().map(|number| number as f64),
        }
    }

    pub fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.mismatch("a number"))
    }

    pub fn dict(&self) -> Result<&Dict> {
        match self {
            Self::Dict(dict) => Ok(dict),
            other => Err(other.mismatch("a mapping")),
        }
    }

    pub fn len(&self) -> Result<usize> {
        match self {
            Self::Omitted => Ok(0),
            Self::Str(text) => Ok(text.chars().count()),
            Self::Bytes(bytes) => Ok(bytes.len()),
            Self::List(items) | Self::Tuple(items) => Ok(items.borrow().len()),
            Self::Dict(entries) => Ok(entries.borrow().len()),
            other => Err(other.mismatch("a string, a list or a mapping")),
        }
    }

    pub fn mismatch(&self, wanted: &str) -> String {
        match self {
            Self::Undefined(message) => message.to_string(),
            other => format!("expected {wanted}, found {}", other.kind()),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Undefined(_) | Self::Omitted => "nothing",
            Self::None => "None",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a float",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Tuple(_) => "a tuple",
            Self::Dict(_) => "a mapping",
            Self::Special(special) => special.kind(),
        }
    }
}

macro_rules! from {
    ($($source:ty => |$name:ident| $object:expr),* $(,)?) => {$(
        impl From<$source> for Object {
            fn from($name: $source) -> Self {
                $object
            }
        }
    )*};
}

from! {
    bool => |flag| Self::Bool(flag),
    i32 => |number| Self::Int(number.into()),
    i128 => |number| Self::Int(number),
    usize => |number| Self::Int(number as i128),
    f64 => |number| Self::Float(number),
    char => |c| (&*c.encode_utf8(&mut [0; 4])).into(),
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text.into()),
    Special => |special| Self::Special(Rc::new(special)),
}
