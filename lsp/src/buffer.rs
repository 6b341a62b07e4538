//! An editor's text, and places in it as the client counts them.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use lsp_types::{Position, PositionEncodingKind, TextDocumentContentChangeEvent, TextEdit};

/// What a column counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    pub(crate) const ALL: [Self; 3] = [Self::Utf8, Self::Utf16, Self::Utf32];

    pub(crate) fn name(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, c: char) -> u32 {
        match self {
            Self::Utf8 => c.len_utf8() as u32,
            Self::Utf16 => c.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

pub(crate) struct Buffer {
    text: String,
    encoding: Encoding,
    line_starts: OnceCell<Vec<usize>>,
    /// The last offset that was placed, with its column. A long line is then counted only once.
    last: Cell<(usize, u32)>,
}

impl Buffer {
    pub(crate) fn new(text: String, encoding: Encoding) -> Self {
        Self {
            text,
            encoding,
            line_starts: OnceCell::new(),
            last: Cell::default(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn change(&mut self, change: TextDocumentContentChangeEvent) {
        let span = change
            .range
            .map_or(0..self.text.len(), |range| self.span(range));
        self.text.replace_range(span, &change.text);
        (self.line_starts, self.last) = Default::default();
    }

    /// The protocol ends a line at a lone carriage return too.
    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"));
            [0].into_iter().chain(ends.map(|at| at + 1)).collect()
        })
    }

    /// A place past the end of its line, or of the text, is that end.
    pub(crate) fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts().get(position.line as usize) else {
            return self.text.len();
        };
        let mut column = 0;
        let found = self.text[start..].find(|c| {
            column += self.encoding.width(c);
            column > position.character || c == '\r' || c == '\n'
        });
        found.map_or(self.text.len(), |at| start + at)
    }

    pub(crate) fn span(&self, range: lsp_types::Range) -> Range<usize> {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts().partition_point(|&start| start <= offset) - 1;
        let start = self.line_starts()[line];
        let count = |span: Range<usize>| -> u32 {
            self.text[span]
                .chars()
                .map(|c| self.encoding.width(c))
                .sum()
        };
        let column = match self.last.get() {
            (last, column) if (start..=offset).contains(&last) => column + count(last..offset),
            (last, column)
                if last > offset
                    && last - offset < offset - start
                    && !self.text[offset..last].contains(['\r', '\n']) =>
            {
                column - count(offset..last)
            }
            _ => count(start..offset),
        };
        self.last.set((offset, column));
        Position::new(line as u32, column)
    }

    pub(crate) fn range(&self, span: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(span.start), self.position(span.end))
    }

    pub(crate) fn edit(&self, span: &Range<usize>, text: impl Into<String>) -> TextEdit {
        TextEdit::new(self.range(span), text.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_counts_the_units_of_its_encoding_in_any_order_of_asking() {
        let text = "a\r\né🦀x: 1\rz";
        let x = text.find('x').unwrap();
        for (encoding, column) in Encoding::ALL.into_iter().zip([6, 3, 2]) {
            let buffer = Buffer::new(text.into(), encoding);
            for earlier in 0..=text.len() {
                buffer.position(earlier);
                assert_eq!(buffer.position(x), Position::new(1, column));
            }
            assert_eq!(buffer.offset(Position::new(1, column)), x);
            assert_eq!(buffer.position(text.len()), Position::new(2, 1));
            assert_eq!(buffer.offset(Position::new(0, 99)), 1);
            assert_eq!(buffer.offset(Position::new(9, 0)), text.len());
        }
    }
}
