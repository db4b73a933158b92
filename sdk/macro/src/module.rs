//! From a `mod` to its manifest and its entry point.

use std::collections::HashSet;

use brine_manifest::{Encoding, Kind, Manifest, ModuleName, Rule};
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, Ident, Item, ItemMod, LitStr, Result, Token, UseTree, Visibility};

use crate::function::{self, Export};
use crate::{collect, help};

pub fn expand(
    kind: Kind,
    options: TokenStream,
    item: TokenStream,
    version: &str,
) -> Result<TokenStream> {
    let options = Options::parse(options)?;
    let form = "a module is a `mod` with its functions inside: `mod name { pub fn ... }`";
    let mut module: ItemMod = match syn::parse2(item)? {
        Item::Mod(module) => module,
        other => return Err(Error::new_spanned(other, form)),
    };
    let manifest = manifest_without_functions(kind, &module, options, version)?;
    let Some((_, items)) = &mut module.content else {
        return Err(Error::new_spanned(module, form));
    };
    let exports = match kind {
        Kind::Returner => Vec::new(),
        _ => collect(items.iter_mut().map(|item| exports_of(kind, item)))?,
    };
    let exports: Vec<_> = exports.into_iter().flatten().collect();
    if exports.is_empty() && kind == Kind::Execution {
        let problem = "this module has no function: make one `pub`";
        return Err(Error::new_spanned(&module.ident, problem));
    }
    check_names(kind, &exports)?;
    let definitions = exports.iter().map(|export| &export.definition);
    let references = exports.iter().map(|export| &export.reference);
    let entry_point = match kind {
        Kind::Execution => quote!(::brine_sdk::__export_module!(MODULE);),
        Kind::Driver => quote!(::brine_sdk::__export_driver!(MODULE, Session);),
        Kind::Returner => quote!(::brine_sdk::__export_returner!(deliver);),
    };
    items.push(Item::Verbatim(quote! {
        #(#definitions)*
        ::brine_sdk::__declare_module!(#manifest, [#(#references),*]);
        #entry_point
    }));
    Ok(quote!(#module))
}

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    requests: Vec<Rule>,
}

impl Options {
    fn parse(tokens: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("name") {
                options.name = Some(option.value()?.parse()?);
            } else if option.path.is_ident("requests") {
                let (value, list);
                value = option.value()?;
                syn::bracketed!(list in value);
                let rules = Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?;
                options.requests.extend(collect(rules.iter().map(checked))?);
            } else {
                return Err(option.error("a module's options are `name` and `requests`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

fn checked<T: std::str::FromStr<Err: std::fmt::Display>>(text: &LitStr) -> Result<T> {
    let parsed = text.value().parse();
    parsed.map_err(|problem| Error::new(text.span(), problem))
}

/// The SDK fills the functions in at compile time, since some may be in files that we cannot see.
fn manifest_without_functions(
    kind: Kind,
    module: &ItemMod,
    options: Options,
    version: &str,
) -> Result<String> {
    let ident = &module.ident;
    let at_module = |problem: &dyn std::fmt::Display| Error::new_spanned(ident, problem);
    let own_name = || LitStr::new(&ident.unraw().to_string(), ident.span());
    let manifest = Manifest {
        name: checked::<ModuleName>(&options.name.unwrap_or_else(own_name))?,
        version: version.parse().map_err(|problem| at_module(&problem))?,
        kind,
        help: help(&module.attrs),
        encoding: Encoding::Msgpack,
        requests: options.requests,
        functions: Vec::new(),
    };
    manifest.validate().map_err(|problem| at_module(&problem))?;
    serde_json::to_string(&manifest).map_err(|problem| at_module(&problem))
}

fn exports_of(kind: Kind, item: &mut Item) -> Result<Vec<Export>> {
    let is_public = |visibility: &Visibility| matches!(visibility, Visibility::Public(_));
    match item {
        Item::Fn(item) => match (function::take_options(item)?, is_public(&item.vis)) {
            (_, true) if kind != Kind::Driver && function::session_type(&item.sig).is_some() => {
                let problem = "use an owned type here: only a driver's session is `&mut`";
                Err(Error::new_spanned(item.sig.inputs.first(), problem))
            }
            (options, true) => Ok(vec![Export::of(item, options.unwrap_or_default())?]),
            (None, false) => Ok(Vec::new()),
            (Some(_), false) => Err(function::not_public(item)),
        },
        Item::Use(item) if is_public(&item.vis) => {
            let root = &item.leading_colon;
            let conditions = function::conditions(&item.attrs);
            let exports = used_functions(&item.tree, quote!(#conditions #root));
            // Unless a test calls the function, nothing else refers to this name.
            item.attrs.push(syn::parse_quote!(#[allow(unused_imports)]));
            exports
        }
        _ => Ok(Vec::new()),
    }
}

fn used_functions(tree: &UseTree, prefix: TokenStream) -> Result<Vec<Export>> {
    let is_type = |name: &Ident| name.to_string().starts_with(char::is_uppercase);
    match tree {
        UseTree::Path(path) => {
            let step = &path.ident;
            used_functions(&path.tree, quote!(#prefix #step::))
        }
        UseTree::Group(group) => {
            let branches = group.items.iter();
            let exports = collect(branches.map(|tree| used_functions(tree, prefix.clone())))?;
            Ok(exports.into_iter().flatten().collect())
        }
        UseTree::Name(name) if is_type(&name.ident) => Ok(Vec::new()),
        UseTree::Name(name) => Ok(vec![Export::elsewhere(prefix, &name.ident)]),
        UseTree::Rename(rename) if is_type(&rename.ident) => Ok(Vec::new()),
        UseTree::Rename(_) => Err(Error::new_spanned(
            tree,
            "rename a function where it is defined: `#[function(name = \"...\")]`",
        )),
        UseTree::Glob(_) => {
            Err(Error::new_spanned(tree, "name each function: `pub use path::{one, two};`"))
        }
    }
}

fn check_names(kind: Kind, exports: &[Export]) -> Result<()> {
    let mut seen = HashSet::new();
    for name in exports.iter().flat_map(|export| &export.names) {
        if let Some(problem) = kind.problem_with(&name.value()) {
            return Err(Error::new(name.span(), format!("this function {problem}")));
        }
        if !seen.insert(name.value()) {
            let problem = format!("two functions are called `{}`", name.value());
            return Err(Error::new(name.span(), problem));
        }
    }
    Ok(())
}
