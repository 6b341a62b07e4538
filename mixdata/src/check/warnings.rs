//! Valid text that is probably not what was meant.

use std::ops::Range;

use super::brackets::indent_before;
use crate::error::Slip;
use crate::syntax::Item;

pub(super) fn of_scalar(text: &str, item: &Item<'_>, span: Range<usize>) -> Option<Slip> {
    let source = &text[span.clone()];
    let is_any = |words: &[&str]| words.iter().any(|word| source.eq_ignore_ascii_case(word));
    match item {
        Item::String(_) if source == "None" || is_any(&["null", "nil", "undefined"]) => {
            Some(Slip::LooksLikeNil)
        }
        Item::String(_) if is_any(&["true", "false", "yes", "no", "on", "off"]) => {
            Some(Slip::LooksLikeBool)
        }
        Item::String(_) if is_any(&["nan", "inf", "infinity"]) => Some(Slip::LooksLikeFloat),
        Item::Number(_)
            if source.starts_with("- ") && indent_before(text, span.start).is_some() =>
        {
            Some(Slip::LooksLikeDashList)
        }
        Item::Number(number) if number.is_float() && !source.contains(['.', 'e', 'E']) => {
            Some(Slip::Rounded)
        }
        _ => None,
    }
}
