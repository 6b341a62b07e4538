//! Valid text that is probably not what was meant.

use std::ops::Range;

use super::brackets::indent_before;
use crate::Number;
use crate::error::Slip;
use crate::syntax::lexer::{Token, tokens};
use crate::syntax::{Item, number};

pub(super) fn of_scalar(text: &str, item: &Item<'_>, span: Range<usize>) -> Option<Slip> {
    let source = &text[span.clone()];
    match item {
        Item::String(_) => of_word(source),
        Item::Number(number) if is_rounded(*number, source) => Some(Slip::Rounded),
        Item::Number(_)
            if source.starts_with("- ") && indent_before(text, span.start).is_some() =>
        {
            Some(Slip::LooksLikeDashList)
        }
        _ => None,
    }
}

fn of_word(word: &str) -> Option<Slip> {
    let is_any = |words: &[&str]| words.iter().any(|other| word.eq_ignore_ascii_case(other));
    if word == "None" || is_any(&["null", "nil", "undefined"]) {
        Some(Slip::LooksLikeNil)
    } else if is_any(&["true", "false", "yes", "no", "on", "off"]) {
        Some(Slip::LooksLikeBool)
    } else if is_any(&["nan", "inf", "infinity"]) {
        Some(Slip::LooksLikeFloat)
    } else {
        None
    }
}

/// Whether `word` is how some language says that there is no value.
pub fn looks_like_nil(word: &str) -> bool {
    matches!(of_word(word), Some(Slip::LooksLikeNil))
}

/// Whether `word` can stand without quotes and draw no warning.
pub(crate) fn is_plain_word(word: &str) -> bool {
    of_word(word).is_none()
}

/// The first integer of a valid text that needs more than 64 bits, however many warnings precede it.
pub fn first_rounded_integer(text: &str) -> Option<Range<usize>> {
    let mut sign = None;
    tokens(text, 0).find_map(|(token, span)| {
        let (start, source) = (sign, &text[span.clone()]);
        match token {
            Token::Minus => sign = Some(span.start),
            Token::Newline | Token::Continuation | Token::Comment => {}
            _ => sign = None,
        }
        let number = (token == Token::Number).then(|| number::decode(source, start.is_some()));
        is_rounded(number?.ok()?, source).then(|| start.unwrap_or(span.start)..span.end)
    })
}

fn is_rounded(number: Number, source: &str) -> bool {
    number.is_float() && !source.contains(['.', 'e', 'E'])
}
