//! An entry's tables and literals, in the terms that both formats share.

use mixdata::{Parts, Written};

use super::scan::Line;
use super::tree::{Form, Literal, Node, Shape, Table};

/// The entries of `table`. `lines` are the statements that its slots number.
pub(super) fn entries(table: Table<'_>, lines: &[Line]) -> Vec<(String, Written)> {
    let mut entries = Vec::with_capacity(table.entries.len());
    for (key, node) in table.entries {
        let written = match node {
            Node::Pair(_, literal) => of_literal(literal, key.span.start),
            Node::Table(table) => of_table(table, lines),
            Node::Tables(tables) => {
                let tables = tables.into_iter().map(|(_, table)| of_table(table, lines));
                let items: Vec<_> = tables.collect();
                unbracketed(
                    items.first().map_or(0, |first| first.start),
                    Parts::List(items),
                )
            }
        };
        entries.push((key.name.into_owned(), written));
    }
    entries
}

/// A table with no header of its own starts where its first entry does.
fn of_table(table: Table<'_>, lines: &[Line]) -> Written {
    let form = table.form;
    let entries = entries(table, lines);
    let start = match form {
        Form::Header(slot) => lines[slot].start,
        _ => entries.first().map_or(0, |(_, first)| first.start),
    };
    unbracketed(start, Parts::Map(entries))
}

fn unbracketed(start: usize, parts: Parts) -> Written {
    let span = start..start;
    Written { start, span, parts }
}

fn of_literal(literal: Literal<'_>, start: usize) -> Written {
    let of_item = |item: Literal<'_>| {
        let start = item.span.start;
        of_literal(item, start)
    };
    let parts = match literal.shape {
        Shape::Scalar(value) | Shape::Date(value) => Parts::Scalar(value),
        Shape::List(_, items) => Parts::List(items.into_iter().map(of_item).collect()),
        Shape::Inline(_, table) => Parts::Map(entries(*table, &[])),
    };
    let span = literal.span;
    Written { start, span, parts }
}
