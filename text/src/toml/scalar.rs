//! What one TOML scalar means.

use std::borrow::Cow;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};

use mixdata::Value;
use toml_datetime::Datetime;
use toml_parser::decoder::{Encoding, ScalarKind};
use toml_parser::{ErrorSink, ParseError, Raw, Span};

use super::tree::Shape;

/// Decodes `text`, which lies at `span`. The result means nothing if an error was reported.
pub(super) fn decode<'t>(
    text: &str,
    encoding: Option<Encoding>,
    span: Span,
    error: &mut dyn ErrorSink,
) -> Shape<'t> {
    let mut decoded = Cow::Borrowed("");
    let kind = Raw::new_unchecked(text, encoding, span).decode_scalar(&mut decoded, error);
    let value = match kind {
        ScalarKind::String if spans_crlf_lines(text, encoding) => {
            // The line endings that an editor chose are no part of the value.
            return decode(
                &text.replace("\r\n", "\n").replace('\r', ""),
                encoding,
                span,
                &mut (),
            );
        }
        ScalarKind::String => Ok(Value::String(decoded.into_owned())),
        ScalarKind::Boolean(flag) => Ok(flag.into()),
        ScalarKind::DateTime => match text.parse::<Datetime>() {
            Ok(_) => return Shape::Date(text.into()),
            Err(cause) => Err(cause.to_string().into()),
        },
        ScalarKind::Float => (decoded.parse::<f64>().ok())
            .filter(|float| !float.is_infinite() || text.ends_with("inf"))
            .map(Value::from)
            .ok_or(Cow::from("this number is too large for a 64-bit float")),
        ScalarKind::Integer(radix) => i64::from_str_radix(&decoded, radix.value())
            .map(Value::from)
            .map_err(|error| match error.kind() {
                PosOverflow | NegOverflow => {
                    "this integer is outside TOML's signed 64-bit range".into()
                }
                _ => "this is not a valid integer".into(),
            }),
    };
    Shape::Scalar(value.unwrap_or_else(|message: Cow<'static, str>| {
        error.report_error(ParseError::new(message).with_unexpected(span));
        Value::Nil
    }))
}

fn spans_crlf_lines(text: &str, encoding: Option<Encoding>) -> bool {
    matches!(
        encoding,
        Some(Encoding::MlBasicString | Encoding::MlLiteralString)
    ) && text.contains('\r')
}
