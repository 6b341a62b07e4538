//! The splices that take entries out of a container, with their comments and commas.

use std::ops::Range;

use super::Splice;
use super::gap::Gap;
use super::layout::Layout;
use crate::syntax::Form;

/// Removes the entries `run`, and everything between them.
pub(super) fn remove(text: &str, layout: &Layout, run: Range<usize>) -> Vec<Splice> {
    let (before, after) = (layout.gap(text, run.start), layout.gap(text, run.end));
    let (first, last) = (run.start == 0, run.end == layout.slots.len());
    let ends_line = after.first_break.is_some() || (last && layout.form == Form::Body);
    let commented = before.any_comment || after.any_comment;
    if first && last && layout.form != Form::Body && !commented {
        return vec![Splice::delete(layout.inner.clone())];
    }

    // Of the commas on either side one stays, unless the container had none at its end.
    let own_comma_goes = after.comma.is_some() && after.later_comma().is_none();
    let mut spare_comma = match after.comma {
        Some(_) => after.later_comma(),
        None if last || before.last_line.is_none() => before.comma,
        None => None,
    };
    let range = if ends_line {
        if before.last_line.is_none() || (before.comma_leads() && own_comma_goes) {
            before.after_comma()..after.first_break.map_or(after.span.end, |end| end.start)
        } else {
            spare_comma = spare_comma.filter(|_| !before.comma_leads());
            whole_lines(text, &before, &after, first, last)
        }
    } else if !last {
        before.span.end..after.span.end
    } else {
        let after_heredoc = !first && layout.is_heredoc(text, run.start - 1);
        let own_line = before.last_line.is_some() && !before.comma_leads();
        let keeps_break = own_line && (before.any_comment || after_heredoc);
        (if keeps_break {
            before.lead
        } else {
            before.after_comma()
        })..after.after_comma()
    };
    let comma = spare_comma.map(|at| comma_span(text, at));
    [range]
        .into_iter()
        .chain(comma)
        .map(Splice::delete)
        .collect()
}

/// The lines of the entries and of the comments above them, and a blank line that would be left
/// doubled or at an edge.
fn whole_lines(text: &str, before: &Gap, after: &Gap, first: bool, last: bool) -> Range<usize> {
    let at_bottom = last && (!after.any_comment || only_trailing_comment(after));
    let start = match before.blank_above {
        Some(blank) if after.blank_below.is_some() || at_bottom => blank,
        _ => before.lead,
    };
    let Some(line_break) = &after.first_break else {
        // The file had no final line ending, and gets none.
        let above = &text[before.span.start..start];
        let above = above
            .strip_suffix("\r\n")
            .or(above.strip_suffix('\n'))
            .unwrap_or(above);
        let continued = above.ends_with('\\');
        return (if continued {
            start
        } else {
            before.span.start + above.len()
        })..after.span.end;
    };
    let at_top = first && !before.detached_comment && before.blank_above.is_none();
    start
        ..after
            .blank_below
            .filter(|_| at_top)
            .unwrap_or(line_break.end)
}

fn only_trailing_comment(gap: &Gap) -> bool {
    gap.trailing_comment
        && !gap.detached_comment
        && gap.last_line.is_none_or(|line| line == gap.lead)
}

/// The comma at `at`, with its line if nothing else is on it.
fn comma_span(text: &str, at: usize) -> Range<usize> {
    let above = text[..at].trim_end_matches([' ', '\t']);
    let below = text[at + 1..].trim_start_matches([' ', '\t', '\r']);
    let continued = above.trim_end_matches(['\r', '\n']).ends_with('\\');
    if above.ends_with('\n') && below.starts_with('\n') && !continued {
        above.len()..text.len() - below.len() + 1
    } else {
        at..at + 1
    }
}
