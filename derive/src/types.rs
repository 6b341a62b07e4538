//! What can be told from a Rust type as it is written, and how the generated code asks for the rest.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericArgument, GenericParam, Generics, PathArguments, Type};

/// The prefix of a call that works whether or not the type implements the trait behind it.
pub(crate) fn probe(rust_type: &Type) -> TokenStream {
    quote!(<__support::Probe<#rust_type>>)
}

pub(crate) fn type_name(rust_type: &Type) -> Option<String> {
    match rust_type {
        Type::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        Type::Group(group) => type_name(&group.elem),
        _ => None,
    }
}

pub(crate) fn is_option(rust_type: &Type) -> bool {
    type_name(rust_type).is_some_and(|name| name == "Option")
}

pub(crate) fn is_integer(rust_type: &Type) -> bool {
    let name = type_name(rust_type).unwrap_or_default();
    matches!(
        name.strip_prefix(['u', 'i']),
        Some("8" | "16" | "32" | "64" | "size")
    )
}

/// Whether the type names one of the parameters. No code can be called for it then, since the
/// bounds that serde gives its own impls are not in force.
pub(crate) fn is_generic(rust_type: &Type, generics: &Generics) -> bool {
    generics.params.iter().any(|parameter| {
        let name = match parameter {
            GenericParam::Type(it) => &it.ident,
            GenericParam::Const(it) => &it.ident,
            GenericParam::Lifetime(it) => &it.lifetime.ident,
        };
        mentions(rust_type.to_token_stream(), name)
    })
}

fn mentions(tokens: TokenStream, name: &syn::Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// Whether the type is `T` or `T::Item`, for a parameter `T`.
pub(crate) fn is_parameter(rust_type: &Type, generics: &Generics) -> bool {
    let Type::Path(path) = rust_type else {
        return false;
    };
    if let Some(owner) = &path.qself {
        return is_parameter(&owner.ty, generics);
    }
    let first = path.path.segments.first().map(|segment| &segment.ident);
    generics.type_params().any(|it| Some(&it.ident) == first)
}

/// The type, and each one that is written inside it and may have a value there.
pub(crate) fn parts<'t>(rust_type: &'t Type, generics: &Generics) -> Vec<&'t Type> {
    let inner: Vec<&Type> = match rust_type {
        _ if type_name(rust_type).is_some_and(|name| name == "PhantomData") => Vec::new(),
        Type::Path(it) if generics.const_params().any(|n| it.path.is_ident(&n.ident)) => {
            return Vec::new();
        }
        Type::Path(it) => it.path.segments.iter().flat_map(type_arguments).collect(),
        Type::Tuple(it) => it.elems.iter().collect(),
        Type::Array(it) => vec![&it.elem],
        Type::Slice(it) => vec![&it.elem],
        Type::Reference(it) => vec![&it.elem],
        Type::Paren(it) => vec![&it.elem],
        Type::Group(it) => vec![&it.elem],
        Type::TraitObject(_) => return Vec::new(),
        _ => Vec::new(),
    };
    let inner = inner.into_iter().flat_map(|it| parts(it, generics));
    [rust_type].into_iter().chain(inner).collect()
}

fn type_arguments(segment: &syn::PathSegment) -> Vec<&Type> {
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else {
        return Vec::new();
    };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(it) => Some(it),
        _ => None,
    });
    types.collect()
}

/// The expression for whether one of the types holds a secret. It needs `__seen` in scope.
pub(crate) fn search_for_secrets<'t>(
    types: impl IntoIterator<Item = &'t Type>,
    generics: &Generics,
) -> TokenStream {
    let parts = types.into_iter().flat_map(|it| parts(it, generics));
    let probes = parts.map(probe);
    quote!((false #(|| #probes::holds_secret(__seen) || #probes::marks_secret(__seen))*))
}
