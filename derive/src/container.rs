//! The impls for a struct or an enum. Serde's own parser reads serde's attributes, so the names
//! here are the ones that it will use.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_derive_internals::ast::{Container, Data, Field, Style, Variant};
use serde_derive_internals::attr::TagType;
use serde_derive_internals::{Ctxt, Derive, replace_receiver};
use syn::{Generics, Type, parse_quote};

use crate::field;
use crate::members::{self, is_marked_secret, read_fields, read_variants};
use crate::options::Options;
use crate::types::{is_parameter, parts, probe, search_for_secrets};

/// The derive's output, or every reason why there is none.
pub(crate) fn expand(input: &syn::DeriveInput) -> syn::Result<TokenStream> {
    let mut input = input.clone();
    replace_receiver(&mut input);
    let errors = Ctxt::new();
    let private = format_ident!("__private");
    let container = Container::from_ast(&errors, &input, Derive::Deserialize, &private);
    let impls = container.map(|container| expand_container(&errors, &container));
    errors.check()?;
    Ok(quote! {
        #[allow(unused_imports, unused_parens, clippy::all)]
        const _: () = {
            use ::mixprops::__schema::{self as __schema, derive_support as __support};
            use __support::{FieldBuilder as _, Unknown as _};
            #impls
        };
    })
}

/// How serde reads a type, as the bodies of the functions that say so.
struct Description {
    /// A `Field` that is called `__name`.
    field: TokenStream,
    /// An `Option<Members>`.
    flattened: TokenStream,
    /// The impl of `Property`, if the type can be a record.
    record: Option<TokenStream>,
}

fn expand_container(errors: &Ctxt, container: &Container) -> TokenStream {
    refuse_options(errors, &container.original.attrs);
    let Description {
        field,
        flattened,
        record,
    } = describe(errors, container);
    let name = &container.ident;
    let generics = bounded(container);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let search = match marks_secret(container) {
        true => quote!(true),
        false => search_for_secrets(read_types(container), container.generics),
    };
    let unbounded = container.generics.type_params().next().map(|_| {
        let bounds = &container.generics.where_clause;
        quote! {
            #[automatically_derived]
            impl #parameters __support::MarksSecrets for #name #arguments #bounds {
                fn marks_secret(__seen: &mut __support::Seen) -> bool {
                    __seen.is_new::<__support::Probe<Self>>() && #search
                }
            }
        }
    });
    let any = any_field();
    quote! {
        #[automatically_derived]
        impl #parameters __schema::PropertyType for #name #arguments #bounds {
            fn field_type() -> __schema::FieldType {
                <Self as __schema::PropertyType>::field("").field_type().clone()
            }

            fn field(__name: &str) -> __schema::Field {
                __support::unless_recursive::<Self, _>(|| #field).unwrap_or_else(|| #any)
            }

            fn flattened() -> ::core::option::Option<__support::Members> {
                __support::unless_recursive::<Self, _>(|| #flattened)?
            }

            fn holds_secret(__seen: &mut __support::Seen) -> bool {
                __seen.is_new::<Self>() && #search
            }
        }
        #unbounded
        #record
    }
}

fn describe(errors: &Ctxt, container: &Container) -> Description {
    if container.attrs.remote().is_some() && marks_secret(container) {
        let message = "a secret of a `remote` type is not seen; mark the field that has this type";
        errors.error_spanned_by(&container.ident, message);
    }
    match (source(container), &container.data) {
        (Some(source), _) => converted(errors, container, source),
        (_, Data::Enum(variants)) => enumeration(errors, container, variants),
        (_, Data::Struct(style, fields)) => {
            let is_inner = |it: &&Field| it.attrs.transparent() || matches!(style, Style::Newtype);
            match (fields.iter().find(is_inner), style) {
                (Some(inner), _) => newtype(errors, container, inner),
                (_, Style::Struct) => record(errors, container, fields),
                _ => opaque(errors, container),
            }
        }
    }
}

/// The type that serde reads in place of this one.
fn source<'c>(container: &'c Container) -> Option<&'c Type> {
    container
        .attrs
        .type_from()
        .or(container.attrs.type_try_from())
}

fn marks_secret(container: &Container) -> bool {
    container.data.all_fields().any(is_marked_secret)
}

/// The types whose values may be in a file.
fn read_types<'c>(container: &'c Container) -> Vec<&'c Type> {
    let fields = match &container.data {
        Data::Struct(_, fields) => Vec::from_iter(read_fields(fields)),
        Data::Enum(variants) => read_variants(variants)
            .flat_map(|it| read_fields(&it.fields))
            .collect(),
    };
    fields
        .iter()
        .map(|it| it.ty)
        .chain(source(container))
        .collect()
}

