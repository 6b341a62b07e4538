//! The value of a number token.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_while};
use nom::character::complete::{char, one_of, satisfy};
use nom::combinator::{all_consuming, opt, recognize, value};
use nom::{IResult, Parser};

use crate::Number;
use crate::error::Slip;

/// Reads `token`, which comes without its sign.
pub(crate) fn decode(token: &str, negative: bool) -> Result<Number, Slip> {
    if let Ok((rest, radix)) = radix_prefix(token) {
        all_consuming(digits(radix))
            .parse(rest)
            .map_err(|_| Slip::RadixDigit)?;
        let magnitude = u64::from_str_radix(&without_separators(rest), radix).ok();
        return magnitude
            .and_then(|n| signed(n, negative))
            .ok_or(Slip::NumberRange);
    }
    all_consuming(decimal)
        .parse(token)
        .map_err(|_| Slip::NotANumber)?;
    let plain = without_separators(token);
    if let [b'0', b'0'..=b'9', ..] = plain.as_bytes() {
        return Err(Slip::LeadingZero);
    }
    if let Some(integer) = plain.parse().ok().and_then(|n| signed(n, negative)) {
        return Ok(integer);
    }
    match plain.parse::<f64>() {
        Ok(x) if x.is_finite() => Ok(Number::from(if negative { -x } else { x })),
        _ => Err(Slip::NumberRange),
    }
}

fn signed(magnitude: u64, negative: bool) -> Option<Number> {
    if negative {
        0_i64.checked_sub_unsigned(magnitude).map(Number::from)
    } else {
        Some(magnitude.into())
    }
}

fn without_separators(digits: &str) -> Cow<'_, str> {
    if digits.contains('_') {
        digits.replace('_', "").into()
    } else {
        digits.into()
    }
}

fn radix_prefix(token: &str) -> IResult<&str, u32, ()> {
    let prefix = |text, radix| value(radix, tag_no_case(text));
    alt((prefix("0x", 16), prefix("0o", 8), prefix("0b", 2))).parse(token)
}

fn digits<'a>(radix: u32) -> impl Parser<&'a str, Output = &'a str, Error = ()> {
    let first = satisfy(move |c| c.is_digit(radix));
    recognize((
        first,
        take_while(move |c: char| c.is_digit(radix) || c == '_'),
    ))
}

fn decimal(token: &str) -> IResult<&str, &str, ()> {
    let mantissa = alt((
        recognize((digits(10), opt((char('.'), opt(digits(10)))))),
        recognize((char('.'), digits(10))),
    ));
    let exponent = (one_of("eE"), opt(one_of("+-")), digits(10));
    recognize((mantissa, opt(exponent))).parse(token)
}
