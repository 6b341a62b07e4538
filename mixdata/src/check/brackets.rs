//! Which bracket is the one left open. The count says that one is; the indentation says which.

use std::ops::Range;

use crate::syntax::lexer::{Token, tokens};
use crate::syntax::line_start;

/// How many more brackets open than close; negative if more close.
pub(super) fn missing_closers(text: &str) -> isize {
    let mut balance = 0;
    for (token, span) in tokens(text, 0) {
        match token {
            Token::OpenMap | Token::OpenList => balance += 1,
            Token::CloseMap | Token::CloseList => balance -= 1,
            Token::Invalid if is_apostrophe(text, span.start) => {}
            // After a string that never closes the count means nothing, and each further one
            // would be searched to the end of the text.
            Token::Invalid if text[span].starts_with(['"', '\'', '<']) => return 0,
            _ => {}
        }
    }
    balance
}

fn is_apostrophe(text: &str, at: usize) -> bool {
    text[at..].starts_with('\'') && text[..at].ends_with(char::is_alphanumeric)
}

/// An opening bracket.
pub(super) struct Opener {
    at: usize,
    /// The indentation of its line, once it is needed.
    indent: Option<usize>,
    /// Its entries are not indented, so their indentation tells nothing.
    flush: bool,
}

impl Opener {
    pub(super) fn at(at: usize) -> Self {
        Self {
            at,
            indent: None,
            flush: false,
        }
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.at..self.at + 1
    }

    /// Whether the closing bracket at `at` lines up with an outer container.
    pub(super) fn is_outdented_closer(&mut self, text: &str, at: usize) -> bool {
        indent_before(text, at).is_some_and(|indent| indent < self.indent(text))
    }

    /// Whether the entry at `at` lines up with the entries of an outer container.
    pub(super) fn is_outdented_entry(&mut self, text: &str, at: usize, started: bool) -> bool {
        let outdented = indent_before(text, at).is_some_and(|indent| indent <= self.indent(text));
        self.flush |= outdented && !started;
        outdented && !self.flush
    }

    fn indent(&mut self, text: &str) -> usize {
        *self.indent.get_or_insert_with(|| {
            let line = &text[line_start(text, self.at)..];
            line.len() - line.trim_start_matches([' ', '\t']).len()
        })
    }
}

/// The indentation before `at`, if `at` starts its line.
pub(super) fn indent_before(text: &str, at: usize) -> Option<usize> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.ends_with('\n').then_some(at - before.len())
}
