//! The values of parameters and of rows.

use std::borrow::Cow;
use std::fmt::Display;

use brine_model::{Jid, JobId, MinionId};
use brine_registry::Digest;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Error, Result};

/// Even an empty one has a type, since PostgreSQL asks for that. A flag is 0 or 1.
#[derive(Clone)]
pub enum Cell<'a> {
    Int(Option<i64>),
    Text(Option<Cow<'a, str>>),
    Bytes(Option<Cow<'a, [u8]>>),
}

pub struct Row<'a>(pub(super) Vec<Cell<'a>>);

/// A column of MessagePack.
pub struct Blob<T>(pub T);

/// A column of text, for a type that serde writes as a string.
pub struct Word<T>(pub T);

impl Row<'_> {
    /// `None` for NULL.
    pub fn unless_null<T>(
        &self,
        column: usize,
        read: impl FnOnce(usize) -> Result<T>,
    ) -> Result<Option<T>> {
        let is_null = matches!(
            self.0.get(column),
            Some(Cell::Int(None) | Cell::Text(None) | Cell::Bytes(None))
        );
        (!is_null).then(|| read(column)).transpose()
    }

    pub fn int<T: TryFrom<i64, Error: Display>>(&self, column: usize) -> Result<T> {
        let Some(Cell::Int(Some(number))) = self.0.get(column) else {
            return Err(damaged("no number"));
        };
        (*number).try_into().map_err(damaged)
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.int::<i64>(column)? != 0)
    }

    pub fn text(&self, column: usize) -> Result<String> {
        let Some(Cell::Text(Some(text))) = self.0.get(column) else {
            return Err(damaged("no text"));
        };
        Ok(text.to_string())
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        let Some(Cell::Bytes(Some(bytes))) = self.0.get(column) else {
            return Err(damaged("no bytes"));
        };
        Ok(bytes)
    }

    pub fn array<const N: usize>(&self, column: usize) -> Result<[u8; N]> {
        self.bytes(column)?.try_into().map_err(damaged)
    }

    pub fn blob<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        brine_value::from_msgpack(self.bytes(column)?).map_err(damaged)
    }

    pub fn word<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        brine_value::from_value(self.text(column)?.into()).map_err(damaged)
    }

    pub fn jid(&self, column: usize) -> Result<Jid> {
        self.int(column).map(Jid::from_microseconds)
    }

    pub fn job(&self, column: usize) -> Result<JobId> {
        self.array(column).map(JobId)
    }
}

fn damaged(why: impl Display) -> Error {
    Error::Database(format!("a row cannot be read: {why}").into())
}

macro_rules! cells {
    ($($kind:ty => |$value:ident| $cell:expr;)*) => {$(
        impl<'a> From<$kind> for Cell<'a> {
            fn from($value: $kind) -> Self {
                $cell
            }
        }
    )*};
}

cells! {
    i64 => |number| Self::Int(Some(number));
    u64 => |number| number.cast_signed().into();
    usize => |number| (number as u64).into();
    bool => |flag| i64::from(flag).into();
    Jid => |jid| jid.microseconds().into();
    &'a str => |text| Some(text).into();
    &'a String => |text| text.as_str().into();
    Option<&'a str> => |text| Self::Text(text.map(Cow::Borrowed));
    &'a MinionId => |id| id.as_str().into();
    &'a [u8] => |bytes| Self::Bytes(Some(bytes.into()));
    JobId => |id| Self::Bytes(Some(id.0.to_vec().into()));
    Digest => |digest| Self::Bytes(Some(digest.0.to_vec().into()));
}

impl<T: Serialize> From<Blob<T>> for Cell<'_> {
    fn from(Blob(value): Blob<T>) -> Self {
        Self::Bytes(Some(
            brine_value::to_msgpack(&value).expect("the store's types can be encoded").into(),
        ))
    }
}

impl<T: Serialize> From<Option<Blob<T>>> for Cell<'_> {
    fn from(blob: Option<Blob<T>>) -> Self {
        blob.map_or(Self::Bytes(None), Self::from)
    }
}

impl<T: Serialize> From<Word<T>> for Cell<'_> {
    fn from(Word(value): Word<T>) -> Self {
        Self::Text(Some(
            brine_value::to_value(&value).expect("a word can be encoded").to_string().into(),
        ))
    }
}
