//! The attributes behind `brine_sdk::module` and `brine_sdk::function`.

mod function;
mod module;
mod parameter;
#[cfg(test)]
mod tests;
mod types;

use brine_manifest::Kind;
use proc_macro::TokenStream;
use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// Makes a module of the `pub fn`s in a `mod`, and of the functions that it names in a `pub use`.
///
/// | Option | Meaning |
/// |---|---|
/// | `requests = ["read:/etc/hosts"]` | The rules under which the module uses capabilities |
/// | `name = "test"` | The module's name, if that is not the name of the `mod` |
///
/// The `mod` gains a constant, `MODULE`, for the test kit. See [`macro@function`] for what a
/// function and its parameters can declare.
#[proc_macro_attribute]
pub fn module(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Kind::Execution, options, item)
}

/// As [`macro@module`], for a device driver, which requests nothing.
///
/// The `mod` has a type `Session` that implements `brine_sdk::driver::Driver`, and a function may
/// take `&mut Session` first. One named `"cmd.run"` takes that function's place on its devices.
#[proc_macro_attribute]
pub fn driver(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Kind::Driver, options, item)
}

/// As [`macro@module`], for a returner.
///
/// The `mod` has one function, `deliver(records: &[Record], settings: S) -> Result<()>`, where `S`
/// is any type that serde can read.
#[proc_macro_attribute]
pub fn returner(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Kind::Returner, options, item)
}

fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    let version = std::env::var("CARGO_PKG_VERSION").unwrap_or_default();
    let expansion = module::expand(kind, options.into(), item.into(), &version);
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Sets a function's options. Outside the module's `mod`, it also lets that `pub use` the function.
///
/// | Option | Meaning |
/// |---|---|
/// | `read_only` | It changes nothing, so a repeat is harmless |
/// | `immediate` | It is brief, and does not queue behind other jobs |
/// | `sensitive` | Its result is stored nowhere |
/// | `state` | It is a state function: see `brine_sdk::state` |
/// | `name = "true"`, `alias = "yes"` | What callers call it |
///
/// | On a parameter | Meaning |
/// |---|---|
/// | `#[default(60)]` | What it is when left out; an `Option` needs none |
/// | `#[variadic]` | A `Vec` of the remaining positional arguments |
/// | `#[keywords]` | A map of the remaining keywords |
/// | `#[sensitive]` | Withheld from logs and job records |
/// | `#[text]` | A type of your own gets the word as typed, like a `String` |
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    let expansion = function::expand(options.into(), item.into());
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The text of the doc comments among `attributes`.
fn help(attributes: &[Attribute]) -> String {
    let text_of = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    };
    let lines: Vec<_> = attributes.iter().filter_map(text_of).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}

/// Goes through all of `results`, so that an author sees every mistake at once.
fn collect<T>(results: impl IntoIterator<Item = syn::Result<T>>) -> syn::Result<Vec<T>> {
    let mut all = Ok(Vec::new());
    for result in results {
        match (&mut all, result) {
            (Ok(values), Ok(value)) => values.push(value),
            (Ok(_), Err(error)) => all = Err(error),
            (Err(errors), Err(error)) => errors.combine(error),
            (Err(_), Ok(_)) => {}
        }
    }
    all
}
