//! A list item that moves past others takes its spelling and its comments along.

use std::ops::Range;

use super::Splice;
use super::context::Context;
use super::gap::Gap;
use super::layout::Layout;
use crate::syntax::lexer::{Token, tokens};
use crate::syntax::{Stop, line_end};

/// What an item had in its old place. It is added to the new one like any other, and then gets these.
pub(super) struct Belongings {
    /// Its position in the finished list.
    index: usize,
    /// The text of its value, unless that cannot stand everywhere.
    pub(super) spelling: Option<String>,
    /// Whole lines.
    comment_above: String,
    /// With the white space before it.
    pub(super) comment_beside: String,
}

impl Belongings {
    /// The comments of the entry `from`, which is to become `index`. `cuts` gets the splices that
    /// take them out of the text.
    pub(super) fn gather(
        text: &str,
        layout: &Layout,
        [from, index]: [usize; 2],
        cuts: &mut Vec<Splice>,
    ) -> Self {
        let (before, after) = (layout.gap(text, from), layout.gap(text, from + 1));
        let mut comment_above = String::new();
        for comment in beyond_comma(text, &before) {
            let line = &text[comment.start..=line_end(text, comment.end)];
            comment_above.extend([before.indent(text).unwrap_or_default(), line]);
            cuts.push(Splice::delete(comment));
        }
        let above = before.lead..before.last_line.unwrap_or(before.lead);
        let start = match after.later_comma() {
            Some(_) => after.span.start,
            None => after.after_comma(),
        };
        let line_break = after.first_break.filter(|_| after.trailing_comment);
        let beside = start..line_break.map_or(start, |line_break| line_break.start);
        cuts.extend([above.clone(), beside.clone()].map(Splice::delete));
        Self {
            index,
            spelling: None,
            comment_above: comment_above + &text[above],
            comment_beside: text[beside].to_owned(),
        }
    }
}

/// The comments that only a comma at the start of a line parts from the entry after `gap`. Once
/// that comma is gone they are the entry's, and would be removed with it.
fn beyond_comma(text: &str, gap: &Gap) -> Vec<Range<usize>> {
    if gap.later_comma().is_none() {
        return Vec::new();
    }
    let start = gap.first_break.as_ref().map_or(gap.lead, |first| first.end);
    let (mut comments, mut is_blank) = (Vec::new(), true);
    for (token, span) in tokens(&text[..gap.lead], start) {
        match token {
            Token::Comment => comments.push(span),
            Token::Newline if is_blank => comments.clear(),
            Token::Continuation => continue,
            _ => {}
        }
        is_blank = token == Token::Newline;
    }
    comments
}

/// Gives the items of the list in `text` their belongings. A comment gets the line breaks it needs.
pub(super) fn hand_back(
    text: &mut String,
    items: &[Belongings],
    context: Context<'_>,
) -> Result<(), Stop> {
    if items.is_empty() {
        return Ok(());
    }
    let line_ending = context.style.line_ending;
    let inner_indent = [context.indent, context.style.indent_step].concat();

    let (layout, mut splices) = (Layout::of_root(text)?, Vec::new());
    for item in items {
        let range = layout.value_span(text, item.index)?;
        splices.extend(item.spelling.clone().map(|text| Splice { range, text }));
        let (gap, comment) = (layout.gap(text, item.index + 1), &item.comment_beside);
        let is_last = item.index + 1 == layout.slots.len();
        let indent = if is_last {
            context.indent
        } else {
            &inner_indent
        };
        splices.push(match &gap.first_break {
            _ if comment.is_empty() => continue,
            Some(line_break) => Splice::insert(line_break.start, comment),
            None => Splice {
                range: gap.after_comma()..gap.span.end,
                text: [comment, line_ending, indent].concat(),
            },
        });
    }
    Splice::join(text, splices).apply(text);

    let layout = Layout::of_root(text)?;
    let commented = items.iter().filter(|item| !item.comment_above.is_empty());
    let splices = commented.map(|item| {
        let (gap, comment) = (layout.gap(text, item.index), &item.comment_above);
        match gap.last_line {
            Some(line) => Splice::insert(line, comment),
            None => Splice {
                range: gap.after_comma()..gap.span.end,
                text: [line_ending, comment, &inner_indent].concat(),
            },
        }
    });
    Splice::join(text, splices.collect()).apply(text);
    Ok(())
}
