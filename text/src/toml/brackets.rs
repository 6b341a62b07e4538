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
    /// The old item at this position, which has moved past others, and its text.
    Move(usize, String),
}

/// Where new items go, and the white space on either side of each.
struct Place {
    at: usize,
    before: String,
    after: &'static str,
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
                Step::New(text) | Step::Move(_, text) => {
                    let place = new_item_place.get_or_insert_with(|| self.place_after(previous));
                    let comments = match step {
                        Step::Move(from, _) => self.own_comments(*from),
                        _ => ["", ""],
                    };
                    splices.insert(
                        place.at,
                        self.fitted(place, &[text, comma].concat(), comments),
                    );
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
                Step::Keep(_) | Step::Move(..) => None,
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

    /// An item with its comments, and the line breaks that they need at `place`.
    fn fitted(&self, place: &Place, item: &str, [above, beside]: [&str; 2]) -> String {
        let own_line = place.before.strip_prefix(self.ending);
        let (ending, indent) = (self.ending, own_line.unwrap_or("  "));
        let before = match above {
            "" => place.before.clone(),
            _ => [ending, above, indent].concat(),
        };
        let ends_line = own_line.is_some() && self.text[place.at..].starts_with(['\r', '\n']);
        match beside.is_empty() || ends_line {
            true => [&before, item, beside, place.after].concat(),
            false => [&before, item, beside, ending, indent].concat(),
        }
    }

    /// Where an item goes that follows `previous`.
    fn place_after(&self, previous: Option<usize>) -> Place {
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
        let (at, before, after) = match indent.or(has_comment.then(|| "  ".to_owned())) {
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
        };
        Place { at, before, after }
    }

    /// What follows a comma on one line.
    fn space(&self) -> &'static str {
        match self.items {
            [first, second, ..] if first.end() == second.span.start => "",
            _ => " ",
        }
    }

    fn remove_between(&self, kept: Option<usize>, next_kept: usize, splices: &mut Splices) {
        let mut follows_kept = kept.is_some();
        for position in kept.map_or(0, |kept| kept + 1)..next_kept {
            let (floor, item) = (self.floor(position), &self.items[position]);
            follows_kept &= !self.text[floor..item.span.start].contains('\n');
            self.remove(position, follows_kept, splices);
            follows_kept &= !self.text[item.span.start..item.end()].contains('\n');
        }
    }

    /// `follows_kept` says that an item which stays is before it on its line.
    fn remove(&self, position: usize, follows_kept: bool, splices: &mut Splices) {
        let (text, item) = (self.text, &self.items[position]);
        let (start, end) = (item.span.start, self.close_end(item));
        if let Some(comma) = item.comma.filter(|&comma| comma >= end) {
            splices.delete(comma..comma + 1);
        }
        splices.delete(
            match (lines::indent(text, start), lines::idle_until(text, end)) {
                (Some(_), Some(line_end)) => {
                    lines::lead(text, self.floor(position), start)..lines::next_line(text, line_end)
                }
                (None, Some(line_end)) if position == 0 => start..line_end,
                (None, _) if follows_kept => lines::before_spaces(text, start)..end,
                _ => start..lines::after_spaces(text, end),
            },
        );
    }

    /// The comments above and beside an item that [`remove`](Self::remove) takes with it.
    fn own_comments(&self, position: usize) -> [&str; 2] {
        let (text, item) = (self.text, &self.items[position]);
        let (start, end) = (item.span.start, self.close_end(item));
        let (above, line_end) = match (lines::indent(text, start), lines::idle_until(text, end)) {
            (Some(indent), Some(line_end)) => {
                let lead = lines::lead(text, self.floor(position), start);
                (&text[lead..start - indent.len()], line_end)
            }
            (None, Some(line_end)) if position == 0 => ("", line_end),
            _ => ("", end),
        };
        let beside = Some(&text[end..line_end]).filter(|rest| rest.contains('#'));
        [above, beside.unwrap_or_default()]
    }

    /// The end of the item before, or of the opening bracket.
    fn floor(&self, position: usize) -> usize {
        (position.checked_sub(1)).map_or(self.span.start + 1, |at| self.items[at].end())
    }

    /// The end of an item, with its comma if that is on its line.
    fn close_end(&self, item: &Item) -> usize {
        let next = lines::after_spaces(self.text, item.span.end);
        (item.comma.filter(|&comma| comma == next)).map_or(item.span.end, |comma| comma + 1)
    }
}

impl Item {
    /// Just past the comma, if there is one.
    fn end(&self) -> usize {
        self.comma.map_or(self.span.end, |comma| comma + 1)
    }
}
