//! From a `fn` to its entry in the manifest and the code that calls it.

use brine_manifest::Function;
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, Ident, Item, ItemFn, LitStr, Meta, Result, ReturnType, Signature,
    Type, Visibility,
};

use crate::parameter::Input;
use crate::{collect, help};

/// A function that callers can reach.
pub struct Export {
    /// What it is called, as far as is known here.
    pub names: Vec<LitStr>,
    /// A constant of the SDK's type `Export`.
    pub definition: TokenStream,
    /// The path to that constant.
    pub reference: TokenStream,
}

pub fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut item = match syn::parse2(item)? {
        Item::Fn(item) => item,
        other => return Err(Error::new_spanned(other, "`#[function]` goes on a `fn`")),
    };
    if matches!(item.vis, Visibility::Inherited) {
        return Err(not_public(&item));
    }
    let definition = Export::of(&mut item, options)?.definition;
    Ok(quote!(#item #definition))
}

impl Export {
    /// Also removes the attributes that only this macro understands from `item`.
    pub fn of(item: &mut ItemFn, options: TokenStream) -> Result<Self> {
        check(&item.sig)?;
        let (mut function, names) = parse_options(options, &item.sig.ident)?;
        let session = session_type(&item.sig).cloned();
        let inputs = item.sig.inputs.iter_mut().skip(session.iter().count());
        let inputs = collect(inputs.map(Input::parse))?;
        function.help = help(&item.attrs);
        function.parameters = inputs.iter().map(|input| input.parameter.clone()).collect();
        let descriptions = collect(names.iter().map(|name| describe(&function, name)))?.join(",");

        // Salt's functions take many keywords, and ours mirror them.
        let many_arguments = syn::parse_quote!(#[allow(clippy::too_many_arguments)]);
        item.attrs.push(many_arguments);
        let (constant, conditions) = (constant_for(&item.sig.ident), conditions(&item.attrs));
        let caller = caller(&item.sig, session, &inputs);
        Ok(Self {
            definition: quote! {
                #conditions
                #[doc(hidden)]
                #[allow(non_upper_case_globals)]
                pub(crate) const #constant: ::brine_sdk::__private::Export =
                    ::brine_sdk::__private::Export::new(&[#(#names),*], #descriptions, #caller);
            },
            reference: quote!(#conditions #constant),
            // Under `cfg`, two functions may well share a name.
            names: if conditions.is_empty() { names } else { vec![] },
        })
    }

    /// A function under `path` that has `#[function]` on it.
    pub fn elsewhere(path: TokenStream, name: &Ident) -> Self {
        let constant = constant_for(name);
        Self {
            names: Vec::new(),
            definition: TokenStream::new(),
            reference: quote!(#path #constant),
        }
    }
}

/// Removes `#[function(...)]` from `item`, and returns what was in the parentheses.
pub fn take_options(item: &mut ItemFn) -> Result<Option<TokenStream>> {
    let is_ours = |attribute: &mut Attribute| {
        let last = attribute.path().segments.last();
        last.is_some_and(|segment| segment.ident == "function")
    };
    let ours: Vec<_> = item.attrs.extract_if(.., is_ours).collect();
    match &ours[..] {
        [] => Ok(None),
        [one] if matches!(one.meta, Meta::Path(_)) => Ok(Some(TokenStream::new())),
        [one] => Ok(Some(one.meta.require_list()?.tokens.clone())),
        [_, second, ..] => {
            Err(Error::new_spanned(second, "put all options in one `#[function(...)]`"))
        }
    }
}

/// A driver's function may start with `&mut Session`, which is none of its caller's arguments.
pub fn session_type(signature: &Signature) -> Option<&Type> {
    let FnArg::Typed(first) = signature.inputs.first()? else {
        return None;
    };
    match &*first.ty {
        Type::Reference(session) if session.mutability.is_some() => Some(&session.elem),
        _ => None,
    }
}

pub fn not_public(item: &ItemFn) -> Error {
    Error::new_spanned(&item.sig.ident, "make this function `pub`")
}

/// The `#[cfg]`s among `attributes`.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|one| one.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// The compiler quotes this name to an author who forgot the attribute.
fn constant_for(function: &Ident) -> Ident {
    let name = function.unraw();
    format_ident!("{name}_with_function_attribute", span = function.span())
}

fn check(signature: &Signature) -> Result<()> {
    if let Some(keyword) = signature.asyncness {
        let problem = "a module's functions cannot be `async`: capabilities simply block";
        return Err(Error::new_spanned(keyword, problem));
    }
    let generics = &signature.generics;
    if generics.params.len() > generics.lifetimes().count() {
        let problem = "a module's functions cannot be generic: take a `Value` to accept anything";
        return Err(Error::new_spanned(generics, problem));
    }
    Ok(())
}

/// Returns the flags, and the function's name followed by its aliases.
fn parse_options(tokens: TokenStream, ident: &Ident) -> Result<(Function, Vec<LitStr>)> {
    let mut function = Function::default();
    let mut names = vec![LitStr::new(&ident.unraw().to_string(), ident.span())];
    let parser = syn::meta::parser(|option| {
        match option.path.require_ident()?.to_string().as_str() {
            "read_only" => function.read_only = true,
            "immediate" => function.immediate = true,
            "sensitive" => function.sensitive = true,
            "state" => function.state = true,
            "name" => names[0] = option.value()?.parse()?,
            "alias" => names.push(option.value()?.parse()?),
            _ => {
                return Err(option.error(
                    "a function's options are `read_only`, `immediate`, `sensitive`, \
                     `state`, `name` and `alias`",
                ));
            }
        }
        Ok(())
    });
    parser.parse2(tokens)?;
    Ok((function, names))
}

/// The manifest's entry for `function` under `name`.
fn describe(function: &Function, name: &LitStr) -> Result<String> {
    let function = Function { name: name.value(), ..function.clone() };
    match function.problem() {
        Some(problem) => Err(Error::new(name.span(), format!("this function {problem}"))),
        None => serde_json::to_string(&function).map_err(|error| Error::new(name.span(), error)),
    }
}

/// A closure that decodes the arguments, calls the function and encodes its result.
fn caller(signature: &Signature, session: Option<Type>, inputs: &[Input]) -> TokenStream {
    let function = &signature.ident;
    let returned = match &signature.output {
        ReturnType::Type(_, ty) => ty.span(),
        ReturnType::Default => function.span(),
    };
    let arguments = Ident::new("arguments", Span::mixed_site());
    // With this span, a result that cannot be serialized is blamed on its type.
    let result = Ident::new("result", returned);
    let held = Ident::new("_session", Span::mixed_site());
    let session = session.map(|ty| quote!(::brine_sdk::__private::session::<#ty>(#held)?));
    let values =
        session.into_iter().chain(inputs.iter().map(|input| input.decode_from(&arguments)));
    let encode = quote_spanned! {returned=>
        (&#result).return_kind().encode(#result)
    };
    quote! {
        |#arguments, #held| {
            #[allow(unused_imports)]
            use ::brine_sdk::__private::{Fallible as _, Plain as _};
            match self::#function(#(#values),*) {
                #result => #encode,
            }
        }
    }
}
