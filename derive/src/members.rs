//! The expression for the `Members` that a struct or an enum reads from a map.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_derive_internals::Ctxt;
use serde_derive_internals::ast::{Container, Field, Style, Variant};
use serde_derive_internals::attr::TagType;

use crate::field;
use crate::options::Options;
use crate::types::probe;

/// The fields that serde reads.
pub(crate) fn read_fields<'f, 'a>(fields: &'f [Field<'a>]) -> impl Iterator<Item = &'f Field<'a>> {
    fields.iter().filter(|it| !it.attrs.skip_deserializing())
}

/// The variants that serde reads.
pub(crate) fn read_variants<'v, 'a>(
    variants: &'v [Variant<'a>],
) -> impl Iterator<Item = &'v Variant<'a>> {
    variants.iter().filter(|it| !it.attrs.skip_deserializing())
}

/// Whether the field is marked `secret`. Faults in its options are reported where it is expanded.
pub(crate) fn is_marked_secret(field: &Field) -> bool {
    let ignored = Ctxt::new();
    let options = Options::parse(&ignored, &field.original.attrs);
    _ = ignored.check();
    options.secret
}

/// Those of a struct with named fields, and the name of its primary key.
pub(crate) fn of_struct(
    errors: &Ctxt,
    container: &Container,
    fields: &[Field],
) -> (TokenStream, Option<String>) {
    let (mut members, mut primary_key) = (quote!(__support::Members::default()), None);
    if let TagType::Internal { tag } = container.attrs.tag() {
        let tag = undescribed(tag, quote!(false));
        members.extend(quote!(.with(#tag)));
    }
    for field in read_fields(fields) {
        let options = match field.attrs.flatten() {
            true => Options::parse_secret(errors, field.original),
            false => Options::parse(errors, &field.original.attrs),
        };
        let name = &field.attrs.name().deserialize_name().value;
        if options.primary_key && primary_key.replace(name.clone()).is_some() {
            errors.error_spanned_by(field.original, "only one field can be the primary key");
        }
        members.extend(step(errors, container, field, &options));
    }
    // A file that serde wrote has these, though nothing reads them.
    let is_output = |it: &&Field| it.attrs.skip_deserializing() && !it.attrs.skip_serializing();
    for field in fields.iter().filter(is_output) {
        let is_secret = is_secret(container, field);
        let field = undescribed(field.attrs.name().serialize_name(), is_secret);
        members.extend(quote!(.with(#field.written_as(::core::option::Option::None))));
    }
    (members, primary_key)
}

/// Those that any of the variants may have, for an enum that is flattened.
pub(crate) fn of_enum(errors: &Ctxt, container: &Container, variants: &[Variant]) -> TokenStream {
    let mut members = quote!(__support::Members::default());
    if let TagType::Internal { tag } | TagType::Adjacent { tag, .. } = container.attrs.tag() {
        let tag = undescribed(tag, quote!(false));
        members.extend(quote!(.with(#tag)));
    }
    for variant in read_variants(variants) {
        let fields = read_fields(&variant.fields);
        let fields =
            Vec::from_iter(fields.map(|it| (it, Options::parse_secret(errors, it.original))));
        let secrets = fields.iter().map(|(field, _)| is_secret(container, field));
        let is_secret = quote!(false #(|| #secrets)*);
        let under = |name: &dyn ToTokens| {
            let field = undescribed(name, is_secret.clone());
            quote!(.with(#field))
        };
        let tag = match variant.attrs.untagged() {
            true => &TagType::None,
            false => container.attrs.tag(),
        };
        match (tag, variant.style, &fields[..]) {
            (TagType::External, ..) => {
                members.extend(variant.attrs.aliases().iter().map(|name| under(name)))
            }
            (TagType::Adjacent { content, .. }, ..) => members.extend(under(content)),
            _ if variant.attrs.deserialize_with().is_some() => {
                members.extend(quote!(.flatten(::core::option::Option::None)));
            }
            (_, Style::Newtype, [(field, options)]) => members.extend(flatten(field, options)),
            (_, Style::Struct, _) => {
                members.extend(
                    fields
                        .iter()
                        .map(|(it, options)| step(errors, container, it, options)),
                );
            }
            _ => {}
        }
    }
    quote!(#members.optional())
}

/// An `Option<Members>`, for the type of a field that stands for its content.
pub(crate) fn of_field(field: &Field, options: &Options) -> TokenStream {
    let probe = probe(field.ty);
    match (field::has_custom_serde(field), options.secret) {
        (true, _) => quote!(::core::option::Option::None),
        (_, true) => quote!(#probe::flattened().map(__support::Members::secret)),
        _ => quote!(#probe::flattened()),
    }
}

/// The call that adds a named field.
fn step(errors: &Ctxt, container: &Container, field: &Field, options: &Options) -> TokenStream {
    if field.attrs.flatten() {
        return flatten(field, options);
    }
    let field = field::expand(errors, container, field, options);
    quote!(.with(#field))
}

fn flatten(field: &Field, options: &Options) -> TokenStream {
    let inner = of_field(field, options);
    quote!(.flatten(#inner))
}

/// The expression for whether the field is a secret or holds one.
fn is_secret(container: &Container, field: &Field) -> TokenStream {
    match is_marked_secret(field) {
        true => quote!(true),
        false => field::holds_secret(container, field),
    }
}

/// An optional field of any value.
fn undescribed(name: impl ToTokens, is_secret: TokenStream) -> TokenStream {
    quote!(__schema::Field::new(#name, __schema::FieldType::Any).optional().secret_within(#is_secret))
}
