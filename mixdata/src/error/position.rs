//! From byte offsets to lines and columns.

use crate::syntax::content_start;

/// Counts forward through a text, so that placing many errors in order takes one pass.
pub(crate) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    line: usize,
    column: usize,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self {
            text,
            at: content_start(text),
            line: 1,
            column: 1,
        }
    }

    /// The line and column of `offset`.
    pub(crate) fn advance_to(&mut self, offset: usize) -> (usize, usize) {
        if offset < self.at {
            *self = Self::new(self.text);
        }
        let offset = self.text.floor_char_boundary(offset).max(self.at);
        let mut passed = &self.text[self.at..offset];
        if let Some(last) = memchr::memrchr(b'\n', passed.as_bytes()) {
            self.line += memchr::memchr_iter(b'\n', passed.as_bytes()).count();
            self.column = 1;
            passed = &passed[last + 1..];
        }
        self.column += passed.chars().count();
        self.at = offset;
        (self.line, self.column)
    }
}
