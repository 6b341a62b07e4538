//! The impls for a struct, newtype or enum. Serde's own parser reads serde's attributes, so the
//! names here are the ones that it will use.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use serde_derive_internals::ast::{Container, Data, Field, Style, Variant};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::name::MultiName;
use serde_derive_internals::{Ctxt, Derive};
use syn::spanned::Spanned;

use crate::field;
use crate::options::Options;

/// The derive's output, or every reason why there is none.
pub(crate) fn expand(input: &syn::DeriveInput) -> syn::Result<TokenStream> {
    let errors = Ctxt::new();
    let private = format_ident!("__private");
    let container = Container::from_ast(&errors, input, Derive::Deserialize, &private);
    let impls = container.map(|container| expand_container(&errors, &container));
    errors.check()?;
    Ok(quote! {
        const _: () = {
            use ::mixprops::__schema as __schema;
            #impls
        };
    })
}

fn expand_container(errors: &Ctxt, container: &Container) -> TokenStream {
    refuse_unsupported(errors, container);
    let name = &container.ident;
    let (field_type, property) = match &container.data {
        Data::Struct(Style::Newtype, fields) => (newtype(errors, &fields[0]), None),
        Data::Struct(Style::Struct, fields) if !container.attrs.transparent() => {
            let (property, inner_types) = record(errors, container, fields);
            let field_type = field_type_fn(quote!(__schema::FieldType::Struct(
                <Self as __schema::Property>::fields()
            )));
            let guard = recursion_guard(&inner_types);
            (quote!(#guard #field_type), Some(property))
        }
        Data::Enum(variants) => (enumeration(errors, container, variants), None),
        Data::Struct(..) => {
            let message = "`Property` needs a struct with named fields that is not transparent, \
                           a newtype, or an enum of unit variants";
            errors.error_spanned_by(name, message);
            return TokenStream::new();
        }
    };
    quote! {
        #[automatically_derived]
        impl __schema::PropertyType for #name { #field_type }
        const _: () = <#name as __schema::PropertyType>::A_SCHEMA_CANNOT_BE_RECURSIVE;
        #property
    }
}

fn refuse_unsupported(errors: &Ctxt, container: &Container) {
    let attrs = &container.attrs;
    if !container.generics.params.is_empty() {
        let message = "`Property` cannot be generic, because a namespace has one schema";
        errors.error_spanned_by(container.generics, message);
    }
    if !matches!(attrs.tag(), TagType::External) {
        let message = "a schema cannot express serde's `tag` or `untagged`";
        errors.error_spanned_by(&container.ident, message);
    }
    if attrs
        .type_from()
        .or(attrs.type_try_from())
        .or(attrs.type_into())
        .is_some()
        || attrs.remote().is_some()
    {
        let message = "`Property` cannot see through serde's `from`, `try_from`, `into` or `remote`; \
                       drop this derive, and give fields of this type `#[property(type = \"…\")]`";
        errors.error_spanned_by(&container.ident, message);
    }
    refuse_options(errors, &container.original.attrs);
}

fn refuse_options(errors: &Ctxt, attrs: &[syn::Attribute]) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("property")) {
        let message =
            "`#[property(…)]` goes on a named field; the namespace is named by `spec(\"…\")`";
        errors.error_spanned_by(attr, message);
    }
}

