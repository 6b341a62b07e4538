//! Literals in attributes, as values of the schema.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use syn::{Expr, ExprLit, ExprUnary, Lit, UnOp};

/// A number literal, with a suffix wide enough for it; left bare it would be an `i32`.
pub(crate) fn number(expr: &Expr) -> Option<TokenStream> {
    let (sign, magnitude) = match expr {
        Expr::Unary(ExprUnary {
            op: UnOp::Neg(_),
            expr,
            ..
        }) => ("-", &**expr),
        other => ("", other),
    };
    let literal = match magnitude {
        Expr::Lit(ExprLit {
            lit: Lit::Int(int), ..
        }) if sign.is_empty() => Literal::u64_suffixed(int.base10_parse().ok()?),
        Expr::Lit(ExprLit {
            lit: Lit::Int(int), ..
        }) => Literal::i64_suffixed(format!("-{}", int.base10_digits()).parse().ok()?),
        Expr::Lit(ExprLit {
            lit: Lit::Float(float),
            ..
        }) => {
            let value: f64 = format!("{sign}{}", float.base10_digits()).parse().ok()?;
            value.is_finite().then(|| Literal::f64_suffixed(value))?
        }
        _ => return None,
    };
    Some(quote!(#literal))
}

/// A string, number, boolean or array of those, as an expression of type `Value`.
pub(crate) fn value(expr: &Expr) -> Option<TokenStream> {
    let plain = match expr {
        Expr::Array(array) => {
            let items = array.elems.iter().map(value).collect::<Option<Vec<_>>>()?;
            return Some(quote!(__support::Value::List(::std::vec![#(#items),*])));
        }
        Expr::Lit(ExprLit {
            lit: lit @ (Lit::Str(_) | Lit::Bool(_)),
            ..
        }) => quote!(#lit),
        other => number(other)?,
    };
    Some(quote!(__support::Value::from(#plain)))
}