/// A parameter must be a `PropertyType`, or a secret in it would go unseen.
fn bounded(container: &Container) -> Generics {
    let mut generics = container.generics.clone();
    let parts = read_types(container)
        .into_iter()
        .flat_map(|it| parts(it, container.generics));
    for parameter in parts.filter(|it| is_parameter(it, container.generics)) {
        let bounds = &mut generics.make_where_clause().predicates;
        bounds.push(parse_quote!(#parameter: __schema::PropertyType));
    }
    generics
}

fn refuse_options(errors: &Ctxt, attrs: &[syn::Attribute]) {
    for attr in attrs.iter().filter(|attr| attr.path().is_ident("property")) {
        let message = "`#[property(…)]` goes on a field; the namespace is named by `spec(\"…\")`";
        errors.error_spanned_by(attr, message);
    }
}

fn any_field() -> TokenStream {
    quote!(__schema::Field::new(__name, __schema::FieldType::Any))
}

fn opaque(errors: &Ctxt, container: &Container) -> Description {
    for field in container.data.all_fields() {
        Options::parse_secret(errors, field.original);
    }
    Description {
        field: any_field(),
        flattened: quote!(::core::option::Option::None),
        record: None,
    }
}

fn converted(errors: &Ctxt, container: &Container, source: &Type) -> Description {
    let opaque = opaque(errors, container);
    // Nothing says which part of the source becomes the secret.
    if marks_secret(container) {
        return opaque;
    }
    let mut generics = bounded(container);
    // With `for`, a bound that does not hold is no error; the impl just does not apply.
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(parse_quote!(for<'__a> #source: __schema::Property));
    let key = quote!(<#source as __schema::Property>::PRIMARY_KEY);
    let members = quote!(<#source as __schema::Property>::members());
    let probe = probe(source);
    Description {
        field: quote!(#probe::field(__name)),
        flattened: quote!(#probe::flattened()),
        record: Some(property(container, &generics, &key, &members)),
    }
}

fn newtype(errors: &Ctxt, container: &Container, inner: &Field) -> Description {
    let options = Options::parse_secret(errors, inner.original);
    let field = field::typed_field(container, inner, &quote!(__name), &options);
    Description {
        field: match options.secret {
            // With no members, the field that has this type becomes the secret.
            true => any_field(),
            false => field,
        },
        flattened: members::of_field(inner, &options),
        record: None,
    }
}

fn enumeration(errors: &Ctxt, container: &Container, variants: &[Variant]) -> Description {
    for variant in variants {
        refuse_options(errors, &variant.original.attrs);
    }
    let is_word = |variant: &Variant| {
        let attrs = &variant.attrs;
        matches!(
            (variant.style, container.attrs.tag()),
            (Style::Unit, TagType::External)
        ) && !(attrs.other() || attrs.untagged() || attrs.deserialize_with().is_some())
    };
    let names = Vec::from_iter(read_variants(variants).flat_map(|it| it.attrs.aliases()));
    let members = members::of_enum(errors, container, variants);
    Description {
        field: match !names.is_empty() && read_variants(variants).all(is_word) {
            true => {
                quote!(__schema::Field::new(__name, __schema::FieldType::enumeration([#(#names),*])))
            }
            false => any_field(),
        },
        flattened: quote!(::core::option::Option::Some(#members)),
        record: None,
    }
}

fn record(errors: &Ctxt, container: &Container, fields: &[Field]) -> Description {
    let (members, primary_key) = members::of_struct(errors, container, fields);
    let key = primary_key.map_or(quote!(None), |name| quote!(Some(#name)));
    let key = quote!(::core::option::Option::#key);
    let own = quote!(<Self as __schema::Property>::members());
    Description {
        field: quote!(__schema::Field::new(__name, #own.into_type())),
        flattened: quote!(::core::option::Option::Some(#own)),
        record: Some(property(container, &bounded(container), &key, &members)),
    }
}

fn property(
    container: &Container,
    generics: &Generics,
    key: &TokenStream,
    members: &TokenStream,
) -> TokenStream {
    let name = &container.ident;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters __schema::Property for #name #arguments #bounds {
            const PRIMARY_KEY: ::core::option::Option<&'static str> = #key;

            fn members() -> __support::Members {
                #members
            }
        }
    }
}
