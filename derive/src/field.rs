//! The expression that builds one `Field`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_derive_internals::ast::{Container, Field};
use serde_derive_internals::{Ctxt, attr};
use syn::{Expr, ExprLit, Lit, Meta};

use crate::conversion::{read, reread, write};
use crate::literal;
use crate::options::Options;
use crate::types::{is_generic, is_integer, is_option, probe, search_for_secrets, type_name};

pub(crate) fn expand(
    errors: &Ctxt,
    container: &Container,
    field: &Field,
    options: &Options,
) -> TokenStream {
    if let Some(message) = contradiction(field, options) {
        errors.error_spanned_by(field.original, message);
    }
    let names = field.attrs.name();
    let (name, written) = (names.deserialize_name(), names.serialize_name());
    let mut built = typed_field(container, field, &quote!(#name), options);
    for alias in field.attrs.aliases().iter().filter(|&alias| alias != name) {
        built.extend(quote!(.alias(#alias)));
    }
    let written_as = match field.attrs.skip_serializing() {
        true => Some(quote!(::core::option::Option::None)),
        false => (written != name).then(|| quote!(::core::option::Option::Some(#written))),
    };
    let help = help(&field.original.attrs).map(|help| quote!(#help));
    let bound = |limit: &Option<Expr>| limit.as_ref().map(|limit| bound(field, limit));
    let flag = |set: bool| set.then(TokenStream::new);
    let calls = [
        (quote!(key), flag(options.primary_key)),
        (quote!(help), help),
        (quote!(min), bound(&options.min)),
        (quote!(max), bound(&options.max)),
        (
            quote!(regex),
            options.regex.as_ref().map(ToTokens::to_token_stream),
        ),
        (quote!(one_of), options.one_of.as_ref().map(one_of)),
        (quote!(since), options.since.clone()),
        (quote!(until), options.until.clone()),
        (quote!(secret), flag(options.secret)),
        (quote!(secret_within), Some(holds_secret(container, field))),
        (quote!(unique), flag(options.unique)),
        (quote!(validator_secret), flag(options.validator_secret)),
        (quote!(default), own_default(container, field, options)),
        (
            quote!(serde_default),
            serde_default(container, field, options),
        ),
        (quote!(compared_by), respelling(container, field, options)),
        (quote!(written_as), written_as),
    ];
    for (method, argument) in calls {
        built.extend(argument.map(|argument| quote!(.#method(#argument))));
    }
    built
}

/// The field with its type, and nothing else.
pub(crate) fn typed_field(
    container: &Container,
    field: &Field,
    name: &TokenStream,
    options: &Options,
) -> TokenStream {
    let probe = probe(field.ty);
    let mut built = match &options.field_type {
        Some(field_type) => quote!(__schema::Field::new(#name, #field_type)),
        None if has_custom_serde(field) => {
            quote!(__schema::Field::new(#name, __schema::FieldType::Any))
        }
        None => quote!(#probe::field(#name)),
    };
    if is_option(field.ty) {
        built.extend(quote!(.optional()));
    }
    if !is_option(field.ty) || has_custom_serde(field) {
        let nil = read(field, quote!(&__support::Value::Nil));
        built.extend(match is_generic(field.ty, container.generics) {
            true => quote!(.maybe_optional(|| false)),
            false => quote!(.maybe_optional(|| #nil.is_some())),
        });
    }
    built
}

/// The expression for whether the field's type holds a secret.
pub(crate) fn holds_secret(container: &Container, field: &Field) -> TokenStream {
    let search = search_for_secrets([field.ty], container.generics);
    quote!({
        let __seen = &mut __support::Seen::default();
        #search
    })
}

pub(crate) fn has_custom_serde(field: &Field) -> bool {
    field
        .attrs
        .serialize_with()
        .or(field.attrs.deserialize_with())
        .is_some()
}

/// Options that cannot hold together.
fn contradiction(field: &Field, options: &Options) -> Option<&'static str> {
    let optional = is_option(field.ty);
    let own_default = options.default.is_some();
    let any_default = own_default || !field.attrs.default().is_none();
    let key = options.primary_key;
    let is_reserved = field.attrs.name().deserialize_name().value == "_lifecycle";
    let rules = [
        (
            is_reserved,
            "`_lifecycle` is reserved for the state of a saga",
        ),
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
        literal::value(expr)
            .unwrap_or_else(|| quote!(__support::as_default(__support::to_value(&#expr), |_| None)))
    };
    let values = values.elems.iter().map(to_value);
    quote!(::std::vec::Vec::<__support::Value>::from([#(#values),*]))
}

fn own_default(container: &Container, field: &Field, options: &Options) -> Option<TokenStream> {
    let expr = options.default.as_ref()?;
    let literal = literal::value(expr).filter(|_| !must_be_typed(field, expr));
    Some(literal.unwrap_or_else(|| {
        let written = write(field, typed(field, expr));
        let reread = match is_generic(field.ty, container.generics) {
            true => quote!(|_| None),
            false => reread(field),
        };
        quote!(__support::as_default(#written, #reread))
    }))
}

/// The arguments of `serde_default`, if serde has a default for the field.
fn serde_default(container: &Container, field: &Field, options: &Options) -> Option<TokenStream> {
    let member = &field.member;
    let is_plain = container.generics.params.is_empty();
    let value = match (field.attrs.default(), container.attrs.default()) {
        _ if options.default.is_some() => return None,
        (attr::Default::Default, _) => {
            Some(typed(field, quote!(::core::default::Default::default())))
        }
        (attr::Default::Path(function), _) => Some(typed(field, quote!(#function()))),
        // The struct's default is one record's, and no two records can share these fields.
        _ if options.primary_key || options.unique => return None,
        (_, attr::Default::Default) => {
            is_plain.then(|| quote!(<Self as ::core::default::Default>::default().#member))
        }
        (_, attr::Default::Path(function)) => is_plain.then(|| quote!(#function().#member)),
        (_, attr::Default::None) => return None,
    };
    Some(
        match value.filter(|_| !is_generic(field.ty, container.generics)) {
            Some(value) => {
                let (sample, reread) = (write(field, value), reread(field));
                quote!(|| #sample, #reread)
            }
            None => quote!(|| None, |_| None),
        },
    )
}

/// How to compare the values of a key or a unique field, unless each has one spelling.
fn respelling(container: &Container, field: &Field, options: &Options) -> Option<TokenStream> {
    let is_string = type_name(field.ty).is_some_and(|name| name == "String");
    let is_literal = (is_string || is_integer(field.ty)) && !has_custom_serde(field);
    let is_compared = options.primary_key || options.unique;
    (is_compared && !is_literal && !is_generic(field.ty, container.generics)).then(|| reread(field))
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
