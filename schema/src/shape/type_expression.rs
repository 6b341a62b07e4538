//! The notation for types, such as `map<string, struct{host: string, port: option<u64>}>`.

use std::fmt;
use std::str::FromStr;

use nom::branch::alt;
use nom::bytes::complete::{is_not, take_while1};
use nom::character::complete::{anychar, char, multispace0};
use nom::combinator::{cut, opt, recognize};
use nom::error::{ErrorKind, ParseError};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded};
use nom::{Err, Parser};

use super::field_type::SIMPLE_TYPES;
use super::{Field, FieldType};
use crate::Violation;
use crate::suggest::guess_or_list;

/// How deeply types may nest. It also bounds the depth of every valid record.
pub(super) const MAX_TYPE_DEPTH: usize = 32;

struct TypeError(Violation);

type Parsed<'a, T> = nom::IResult<&'a str, T, TypeError>;

impl ParseError<&str> for TypeError {
    fn from_error_kind(_: &str, _: ErrorKind) -> Self {
        Self::new("expected a name in the type")
    }

    fn from_char(_: &str, expected: char) -> Self {
        Self::new(format!("expected `{expected}` in the type"))
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl TypeError {
    fn new(message: impl Into<String>) -> Self {
        Self(Violation::whole(message).with_hint(
            "types look like `u64`, `list<email>`, `enum<a, b>`, `map<string, bool>` or \
             `struct{host: string}`",
        ))
    }
}

impl FromStr for FieldType {
    type Err = Violation;

    fn from_str(text: &str) -> Result<Self, Violation> {
        match expression(text, 1) {
            Ok((rest, parsed)) if rest.trim().is_empty() => Ok(parsed),
            Err(Err::Error(fault) | Err::Failure(fault)) => Err(fault.0),
            _ => Err(TypeError::new("unexpected text after the type").0),
        }
    }
}

fn expression(input: &str, depth: usize) -> Parsed<'_, FieldType> {
    if depth > MAX_TYPE_DEPTH {
        let message = format!("the type nests more than {MAX_TYPE_DEPTH} levels deep");
        return Err(Err::Failure(TypeError(Violation::whole(message))));
    }
    let inner = |input| expression(input, depth + 1);
    let (rest, keyword) = word(input)?;
    match keyword {
        "list" => angled(inner).map(FieldType::list).parse(rest),
        "option" => angled(inner).map(FieldType::option).parse(rest),
        "map" => angled(preceded((map_key, symbol(',')), inner))
            .map(FieldType::map)
            .parse(rest),
        "enum" => angled(|input| series(input, name, '>'))
            .map(FieldType::Enum)
            .parse(rest),
        "struct" => {
            let member = |input| {
                (name, symbol(':'), inner)
                    .map(|(name, _, field_type)| Field::new(name, field_type))
                    .parse(input)
            };
            // A bare `struct` gets its fields from the service file's `fields` setting.
            let members = cut((|input| series(input, member, '}'), symbol('}')));
            opt(preceded(symbol('{'), members.map(|(fields, _)| fields)))
                .map(|fields| FieldType::Struct(fields.unwrap_or_default()))
                .parse(rest)
        }
        _ => match FieldType::simple(keyword) {
            Some(simple) => Ok((rest, simple)),
            None => Err(Err::Failure(TypeError(unknown_type(keyword)))),
        },
    }
}

fn unknown_type(keyword: &str) -> Violation {
    let hint = match keyword {
        "int" | "integer" | "i8" | "i16" | "i32" => "did you mean `i64`?".into(),
        "uint" | "u8" | "u16" | "u32" | "usize" => "did you mean `u64`?".into(),
        "float" | "number" | "double" | "f32" => "did you mean `f64`?".into(),
        "duration" | "timestamp" => "use `i64` for seconds, or `string` for RFC 3339".into(),
        _ => {
            let simple = SIMPLE_TYPES.map(|simple| simple.keyword());
            let compound = ["enum", "list", "map", "struct", "option"];
            guess_or_list(keyword, simple.into_iter().chain(compound))
        }
    };
    let message = format!("unknown type `{}`", keyword.escape_debug());
    Violation::whole(message).with_hint(hint)
}

fn map_key(input: &str) -> Parsed<'_, ()> {
    match word(input)? {
        (rest, "string") => Ok((rest, ())),
        _ => Err(Err::Failure(TypeError::new(
            "a map's keys must be `string`",
        ))),
    }
}

/// Items between commas, up to `close`. One comma may trail.
fn series<'a, T>(
    mut input: &'a str,
    item: impl Fn(&'a str) -> Parsed<'a, T>,
    close: char,
) -> Parsed<'a, Vec<T>> {
    let mut items = Vec::new();
    while symbol(close).parse(input).is_err() {
        let (rest, (next, comma)) = (&item, opt(symbol(','))).parse(input)?;
        items.push(next);
        input = rest;
        if comma.is_none() {
            break;
        }
    }
    Ok((input, items))
}

fn angled<'a, T>(
    inside: impl Parser<&'a str, Output = T, Error = TypeError>,
) -> impl Parser<&'a str, Output = T, Error = TypeError> {
    delimited(symbol('<'), inside, symbol('>'))
}

fn symbol<'a>(symbol: char) -> impl Parser<&'a str, Output = char, Error = TypeError> {
    preceded(multispace0, char(symbol))
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || "_-.+/".contains(c)
}

fn word(input: &str) -> Parsed<'_, &str> {
    preceded(multispace0, take_while1(is_word_char)).parse(input)
}

/// A word, or any text as a JSON string.
fn name(input: &str) -> Parsed<'_, String> {
    let piece = alt((is_not("\\\""), recognize((char('\\'), anychar))));
    let quoted = recognize((symbol('"'), many0_count(piece), cut(char('"'))));
    let quoted = quoted.map_opt(|json| serde_json::from_str(json).ok());
    alt((quoted, word.map(str::to_owned))).parse(input)
}

impl fmt::Display for FieldType {
    /// The alternate form, `{:#}`, leaves out the fields of a struct.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.keyword())?;
        match self {
            Self::List(inner) | Self::Option(inner) | Self::Map(inner) => {
                let is_map = matches!(self, Self::Map(_));
                f.write_str(if is_map { "<string, " } else { "<" })?;
                inner.fmt(f)?;
                f.write_str(">")
            }
            Self::Enum(variants) => {
                let variants: Vec<_> = variants.iter().map(|name| spell_name(name)).collect();
                write!(f, "<{}>", variants.join(", "))
            }
            Self::Struct(fields) if !f.alternate() => {
                let member = |m: &Field| format!("{}: {}", spell_name(&m.name), m.field_type);
                let members: Vec<_> = fields.iter().map(member).collect();
                write!(f, "{{{}}}", members.join(", "))
            }
            _ => Ok(()),
        }
    }
}

fn spell_name(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word_char) {
        name.to_owned()
    } else {
        serde_json::Value::from(name).to_string()
    }
}
