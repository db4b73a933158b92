//! What can be told about a type from its spelling, which is all that a macro sees.

use brine_manifest::ParameterKind;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, GenericArgument, PathArguments, Result, Type, parse_quote_spanned};

/// How a decoded argument is handed to the function.
pub enum Passing {
    Value,
    Reference,
    OptionalReference,
}

pub fn kind(ty: &Type) -> ParameterKind {
    let (name, _) = split(optional(ty).unwrap_or(ty));
    match name.as_str() {
        "String" | "str" | "PathBuf" | "Path" | "char" => ParameterKind::Text,
        "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => ParameterKind::Integer,
        "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => ParameterKind::Integer,
        "f32" | "f64" => ParameterKind::Number,
        "bool" => ParameterKind::Boolean,
        _ => ParameterKind::Any,
    }
}

/// The `T` of `Option<T>`.
pub fn optional(ty: &Type) -> Option<&Type> {
    let (name, arguments) = split(ty);
    arguments.first().copied().filter(|_| name == "Option")
}

/// The `T` of `Vec<T>` or `&[T]`.
pub fn element(ty: &Type) -> Option<&Type> {
    if let Type::Slice(slice) = referent(ty) {
        return Some(&slice.elem);
    }
    let (name, arguments) = split(ty);
    arguments.first().copied().filter(|_| name == "Vec")
}

/// The `V` of `SomeMap<K, V>`.
pub fn map_value(ty: &Type) -> Option<&Type> {
    split(ty).1.get(1).copied()
}

/// The type to decode an argument into, for a parameter of type `ty`.
pub fn owned(ty: &Type) -> Result<(Type, Passing)> {
    let (mut owned, passing) = match (ty, optional(ty)) {
        (Type::Reference(shared), _) if shared.mutability.is_none() => {
            (owner_of(&shared.elem), Passing::Reference)
        }
        (_, Some(Type::Reference(shared))) if shared.mutability.is_none() => {
            let owner = owner_of(&shared.elem);
            let optional = parse_quote_spanned!(ty.span()=> ::core::option::Option<#owner>);
            (optional, Passing::OptionalReference)
        }
        _ => (ty.clone(), Passing::Value),
    };
    let mut undecodable = Undecodable(None);
    undecodable.visit_type_mut(&mut owned);
    undecodable.0.map_or(Ok((owned, passing)), Err)
}

fn owner_of(borrowed: &Type) -> Type {
    let span = borrowed.span();
    match (borrowed, split(borrowed).0.as_str()) {
        (Type::Slice(slice), _) => {
            let element = &slice.elem;
            parse_quote_spanned!(span=> ::std::vec::Vec<#element>)
        }
        (_, "str") => parse_quote_spanned!(span=> ::std::string::String),
        (_, "Path") => parse_quote_spanned!(span=> ::std::path::PathBuf),
        _ => borrowed.clone(),
    }
}

/// Finds a part of a type that no argument can be decoded into.
struct Undecodable(Option<Error>);

impl VisitMut for Undecodable {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let problem = match ty {
            Type::Reference(_) => "use an owned type here: only `&T` and `Option<&T>` can borrow",
            Type::ImplTrait(_) => "name a concrete type, or take a `Value` to accept anything",
            _ => return visit_mut::visit_type_mut(self, ty),
        };
        self.0 = Some(Error::new_spanned(ty, problem));
    }
}

fn referent(ty: &Type) -> &Type {
    match ty {
        Type::Reference(reference) => referent(&reference.elem),
        // A type that a `macro_rules!` passed on.
        Type::Group(group) => referent(&group.elem),
        _ => ty,
    }
}

/// `std::vec::Vec<u8>` is `("Vec", [u8])`. A type that is no path has no name.
fn split(ty: &Type) -> (String, Vec<&Type>) {
    let last = match referent(ty) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    };
    let mut types = Vec::new();
    if let Some(PathArguments::AngleBracketed(list)) = last.map(|last| &last.arguments) {
        types.extend(list.args.iter().filter_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty),
            _ => None,
        }));
    }
    let name = last.map(|last| last.ident.to_string());
    (name.unwrap_or_default(), types)
}
