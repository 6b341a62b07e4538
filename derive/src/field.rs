//! The expression that builds one `Field`.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use serde_derive_internals::ast::{Container, Field};
use serde_derive_internals::{Ctxt, attr};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, Meta, Type};

use crate::literal;
use crate::options::Options;

pub(crate) fn expand(
    errors: &Ctxt,
    container: &Container,
    field: &Field,
    name: &str,
    options: &Options,
) -> TokenStream {
    if let Some(message) =
        unsupported(container, field, name, options).or(contradiction(field, options))
    {
        errors.error_spanned_by(field.original, message);
    }
    let rust_type = field.ty;
    let mut built = match &options.field_type {
        Some(field_type) if is_optional(field) => quote!(__schema::Field::new(
            #name,
            __schema::derive_support::optional(#field_type)
        )),
        Some(field_type) => quote!(__schema::Field::new(#name, #field_type)),
        None => {
            quote_spanned!(rust_type.span()=> <#rust_type as __schema::PropertyType>::field(#name))
        }
    };
    let flag = |set: bool| set.then(TokenStream::new);
    let calls = [
        (
            quote!(help),
            help(&field.original.attrs).map(|help| quote!(#help)),
        ),
        (quote!(default), default(container, field, options)),
        (
            quote!(min),
            options.min.as_ref().map(|min| bound(field, min)),
        ),
        (
            quote!(max),
            options.max.as_ref().map(|max| bound(field, max)),
        ),
        (
            quote!(regex),
            options.regex.as_ref().map(|regex| quote!(#regex)),
        ),
        (quote!(one_of), options.one_of.as_ref().map(one_of)),
        (quote!(since), options.since.clone()),
        (quote!(until), options.until.clone()),
        (quote!(secret), flag(options.secret)),
        (quote!(unique), flag(options.unique)),
        (quote!(validator_secret), flag(options.validator_secret)),
    ];
    for (method, argument) in calls {
        built.extend(argument.map(|argument| quote!(.#method(#argument))));
    }
    built
}

pub(crate) fn has_custom_serde(field: &Field) -> bool {
    field
        .attrs
        .serialize_with()
        .or(field.attrs.deserialize_with())
        .is_some()
}

fn is_optional(field: &Field) -> bool {
    type_name(field.ty).is_some_and(|name| name == "Option")
}

/// What a schema cannot express about the field.
fn unsupported(
    container: &Container,
    field: &Field,
    name: &str,
    options: &Options,
) -> Option<&'static str> {
    let typed_by_hand = options.field_type.is_some();
    let recursive = mentions(field.ty.to_token_stream(), &container.ident);
    Some(match () {
        () if field.attrs.flatten() => {
            "a schema cannot express serde's `flatten`; nest the struct, or list its fields here"
        }
        () if name == "_lifecycle" => "`_lifecycle` is reserved for the state of a saga",
        () if recursive && !typed_by_hand => "a schema cannot be recursive",
        () if has_custom_serde(field) && !typed_by_hand => {
            "with serde's `with`, say what the field serializes as: `#[property(type = \"…\")]`"
        }
        () => return None,
    })
}

/// Options that cannot hold together.
fn contradiction(field: &Field, options: &Options) -> Option<&'static str> {
    let optional = is_optional(field);
    let own_default = options.default.is_some();
    let any_default = own_default || !field.attrs.default().is_none();
    let key = options.primary_key;
    let rules = [
        (key && options.secret, "the primary key cannot be secret"),
        (key && optional, "the primary key cannot be optional"),
        (key && any_default, "the primary key cannot have a default"),
        (
            key && options.until.is_some(),
            "the primary key cannot be deprecated",
        ),
        (
            options.unique && own_default,
            "a unique field cannot have a default, which records would share",
        ),
        (
            options.until.is_some() && !optional && !any_default,
            "new records lack a deprecated field: make it an `Option`, or give it a default",
        ),
        (
            own_default && !field.attrs.default().is_none(),
            "the field has two defaults; keep either serde's or this one",
        ),
        (
            own_default && field.attrs.skip_serializing_if().is_some(),
            "a value that `skip_serializing_if` leaves out would read back as the default",
        ),
    ];
    rules
        .into_iter()
        .find_map(|(broken, message)| broken.then_some(message))
}

/// Whether the tokens name `Self` or `ident`. After `::` the same name is another type.
fn mentions(tokens: TokenStream, ident: &syn::Ident) -> bool {
    let mut qualified = false;
    tokens.into_iter().any(|token| {
        let is_colon = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == ':');
        let qualified = std::mem::replace(&mut qualified, is_colon);
        match token {
            TokenTree::Ident(word) => !qualified && (word == *ident || word == "Self"),
            TokenTree::Group(group) => mentions(group.stream(), ident),
            _ => false,
        }
    })
}

fn type_name(rust_type: &Type) -> Option<String> {
    match rust_type {
        Type::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        Type::Group(group) => type_name(&group.elem),
        _ => None,
    }
}

fn is_integer(rust_type: &Type) -> bool {
    let name = type_name(rust_type).unwrap_or_default();
    matches!(
        name.strip_prefix(['u', 'i']),
        Some("8" | "16" | "32" | "64" | "size")
    )
}

/// The first paragraph of the doc comment, as one line.
fn help(attrs: &[syn::Attribute]) -> Option<String> {
    let docs = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit {
                lit: Lit::Str(text),
                ..
            }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    });
    let docs = docs.collect::<Vec<_>>().join("\n");
    let lines = docs.trim().lines().map(str::trim);
    let paragraph: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    (!paragraph.is_empty()).then(|| paragraph.join(" "))
}

/// An integer's bound is given the field's type, so the compiler refuses one out of its range.
fn bound(field: &Field, limit: &Expr) -> TokenStream {
    match is_integer(field.ty) {
        true => typed(field, limit),
        false => literal::number(limit).unwrap_or_else(|| quote!(#limit)),
    }
}

fn typed(field: &Field, expr: impl ToTokens) -> TokenStream {
    let rust_type = field.ty;
    quote!(::core::convert::identity::<#rust_type>(#expr))
}

fn one_of(values: &syn::ExprArray) -> TokenStream {
    let to_value = |expr| {
        literal::value(expr).unwrap_or_else(|| quote!(__schema::derive_support::to_value(&#expr)))
    };
    let values = values.elems.iter().map(to_value);
    quote!(::std::vec::Vec::<__schema::derive_support::Value>::from([#(#values),*]))
}

fn default(container: &Container, field: &Field, options: &Options) -> Option<TokenStream> {
    if let Some(expr) = &options.default {
        let literal = literal::value(expr).filter(|_| !must_be_typed(field, expr));
        return Some(literal.unwrap_or_else(|| serialized(field, typed(field, expr))));
    }
    let member = &field.member;
    let value = match (field.attrs.default(), container.attrs.default()) {
        (attr::Default::Default, _) => typed(field, quote!(::core::default::Default::default())),
        (attr::Default::Path(function), _) => quote!(#function()),
        // The struct's default is one record's, and no two records can share these fields.
        _ if options.primary_key || options.unique => return None,
        (_, attr::Default::Default) => {
            quote!(<Self as ::core::default::Default>::default().#member)
        }
        (_, attr::Default::Path(function)) => quote!(#function().#member),
        (_, attr::Default::None) => return None,
    };
    Some(serialized(field, value))
}

/// Whether the compiler can judge the literal, which is better than leaving it to registration.
fn must_be_typed(field: &Field, literal: &Expr) -> bool {
    let is_string = matches!(
        literal,
        Expr::Lit(ExprLit {
            lit: Lit::Str(_),
            ..
        })
    );
    let judged = match type_name(field.ty).as_deref() {
        Some("bool") => true,
        Some("String") => !is_string,
        Some("f32" | "f64") => literal::number(literal).is_none(),
        _ => is_integer(field.ty),
    };
    judged && !has_custom_serde(field)
}

/// A value of the field's Rust type, as serde would write it in a record.
fn serialized(field: &Field, value: TokenStream) -> TokenStream {
    let support = quote!(__schema::derive_support);
    let Some(serialize) = field.attrs.serialize_with() else {
        return quote!(#support::to_value(&#value));
    };
    let rust_type = field.ty;
    quote!({
        struct __With(#rust_type);
        impl #support::Serialize for __With {
            fn serialize<S: #support::Serializer>(&self, to: S) -> ::core::result::Result<S::Ok, S::Error> {
                #serialize(&self.0, to)
            }
        }
        #support::to_value(&__With(#value))
    })
}
