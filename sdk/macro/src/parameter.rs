//! From a parameter to its entry in the manifest and the code that decodes it.

use brine_manifest::{Parameter, ParameterKind, ParameterStyle};
use brine_value::{Map, Value};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, FnArg, Ident, Lit, Pat, Result, Type, UnOp};

use crate::types::{self, Passing};

pub struct Input {
    pub parameter: Parameter,
    /// The type to decode into, from which the function may borrow.
    owned: Type,
    passing: Passing,
}

impl Input {
    /// Also removes the attributes that only this macro understands from `input`.
    pub fn parse(input: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a module has no `self`"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            let problem = "give this parameter a plain name, since callers can pass it by name";
            return Err(Error::new_spanned(&input.pat, problem));
        };
        let mut parameter = Parameter {
            name: public_name(&pattern.ident),
            kind: types::kind(&input.ty),
            ..Parameter::default()
        };
        let mut as_text = false;
        let is_ours = |attribute: &mut Attribute| !is_lint_level(attribute);
        for attribute in input.attrs.extract_if(.., is_ours) {
            let name = attribute.path().to_token_stream().to_string();
            match name.as_str() {
                "sensitive" => parameter.sensitive = true,
                "text" => as_text = true,
                _ => set_style(&mut parameter, &name, &attribute, &input.ty)?,
            }
        }
        if as_text {
            parameter.kind = ParameterKind::Text;
        }
        if parameter.style == ParameterStyle::Required && types::optional(&input.ty).is_some() {
            parameter.style = ParameterStyle::Optional;
        }
        let (owned, passing) = types::owned(&input.ty)?;
        Ok(Self { parameter, owned, passing })
    }

    /// An expression for the argument. What it borrows from lives until the call has returned.
    pub fn decode_from(&self, arguments: &Ident) -> TokenStream {
        let Self { owned, .. } = self;
        let (name, sensitive) = (&self.parameter.name, self.parameter.sensitive);
        let take = quote_spanned!(owned.span()=> #arguments.take::<#owned>(#name, #sensitive));
        match self.passing {
            Passing::Value => quote!(#take?),
            Passing::Reference => quote!(&#take?),
            Passing::OptionalReference => {
                quote!(#take?.as_ref().map(::core::borrow::Borrow::borrow))
            }
        }
    }
}

/// `r#type` is `type`, and `_unused` is `unused`.
fn public_name(ident: &Ident) -> String {
    let name = ident.unraw().to_string();
    match name.strip_prefix('_') {
        Some(rest) if !rest.starts_with('_') => rest.to_owned(),
        _ => name,
    }
}

fn is_lint_level(attribute: &Attribute) -> bool {
    let mut levels = ["allow", "expect", "warn", "deny"].into_iter();
    levels.any(|level| attribute.path().is_ident(level))
}

fn set_style(
    parameter: &mut Parameter,
    name: &str,
    attribute: &Attribute,
    ty: &Type,
) -> Result<()> {
    let earlier = parameter.style;
    match name {
        "default" => {
            parameter.style = ParameterStyle::Optional;
            parameter.default = default(&attribute.parse_args()?, ty)?;
        }
        "variadic" => {
            let problem = || Error::new_spanned(ty, "a variadic parameter is a `Vec` or a slice");
            parameter.style = ParameterStyle::Variadic;
            parameter.kind = types::kind(types::element(ty).ok_or_else(problem)?);
        }
        "keywords" if types::kind(ty) == ParameterKind::Any && types::element(ty).is_none() => {
            parameter.style = ParameterStyle::Keywords;
            parameter.kind = types::map_value(ty).map_or(ParameterKind::Any, types::kind);
        }
        "keywords" => {
            let problem = "a keywords parameter is a map, such as `brine_sdk::Map`";
            return Err(Error::new_spanned(ty, problem));
        }
        _ => {
            let problem = "a parameter's attributes are `default`, `variadic`, `keywords`, \
                           `sensitive` and `text`";
            return Err(Error::new_spanned(attribute, problem));
        }
    }
    if earlier != ParameterStyle::Required {
        let problem = "a parameter can have only one of `default`, `variadic` and `keywords`";
        return Err(Error::new_spanned(attribute, problem));
    }
    Ok(())
}

fn default(expression: &Expr, ty: &Type) -> Result<Value> {
    use ParameterKind::*;
    let problem = "a default goes into the manifest, so it must be a literal: \
                   text, a number, `true`, `false`, `None`, `[...]` or `{}`";
    let value = literal(expression).ok_or_else(|| Error::new_spanned(expression, problem))?;
    match (types::kind(ty), &value) {
        (Any, _) | (Text, Value::Str(_)) | (Boolean, Value::Bool(_)) => Ok(value),
        (Integer | Number, Value::Int(_)) | (Number, Value::Float(_)) => Ok(value),
        (_, Value::Null) if types::optional(ty).is_some() => Ok(value),
        _ => {
            let problem = format!("this default is {}, unlike its parameter", value.kind());
            Err(Error::new_spanned(expression, problem))
        }
    }
}

fn literal(expression: &Expr) -> Option<Value> {
    match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Some(text.value().into()),
            Lit::Char(letter) => Some(letter.value().to_string().into()),
            Lit::Bool(flag) => Some(flag.value.into()),
            Lit::Int(number) => number.base10_parse().ok().map(Value::Int),
            Lit::Float(number) => number.base10_parse().ok().map(Value::Float),
            _ => None,
        },
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => {
            match literal(&negated.expr)? {
                Value::Int(number) => Some(Value::Int(-number)),
                Value::Float(number) => Some(Value::Float(-number)),
                _ => None,
            }
        }
        Expr::Array(list) => list.elems.iter().map(literal).collect(),
        Expr::Block(braces) if braces.block.stmts.is_empty() => Some(Map::new().into()),
        Expr::Path(name) if name.path.is_ident("None") => Some(Value::Null),
        _ => None,
    }
}
