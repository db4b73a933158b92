//! What `#[module]` expands to: the manifest, and the way from the host's call to a function.

use std::any::Any;
use std::cell::Cell;
use std::fmt::Display;

use brine_value::{Map, Value, from_msgpack, from_value, to_msgpack};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::{runtime, types::Reply};

/// The type of the constant `MODULE`, which `#[module]` adds to its `mod`.
pub struct Module {
    /// Left out of a component, which has it as a section.
    #[cfg(not(target_arch = "wasm32"))]
    pub(crate) manifest: &'static [u8],
    functions: &'static [Entry],
}

/// A function, with its entries in the manifest.
pub struct Export {
    pub entry: Entry,
    descriptions: &'static str,
}

pub struct Entry {
    names: &'static [&'static str],
    call: Caller,
}

/// The second argument is a driver's session.
type Caller = fn(&mut Arguments, &mut dyn Any) -> Encoded;
type Encoded = Result<Vec<u8>, String>;

thread_local! {
    pub(crate) static RETCODE: Cell<i32> = const { Cell::new(0) };
}

/// Sets the job's return code. Anything but 0 fails the job, though its result is still shown.
pub fn set_retcode(code: i32) {
    RETCODE.set(code);
}

#[doc(hidden)]
#[macro_export]
macro_rules! __declare_module {
    ($outline:literal, [$($(#[$condition:meta])* $export:path),*]) => {
        /// This module, for `brine_sdk::testing`.
        #[allow(dead_code)]
        pub const MODULE: $crate::Module = {
            use $crate::__private::{Export, manifest, manifest_size};

            const EXPORTS: &[Export] = &[$($(#[$condition])* $export),*];
            const SIZE: usize = manifest_size($outline, EXPORTS);
            const MANIFEST: [u8; SIZE] = manifest($outline, EXPORTS);

            #[cfg(target_arch = "wasm32")]
            #[unsafe(link_section = "brine-manifest")]
            #[allow(dead_code)]
            static SECTION: [u8; SIZE] = MANIFEST;

            $crate::Module::new(&MANIFEST, &[$($(#[$condition])* { $export }.entry),*])
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_module {
    ($module:ident) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use ::std::{result::Result, string::String, vec::Vec};
            use $crate::__private::bindings::{self, exports::brine::execution::functions};

            struct Component;

            impl functions::Guest for Component {
                fn call(function: String, arguments: Vec<u8>) -> Result<functions::Reply, String> {
                    $module.serve(&function, &arguments, &mut ())
                }
            }

    bindings::export!(Component with_types_in bindings);
        };
    };
}

impl Module {
    #[doc(hidden)]
    pub const fn new(_manifest: &'static [u8], functions: &'static [Entry]) -> Self {
        Self {
            #[cfg(not(target_arch = "wasm32"))]
            manifest: _manifest,
            functions,
        }
    }

    #[doc(hidden)]
    pub fn serve(
        &self,
        function: &str,
        arguments: &[u8],
        session: &mut dyn Any,
    ) -> Result<Reply, String> {
        report_panics();
        match from_msgpack(arguments) {
            Ok(Value::Map(arguments)) => self.call(function, arguments, session),
            _ => Err("the arguments are not a map".to_owned()),
        }
    }

    pub(crate) fn call(
        &self,
        function: &str,
        arguments: Map,
        session: &mut dyn Any,
    ) -> Result<Reply, String> {
        let mut entries = self.functions.iter();
        let entry = entries.find(|entry| entry.names.contains(&function));
        let entry = entry.ok_or_else(|| format!("the module has no function '{function}'"))?;
        RETCODE.set(0);
        let value = (entry.call)(&mut Arguments(arguments), session)?;
        let retcode = RETCODE.get();
        Ok(Reply { value, retcode })
    }
}

pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        // The host says that it was a panic; this says where, and why.
        runtime::report_panic(panic.to_string().trim_start_matches("panicked "));
    }));
}

impl Export {
    pub const fn new(names: &'static [&str], descriptions: &'static str, call: Caller) -> Self {
        let entry = Entry { names, call };
        Self { entry, descriptions }
    }
}

/// How a manifest's JSON ends: its list of functions comes last.
const CLOSING: &[u8] = b"]}";

pub const fn manifest_size(outline: &str, exports: &[Export]) -> usize {
    let commas = exports.len().saturating_sub(1);
    let (mut size, mut rest) = (outline.len() + commas, exports);
    while let [export, later @ ..] = rest {
        (size, rest) = (size + export.descriptions.len(), later);
    }
    size
}

/// Fills `exports` into `outline`, a manifest whose list of functions is empty.
pub const fn manifest<const SIZE: usize>(outline: &str, exports: &[Export]) -> [u8; SIZE] {
    const fn put<'a>(space: &'a mut [u8], bytes: &[u8]) -> &'a mut [u8] {
        let (taken, left) = space.split_at_mut(bytes.len());
        taken.copy_from_slice(bytes);
        left
    }
    let mut json = [0; SIZE];
    let opening = outline.as_bytes().split_at(outline.len() - CLOSING.len()).0;
    let (mut space, mut rest) = (put(&mut json, opening), exports);
    while let [export, later @ ..] = rest {
        space = put(space, export.descriptions.as_bytes());
        space = put(space, if later.is_empty() { b"" } else { b"," });
        rest = later;
    }
    put(space, CLOSING);
    json
}

pub struct Arguments(Map);

// What is generic here stays out of line and small, since every function of a module uses it.
impl Arguments {
    #[inline(never)]
    pub fn take<T: DeserializeOwned>(&mut self, name: &str, sensitive: bool) -> Result<T, String> {
        from_value(self.remove(name)).map_err(|problem| invalid(name, sensitive, problem))
    }

    fn remove(&mut self, name: &str) -> Value {
        self.0.get_mut(name).map(std::mem::take).unwrap_or_default()
    }
}

#[inline(never)]
fn invalid(name: &str, sensitive: bool, problem: brine_value::Error) -> String {
    match sensitive {
        // Serde's message would quote the value.
        true => format!("invalid argument '{name}', which is sensitive and so not shown"),
        false => format!("invalid argument '{name}': {problem}"),
    }
}

// A `Result` is serializable too, so no one trait can tell the two kinds of return apart. Method
// lookup can: `(&result).return_kind()` finds `Fallible` first, and `Plain` by one more reference.

pub trait Fallible {
    fn return_kind(&self) -> FallibleReturn {
        FallibleReturn
    }
}

pub trait Plain {
    fn return_kind(&self) -> PlainReturn {
        PlainReturn
    }
}

impl<T, E> Fallible for Result<T, E> {}
impl<T> Plain for &T {}

pub struct FallibleReturn;
pub struct PlainReturn;

impl FallibleReturn {
    #[inline(never)]
    pub fn encode<T: Serialize, E: Display>(self, result: Result<T, E>) -> Encoded {
        PlainReturn.encode(result.map_err(|error| format!("{error:#}"))?)
    }
}

impl PlainReturn {
    #[inline(never)]
    pub fn encode<T: Serialize>(self, value: T) -> Encoded {
        to_msgpack(&value).map_err(|problem| format!("cannot encode the result: {problem}"))
    }
}
