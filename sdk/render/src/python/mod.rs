//! The part of Python that templates see: its values, operators, methods and printing.

mod arguments;
mod arithmetic;
mod compare;
mod convert;
mod format;
mod heap;
mod index;
mod methods;
mod object;
mod print;
mod strings;

pub(crate) use arguments::Arguments;
pub(crate) use arithmetic::Operator;
pub(crate) use compare::Seen;
pub(crate) use heap::{Heap, append, deeper, repeat};
pub(crate) use object::{Dict, Entries, List, Object};
pub(crate) use print::{Json, Notation, double_quoted};
pub(crate) use strings::{recase, replace};