fn field_type_fn(body: TokenStream) -> TokenStream {
    quote!(fn field_type() -> __schema::FieldType { #body })
}

/// Types that contain each other would overflow the stack at registration.
fn recursion_guard(inner_types: &[&syn::Type]) -> TokenStream {
    let guards = inner_types.iter().map(|inner| {
        quote_spanned!(inner.span()=> <#inner as __schema::PropertyType>::A_SCHEMA_CANNOT_BE_RECURSIVE)
    });
    quote!(const A_SCHEMA_CANNOT_BE_RECURSIVE: () = { #(let () = #guards;)* };)
}

fn newtype(errors: &Ctxt, inner: &Field) -> TokenStream {
    refuse_options(errors, &inner.original.attrs);
    if field::has_custom_serde(inner) {
        errors.error_spanned_by(
            inner.original,
            "`Property` cannot see through serde's `with`",
        );
    }
    let inner = inner.ty;
    let guard = recursion_guard(&[inner]);
    let inner = quote_spanned!(inner.span()=> <#inner as __schema::PropertyType>);
    let field_type = field_type_fn(quote!(#inner::field_type()));
    quote! {
        #guard
        #field_type
        fn field(name: &str) -> __schema::Field { #inner::field(name) }
    }
}

fn enumeration(errors: &Ctxt, container: &Container, variants: &[Variant]) -> TokenStream {
    let mut names = Vec::new();
    for variant in variants {
        let attrs = &variant.attrs;
        refuse_options(errors, &variant.original.attrs);
        if is_skipped(
            errors,
            variant.original,
            attrs.skip_serializing(),
            attrs.skip_deserializing(),
        ) {
            continue;
        }
        if !matches!(variant.style, Style::Unit) {
            errors.error_spanned_by(
                variant.original,
                "a schema's enum cannot hold data in a variant",
            );
        }
        if attrs.other()
            || attrs.untagged()
            || attrs
                .serialize_with()
                .or(attrs.deserialize_with())
                .is_some()
        {
            let message =
                "a schema cannot express serde's `other`, `untagged` or `with` on a variant";
            errors.error_spanned_by(variant.original, message);
        }
        names.push(only_name(
            errors,
            variant.original,
            attrs.name(),
            attrs.aliases().len(),
        ));
    }
    if names.is_empty() {
        errors.error_spanned_by(&container.ident, "an enum needs a variant");
    }
    field_type_fn(quote!(__schema::FieldType::enumeration([#(#names),*])))
}

/// The impl of `Property`, and the types that it takes its fields' types from.
fn record<'a>(
    errors: &Ctxt,
    container: &Container,
    fields: &[Field<'a>],
) -> (TokenStream, Vec<&'a syn::Type>) {
    let mut primary_key = None;
    let (mut built, mut inner_types) = (Vec::new(), Vec::new());
    for field in fields {
        let attrs = &field.attrs;
        if is_skipped(
            errors,
            field.original,
            attrs.skip_serializing(),
            attrs.skip_deserializing(),
        ) {
            continue;
        }
        let name = only_name(errors, field.original, attrs.name(), attrs.aliases().len());
        let options = Options::parse(errors, &field.original.attrs);
        if options.primary_key && primary_key.replace(name.clone()).is_some() {
            errors.error_spanned_by(field.original, "only one field can be the primary key");
        }
        inner_types.extend(options.field_type.is_none().then_some(field.ty));
        built.push(field::expand(errors, container, field, &name, &options));
    }
    let ident = &container.ident;
    if built.is_empty() {
        errors.error_spanned_by(ident, "a record needs a field");
    }
    let primary_key = primary_key.map_or(quote!(None), |name| quote!(Some(#name)));
    let property = quote! {
        #[automatically_derived]
        impl __schema::Property for #ident {
            const PRIMARY_KEY: ::core::option::Option<&'static str> = ::core::option::Option::#primary_key;

            fn fields() -> ::std::vec::Vec<__schema::Field> {
                ::std::vec![#(#built),*]
            }
        }
    };
    (property, inner_types)
}

fn is_skipped(errors: &Ctxt, item: impl ToTokens, on_write: bool, on_read: bool) -> bool {
    if on_write != on_read {
        let message = "what is written must read back: use `#[serde(skip)]`, or skip neither way";
        errors.error_spanned_by(item, message);
    }
    on_write || on_read
}

/// Serde counts the name itself among `aliases`.
fn only_name(errors: &Ctxt, item: impl ToTokens, name: &MultiName, aliases: usize) -> String {
    if name.serialize_name() != name.deserialize_name() || aliases > 1 {
        let message = "a schema has one name for each thing: drop serde's `alias`, and rename \
                       alike for serializing and deserializing";
        errors.error_spanned_by(item, message);
    }
    name.serialize_name().value.clone()
}
