//! Changes to a text, gathered against its old offsets and then made together.

use std::ops::Range;

use super::lines;

struct Splice {
    range: Range<usize>,
    text: String,
    /// Whether this adds to the line that ends here, and so to that line's piece.
    trails: bool,
}

#[derive(Default)]
pub(super) struct Splices {
    list: Vec<Splice>,
    removed_lines: Vec<Range<usize>>,
}

impl Splices {
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.list.push(Splice {
            range,
            text: text.into(),
            trails: false,
        });
    }

    /// Insertions at one offset keep the order of the calls.
    pub(super) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// Deletions may overlap.
    pub(super) fn delete(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    pub(super) fn add_lines(&mut self, after_line_end: usize, text: String) {
        if !text.is_empty() {
            self.list.push(Splice {
                range: after_line_end..after_line_end,
                text,
                trails: true,
            });
        }
    }

    /// Deletes whole lines, and the blank lines above them if those would then double up.
    pub(super) fn remove_lines(&mut self, range: Range<usize>) {
        self.removed_lines.push(range);
    }

    /// Takes on the splices of another entry of the same text.
    pub(super) fn extend(&mut self, other: Self) {
        self.list.extend(other.list);
        self.removed_lines.extend(other.removed_lines);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty() && self.removed_lines.is_empty()
    }

    /// The new text of each of `parts`, which are in order and hold every splice.
    pub(super) fn apply(
        mut self,
        text: &str,
        parts: impl IntoIterator<Item = Range<usize>>,
    ) -> Vec<String> {
        self.settle_removed_lines(text);
        (self.list).sort_by_key(|splice| (splice.range.start, !splice.trails, splice.range.end));
        let mut splices = self.list.into_iter().peekable();
        let mut cursor = 0;
        let redraft = |range: Range<usize>| {
            let mut draft = String::with_capacity(range.len());
            cursor = range.start.max(cursor);
            let is_inside =
                |splice: &Splice| splice.range.start < range.end + usize::from(splice.trails);
            while let Some(splice) = splices.next_if(is_inside) {
                draft.push_str(text.get(cursor..splice.range.start).unwrap_or_default());
                draft.push_str(&splice.text);
                cursor = cursor.max(splice.range.end);
            }
            draft + text.get(cursor..range.end).unwrap_or_default()
        };
        parts.into_iter().map(redraft).collect()
    }

    fn settle_removed_lines(&mut self, text: &str) {
        self.removed_lines.sort_by_key(|range| range.start);
        let mut blocks: Vec<Range<usize>> = Vec::new();
        for range in std::mem::take(&mut self.removed_lines) {
            match blocks.last_mut() {
                Some(block) if lines::blanks_below(text, block.end) >= range.start => {
                    block.end = block.end.max(range.end);
                }
                _ => blocks.push(range),
            }
        }
        let mut refills: Vec<_> = (self.list.iter().filter(|splice| splice.trails))
            .map(|splice| splice.range.start)
            .collect();
        refills.sort_unstable();
        for Range { start, end } in blocks {
            let is_set_off = end == text.len() || lines::blanks_below(text, end) > end;
            let leaves_gap = is_set_off && refills.binary_search(&end).is_err();
            self.delete(
                if leaves_gap {
                    lines::blanks_above(text, start)
                } else {
                    start
                }..end,
            );
        }
    }
}
