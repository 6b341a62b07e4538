//! Lossless editing of TOML, by splicing its text at the spans that `toml_parser` reports.
//!
//! `scan` turns text into statements and `tree` turns those into tables. `read` does so for a
//! whole file and notes which pieces of it belong to which top-level entry, and has `plain`
//! read the simplest. To change an entry, `document` reads only its pieces, has `edit` work out splices, and reads the result back before
//! it keeps it.

mod batch;
mod brackets;
mod document;
mod edit;
mod habits;
mod lines;
mod mistakes;
mod plain;
mod read;
mod respell;
mod scalar;
mod scan;
mod splices;
mod tree;
mod write;
mod written;

use std::ops::Range;

use mixdata::{MAX_DEPTH, Map, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

pub(super) use document::Document;

/// A whole document, with tables under headers.
pub(super) fn to_string(map: &Map) -> String {
    let mut text = String::new();
    write::Style::plain("\n").table_body(&mut text, &[], map);
    text.trim_start_matches('\n').to_owned()
}

/// The bytes of each comment of a valid text, in order.
pub(super) fn comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    let tokens = Source::new(text).lex();
    let comments = tokens.filter(|token| token.kind() == TokenKind::Comment);
    comments.map(|token| token.span().start()..token.span().end())
}

/// A key as it is written.
pub(super) fn key(key: &str) -> String {
    write::dotted(&[key])
}

/// The line `key = value`, which may stand anywhere before the first header.
pub(super) fn pair(key: &str, value: &Value) -> String {
    let mut text = String::new();
    write::Style::plain("\n").pair(&mut text, &[key], value);
    text
}
