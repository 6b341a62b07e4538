//! Adding and removing the items of a list or an inline table, commas and comments included.

use std::ops::Range;

use super::lines;
use super::splices::Splices;
use super::tree::Item;

/// One item of the result.
pub(super) enum Step {
    /// The old item at this position.
    Keep(usize),
    New(String),
}

pub(super) struct Brackets<'e> {
    pub(super) text: &'e str,
    /// From the opening bracket to just past the closing one.
    pub(super) span: Range<usize>,
    pub(super) items: &'e [Item],
    pub(super) ending: &'static str,
}

impl Brackets<'_> {
    /// Makes the items those of `steps`, where kept positions only rise.
    pub(super) fn rearrange(&self, steps: &[Step], splices: &mut Splices) {
        let inside = self.span.start + 1..self.span.end - 1;
        let has_survivor = steps.iter().any(|step| matches!(step, Step::Keep(_)));
        if !has_survivor && !self.text[inside.clone()].contains('\n') {
            return self.refill(inside, steps, splices);
        }
        let trailing_comma = self.items.last().is_none_or(|item| item.comma.is_some());
        let mut previous = None;
        let mut new_item_place = None;
        for (position, step) in steps.iter().enumerate() {
            let is_last = position + 1 == steps.len();
            let comma = if trailing_comma || !is_last { "," } else { "" };
            match step {
                Step::Keep(kept) => {
                    self.remove_between(previous, *kept, splices);
                    let item = &self.items[*kept];
                    match item.comma {
                        Some(at) if comma.is_empty() => splices.delete(at..at + 1),
                        Some(_) => {}
                        None => splices.insert(item.span.end, comma),
                    }
                    (previous, new_item_place) = (Some(*kept), None);
                }
                Step::New(text) => {
                    let (at, before, after) =
                        new_item_place.get_or_insert_with(|| self.place_after(previous));
                    splices.insert(*at, format!("{before}{text}{comma}{after}"));
                }
            }
        }
        self.remove_between(previous, self.items.len(), splices);
    }

    /// Rewrites brackets on one line of which nothing stays.
    fn refill(&self, inside: Range<usize>, steps: &[Step], splices: &mut Splices) {
        let new: Vec<_> = (steps.iter())
            .filter_map(|step| match step {
                Step::New(text) => Some(text.as_str()),
                Step::Keep(_) => None,
            })
            .collect();
        let padding = match self.items.first() {
            _ if new.is_empty() => "",
            Some(first) => &self.text[inside.start..first.span.start],
            None if self.text[self.span.clone()].starts_with('{') => " ",
            None => "",
        };
        splices.replace(inside, format!("{padding}{}{padding}", new.join(", ")));
    }

    /// Where an item goes that follows `previous`, and the white space before and after it.
    fn place_after(&self, previous: Option<usize>) -> (usize, String, &str) {
        let neighbour = self.items.get(previous.unwrap_or(0));
        let end = previous.map_or(self.span.start + 1, |at| self.items[at].end());
        let indent = match neighbour {
            Some(item) => lines::indent(self.text, item.span.start).map(str::to_owned),
            None => Some(
                lines::indent(self.text, self.span.end - 1)
                    .unwrap_or("")
                    .to_owned()
                    + "  ",
            ),
        };
        // A comment after an item must stay beside it, so the new one then starts a line.
        let line_end = lines::idle_until(self.text, end);
        let has_comment = line_end.is_some_and(|line_end| self.text[end..line_end].contains('#'));
        match indent.or(has_comment.then(|| "  ".to_owned())) {
            Some(indent) => (
                line_end.unwrap_or(end),
                self.ending.to_owned() + &indent,
                "",
            ),
            None if previous.is_some() => (end, self.space().to_owned(), ""),
            None => (
                lines::after_spaces(self.text, end),
                String::new(),
                self.space(),
            ),
        }
    }

    /// What follows a comma on one line.
    fn space(&self) -> &'static str {
        match self.items {
            [first, second, ..] if first.end() == second.span.start => "",
            _ => " ",
        }
    }

    fn remove_between(&self, kept: Option<usize>, next_kept: usize, splices: &mut Splices) {
        for position in kept.map_or(0, |kept| kept + 1)..next_kept {
            self.remove(position, kept, splices);
        }
    }

    fn remove(&self, position: usize, kept: Option<usize>, splices: &mut Splices) {
        let (text, item) = (self.text, &self.items[position]);
        let floor =
            (position.checked_sub(1)).map_or(self.span.start + 1, |at| self.items[at].end());
        let end = match item.comma {
            Some(comma) if comma == lines::after_spaces(text, item.span.end) => comma + 1,
            Some(comma) => {
                splices.delete(comma..comma + 1);
                item.span.end
            }
            None => item.span.end,
        };
        let start = item.span.start;
        let follows_on_line = |kept: usize| !text[self.items[kept].end()..start].contains('\n');
        match (lines::indent(text, start), lines::idle_until(text, end)) {
            (Some(_), Some(line_end)) => {
                splices.delete(lines::lead(text, floor, start)..lines::next_line(text, line_end));
            }
            (None, Some(line_end)) if position == 0 => splices.delete(start..line_end),
            (None, _) if kept.is_some_and(follows_on_line) => {
                splices.delete(lines::before_spaces(text, start)..end);
            }
            _ => splices.delete(start..lines::after_spaces(text, end)),
        }
    }
}

impl Item {
    /// Just past the comma, if there is one.
    fn end(&self) -> usize {
        self.comma.map_or(self.span.end, |comma| comma + 1)
    }
}
