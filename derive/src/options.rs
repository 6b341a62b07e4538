//! The `#[property(…)]` attribute of a field.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use serde_derive_internals::Ctxt;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
use syn::{Error, Expr, ExprArray, Ident, Lit, LitStr, Result, Token};

const OPTIONS: &str = "primary_key, default, secret, min, max, regex, one_of, unique, \
                       validator_secret, since, until, type";

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) primary_key: bool,
    pub(crate) secret: bool,
    pub(crate) unique: bool,
    pub(crate) validator_secret: bool,
    pub(crate) default: Option<Expr>,
    pub(crate) min: Option<Expr>,
    pub(crate) max: Option<Expr>,
    pub(crate) regex: Option<LitStr>,
    pub(crate) one_of: Option<ExprArray>,
    /// Each of these is the expression that builds it.
    pub(crate) since: Option<TokenStream>,
    pub(crate) until: Option<TokenStream>,
    pub(crate) field_type: Option<TokenStream>,
    /// The names of the options that are given.
    given: Vec<String>,
}

impl Options {
    pub(crate) fn parse(errors: &Ctxt, attrs: &[syn::Attribute]) -> Self {
        let mut options = Self::default();
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("property")) {
            let parsed = attr.parse_nested_meta(|meta| {
                let name = meta.path.to_token_stream().to_string();
                if options.given.contains(&name) {
                    return Err(meta.error(format!("`{name}` is given twice")));
                }
                options.set(&name, &meta)?;
                options.given.push(name);
                Ok(())
            });
            parsed.unwrap_or_else(|error| errors.syn_error(error));
        }
        options
    }

    /// For a field that is not one of a schema, so that only `secret` can be honoured.
    pub(crate) fn parse_secret(errors: &Ctxt, field: &syn::Field) -> Self {
        let options = Self::parse(errors, &field.attrs);
        if options.given.iter().any(|name| name != "secret") {
            let message = "only `secret` applies here; the other options go on a named field of a \
                           struct, one that serde neither flattens nor converts";
            errors.error_spanned_by(field, message);
        }
        options
    }

    fn set(&mut self, name: &str, meta: &ParseNestedMeta) -> Result<()> {
        let flag = || match meta.input.peek(Token![=]) {
            true => Err(meta.error(format!("`{name}` takes no value"))),
            false => Ok(true),
        };
        let value = || {
            meta.value()
                .map_err(|_| meta.error(format!("`{name}` needs a value: `{name} = …`")))
        };
        match name {
            "primary_key" => self.primary_key = flag()?,
            "secret" => self.secret = flag()?,
            "unique" => self.unique = flag()?,
            "validator_secret" => self.validator_secret = flag()?,
            "default" => self.default = Some(value()?.parse()?),
            "min" => self.min = Some(value()?.parse()?),
            "max" => self.max = Some(value()?.parse()?),
            "one_of" => self.one_of = Some(value()?.parse()?),
            "regex" => self.regex = Some(regex(value()?.parse()?)?),
            "since" => self.since = Some(version(&value()?.parse()?)?),
            "until" => self.until = Some(version(&value()?.parse()?)?),
            "type" => self.field_type = Some(value()?.parse::<LitStr>()?.parse_with(field_type)?),
            "help" => return Err(meta.error("write the help as a doc comment")),
            _ => return Err(meta.error(format!("unknown option `{name}`; use one of {OPTIONS}"))),
        }
        Ok(())
    }
}

fn regex(pattern: LitStr) -> Result<LitStr> {
    match regex_syntax::parse(&pattern.value()) {
        Ok(_) => Ok(pattern),
        Err(error) => Err(Error::new(pattern.span(), error)),
    }
}

fn version(literal: &Lit) -> Result<TokenStream> {
    let text = match literal {
        Lit::Str(text) => text.value(),
        Lit::Int(major) => major.base10_digits().into(),
        _ => String::new(),
    };
    let parts: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
    let mut parts = parts
        .filter(|parts| parts.len() <= 3)
        .ok_or_else(|| Error::new_spanned(literal, r#"expected a version such as "1.2.0""#))?;
    parts.resize(3, 0);
    Ok(quote!(__schema::SchemaVersion::new(#(#parts),*)))
}

/// The type notation of a service file, less enums and structs, which have derives of their own.
fn field_type(input: ParseStream) -> Result<TokenStream> {
    let keyword = Ident::parse_any(input)?;
    let name = keyword.to_string();
    match name.as_str() {
        "bool" | "i64" | "u64" | "f64" | "string" | "bytes" | "path" | "email" | "url" | "any" => {
            let variant = Ident::new(&(name[..1].to_uppercase() + &name[1..]), keyword.span());
            Ok(quote!(__schema::FieldType::#variant))
        }
        "list" | "option" | "map" => {
            input.parse::<Token![<]>()?;
            if name == "map" {
                if input.parse::<Ident>()? != "string" {
                    return Err(Error::new(keyword.span(), "a map's keys must be `string`"));
                }
                input.parse::<Token![,]>()?;
            }
            let inner = field_type(input)?;
            input.parse::<Token![>]>()?;
            Ok(quote!(__schema::FieldType::#keyword(#inner)))
        }
        _ => Err(Error::new(
            keyword.span(),
            "expected bool, i64, u64, f64, string, bytes, path, email, url, any, list<T>, \
             option<T> or map<string, T>; for an enum or a struct, derive `Property` on it",
        )),
    }
}
