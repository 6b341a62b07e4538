//! Expressions that take one field's value through serde, as the struct's own impls do.

use proc_macro2::TokenStream;
use quote::quote;
use serde_derive_internals::ast::Field;

use crate::types::probe;

/// From a `&Value` to an `Option` of the field's type.
pub(crate) fn read(field: &Field, value: TokenStream) -> TokenStream {
    let (rust_type, probe) = (field.ty, probe(field.ty));
    match field.attrs.deserialize_with() {
        Some(function) => quote!(::core::result::Result::<#rust_type, _>::ok(#function(#value))),
        None => quote!(#probe::read(#value)),
    }
}

/// From the field's type to an `Option<Value>`.
pub(crate) fn write(field: &Field, value: TokenStream) -> TokenStream {
    let (rust_type, probe) = (field.ty, probe(field.ty));
    // Serde does not call the function of a field that it skips, so that need not exist.
    let function = field.attrs.serialize_with();
    let Some(function) = function.filter(|_| !field.attrs.skip_serializing()) else {
        return quote!(#probe::write(&#value));
    };
    quote!({
        struct __With<'a>(&'a #rust_type);
        impl __support::Serialize for __With<'_> {
            fn serialize<__S: __support::Serializer>(&self, to: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #function(self.0, to)
            }
        }
        __support::to_value(&__With(&#value))
    })
}

/// A `Reread`: there and back.
pub(crate) fn reread(field: &Field) -> TokenStream {
    let read = read(field, quote!(__value));
    let written = write(field, quote!(#read?));
    quote!(|__value| #written)
}
