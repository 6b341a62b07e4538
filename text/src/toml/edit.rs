//! The least splices that turn one top-level entry into a new value.

use std::ops::Range;

use mixdata::{Map, Source, Value, align};
use toml_datetime::Datetime;

use super::brackets::{Brackets, Step};
use super::lines;
use super::respell::scalar_like;
use super::scan::Line;
use super::splices::Splices;
use super::tree::{Form, Item, Literal, Node, Shape, Table};
use super::write::{self, Style};

pub(super) struct Editor<'t, 'e> {
    text: &'t str,
    /// The statements of the entry, by slot.
    lines: &'e [Line],
    pub(super) splices: Splices,
}

/// The keys that lead to a table, and how many of them its pairs have to repeat.
#[derive(Clone, Copy)]
struct Route<'k> {
    keys: &'k [&'k str],
    dotted: usize,
}

/// Whether `node` can take the value `new` and keep its form. A table that has no text of its own
/// would vanish with its last entry.
pub(super) fn can_become(node: &Node<'_>, new: &Value) -> bool {
    match (node, new) {
        (Node::Pair(..), _) => true,
        (Node::Table(table), Value::Map(map)) => {
            matches!(table.form, Form::Header(_)) || !map.is_empty()
        }
        (Node::Tables(_), Value::List(_)) => write::suits_headers(new),
        _ => false,
    }
}

impl<'t, 'e> Editor<'t, 'e> {
    pub(super) fn new(text: &'t str, lines: &'e [Line]) -> Self {
        let splices = Splices::default();
        Self {
            text,
            lines,
            splices,
        }
    }

    /// Changes `node`, the entry under `key`, which reads as `old` and [`can_become`] `new`.
    pub(super) fn update_entry(&mut self, node: &Node<'_>, key: &str, old: &Value, new: &Value) {
        let keys = &[key];
        self.update(node, Route { keys, dotted: 1 }, old, new);
    }

    fn update(&mut self, node: &Node<'_>, route: Route<'_>, old: &Value, new: &Value) {
        match (node, old, new) {
            _ if old == new => {}
            (Node::Pair(slot, literal), ..) => {
                let ending = lines::ending(&self.text[..self.lines[*slot].end]);
                self.update_literal(literal, ending, old, new);
            }
            (Node::Table(table), Value::Map(old), Value::Map(new)) => {
                self.update_table(table, route, old, new);
            }
            (Node::Tables(tables), Value::List(old), Value::List(new)) => {
                let tables: Vec<_> = tables.iter().map(|(_, table)| table).collect();
                self.update_tables(&tables, route.keys, old, new);
            }
            _ => {}
        }
    }

    pub(super) fn remove(&mut self, node: &Node<'_>) {
        match node {
            Node::Pair(slot, _) => self
                .splices
                .remove_lines(self.lead(*slot)..self.lines[*slot].end),
            Node::Table(table) => self.remove_table(table),
            Node::Tables(tables) => tables
                .iter()
                .for_each(|(_, table)| self.remove_table(table)),
        }
    }

    fn remove_table(&mut self, table: &Table<'_>) {
        if let Form::Header(slot) = table.form {
            let last = &self.lines[self.section_end(slot)];
            let end = lines::attached_settings_end(self.text, last.end);
            self.splices.remove_lines(self.lead(slot)..end);
        }
        table.entries.iter().for_each(|(_, node)| self.remove(node));
    }

    fn update_table(&mut self, table: &Table<'_>, route: Route<'_>, old: &Map, new: &Map) {
        let dotted = if matches!(table.form, Form::Dotted(_)) {
            route.dotted
        } else {
            0
        };
        for ((key, node), old) in table.entries.iter().zip(old.values()) {
            match new.get(&key.name).filter(|new| can_become(node, new)) {
                Some(new) => {
                    let keys = &[route.keys, &[&key.name]].concat();
                    self.update(
                        node,
                        Route {
                            keys,
                            dotted: dotted + 1,
                        },
                        old,
                        new,
                    );
                }
                None => self.remove(node),
            }
        }
        let has_headers = table.entries.iter().any(|(_, node)| has_header(node));
        let (sections, pairs): (Vec<_>, Vec<_>) = additions(table, new)
            .partition(|(_, value)| has_headers && dotted == 0 && write::suits_headers(value));
        if !pairs.is_empty() {
            self.add_pairs(
                table,
                &route.keys[route.keys.len() - dotted..],
                route.keys,
                &pairs,
            );
        }
        if !sections.is_empty() {
            let last = self.section_end(last_slot(table));
            let (style, mut text) = (self.style(last), String::new());
            for (key, value) in sections {
                style.sections(&mut text, &[route.keys, &[key]].concat(), value);
            }
            self.splices.add_lines(self.table_end(last), text);
        }
    }

    fn add_pairs(
        &mut self,
        table: &Table<'_>,
        prefix: &[&str],
        path: &[&str],
        pairs: &[(&str, &Value)],
    ) {
        let after = match table.form {
            Form::Dotted(slot) => slot,
            Form::Header(slot) => self.section_end(slot),
            Form::Implied | Form::Inline => self.section_end(last_slot(table)),
        };
        let mut text = String::new();
        let style = match table.form {
            Form::Implied => self.style(after),
            _ => self.pair_style(after),
        };
        let mut at = self.lines[after].end;
        if table.form == Form::Implied {
            style.header(&mut text, path);
            at = self.table_end(after);
        }
        for (key, value) in pairs {
            style.pair(&mut text, &[prefix, &[key]].concat(), value);
        }
        self.splices.add_lines(at, text);
    }

    fn update_tables(
        &mut self,
        tables: &[&Table<'_>],
        keys: &[&str],
        old: &[Value],
        new: &[Value],
    ) {
        let Form::Header(first) = tables[0].form else {
            return;
        };
        let mut previous: Option<usize> = None;
        let mut is_kept = vec![false; tables.len()];
        for (source, new) in align(old, new)
            .into_iter()
            .zip(new.iter().filter_map(Value::as_map))
        {
            let update = |editor: &mut Self, at: usize| {
                if let Value::Map(old) = &old[at] {
                    editor.update_table(tables[at], Route { keys, dotted: 0 }, old, new);
                }
            };
            if let Source::Kept(at) = source {
                update(self, at);
                is_kept[at] = true;
                previous = Some(self.section_end(last_slot(tables[at])));
                continue;
            }
            let style = self.style(previous.unwrap_or_else(|| self.section_end(first)));
            let mut text = String::new();
            if let Source::Moved(at) = source {
                let mut sections = self.sections(tables[at]);
                sections.sort_by_key(|section| section.start);
                for section in &sections {
                    self.splices.remove_lines(section.clone());
                }
                let sections = self.excerpts(sections, |editor| update(editor, at));
                for section in sections.iter().filter(|section| !section.is_empty()) {
                    text.extend([style.gap, section]);
                }
            } else {
                style.element(&mut text, keys, new);
            }
            match previous {
                Some(slot) => self.splices.add_lines(self.table_end(slot), text),
                None => self.splices.insert(
                    self.lead(first),
                    text.split_off(style.gap.len()) + style.gap,
                ),
            }
        }
        for (table, _) in tables.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept) {
            self.remove_table(table);
        }
    }

    fn update_literal(
        &mut self,
        literal: &Literal<'_>,
        ending: &'static str,
        old: &Value,
        new: &Value,
    ) {
        let span = literal.span.clone();
        let (items, steps): (&[Item], Vec<Step>) = match (&literal.shape, old, new) {
            _ if old == new => return,
            (Shape::List(items, literals), Value::List(old), Value::List(new)) => {
                let step = |(source, new)| match source {
                    Source::Kept(at) => {
                        self.update_literal(&literals[at], ending, &old[at], new);
                        Step::Keep(at)
                    }
                    Source::Moved(at) => {
                        let text = self.excerpts([literals[at].span.clone()], |editor| {
                            editor.update_literal(&literals[at], ending, &old[at], new);
                        });
                        Step::Move(at, text.concat())
                    }
                    Source::New => Step::New(spelled(new)),
                };
                (
                    items,
                    align(old, new).into_iter().zip(new).map(step).collect(),
                )
            }
            (Shape::Inline(items, table), Value::Map(old), Value::Map(new)) => {
                let (mut kept, added) = self.update_inline(table, ending, old, new);
                kept.sort_unstable();
                let kept = kept.into_iter().map(Step::Keep);
                (
                    items,
                    kept.chain(added.into_iter().map(Step::New)).collect(),
                )
            }
            (Shape::Date(_), _, Value::String(new)) if new.parse::<Datetime>().is_ok() => {
                return self.splices.replace(span, new);
            }
            _ => {
                let alike = scalar_like(&self.text[span.clone()], new, ending);
                return self
                    .splices
                    .replace(span, alike.unwrap_or_else(|| spelled(new)));
            }
        };
        let text = self.text;
        Brackets {
            text,
            span,
            items,
            ending,
        }
        .rearrange(&steps, &mut self.splices);
    }

    /// Updates the pairs that stay. Returns their slots, and the text of the pairs to add.
    fn update_inline(
        &mut self,
        table: &Table<'_>,
        ending: &'static str,
        old: &Map,
        new: &Map,
    ) -> (Vec<usize>, Vec<String>) {
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for ((key, node), old) in table.entries.iter().zip(old.values()) {
            match (
                node,
                old,
                new.get(&key.name).filter(|new| can_become(node, new)),
            ) {
                (Node::Pair(slot, literal), _, Some(new)) => {
                    self.update_literal(literal, ending, old, new);
                    kept.push(*slot);
                }
                (Node::Table(dotted), Value::Map(old), Some(Value::Map(new))) => {
                    let (inner_kept, inner_added) = self.update_inline(dotted, ending, old, new);
                    let prefix = &self.text[key.span.clone()];
                    kept.extend(inner_kept);
                    added.extend(inner_added.iter().map(|pair| format!("{prefix}.{pair}")));
                }
                _ => {}
            }
        }
        let pair = |(key, value)| format!("{} = {}", write::dotted(&[key]), spelled(value));
        added.extend(additions(table, new).map(pair));
        (kept, added)
    }

    /// What `edit` makes of these parts of the text, for use elsewhere. The text keeps its own.
    fn excerpts(
        &self,
        parts: impl IntoIterator<Item = Range<usize>>,
        edit: impl FnOnce(&mut Self),
    ) -> Vec<String> {
        let mut editor = Self::new(self.text, self.lines);
        edit(&mut editor);
        editor.splices.apply(self.text, parts)
    }

    /// The lines under each header of `table`, with the comments above and below them.
    fn sections(&self, table: &Table<'_>) -> Vec<Range<usize>> {
        let mut sections = Vec::new();
        if let Form::Header(slot) = table.form {
            sections.push(self.lead(slot)..self.table_end(self.section_end(slot)));
        }
        for (_, node) in &table.entries {
            match node {
                Node::Pair(..) => {}
                Node::Table(table) => sections.extend(self.sections(table)),
                Node::Tables(tables) => {
                    sections.extend(tables.iter().flat_map(|(_, table)| self.sections(table)));
                }
            }
        }
        sections
    }

    fn lead(&self, slot: usize) -> usize {
        lines::lead(self.text, self.lines[slot].floor, self.lines[slot].start)
    }

    /// Where a header may follow the section that ends in `slot`.
    fn table_end(&self, slot: usize) -> usize {
        lines::table_end(self.text, self.lines[slot].end)
    }

    /// The last statement before the header that follows `slot`.
    fn section_end(&self, slot: usize) -> usize {
        slot + self.lines[slot + 1..]
            .iter()
            .take_while(|line| !line.is_header())
            .count()
    }

    /// The habits of the statement in `slot`, for a pair that follows it.
    pub(super) fn pair_style(&self, slot: usize) -> Style<'t> {
        let line = &self.lines[slot];
        let mut style = Style::plain(lines::ending(&self.text[..line.end]));
        style.pair_indent = lines::indent(self.text, line.start).unwrap_or_default();
        if line.equals.as_ref().is_some_and(|equals| equals.len() == 1) {
            style.equals = "=";
        }
        style
    }

    /// The habits of the section that ends in `slot`, for a section that follows it.
    pub(super) fn style(&self, slot: usize) -> Style<'t> {
        let mut style = self.pair_style(slot);
        if let Some(header) = self.lines[..=slot].iter().rposition(Line::is_header) {
            let Line { floor, start, .. } = self.lines[header];
            style.header_indent = lines::indent(self.text, start).unwrap_or_default();
            if floor > lines::content_start(self.text) && self.lead(header) == floor {
                style.gap = "";
            }
        }
        style
    }
}

/// The entries of `new` that need text of their own.
fn additions<'v>(table: &Table<'_>, new: &'v Map) -> impl Iterator<Item = (&'v str, &'v Value)> {
    new.iter().filter(|(key, value)| {
        !(table.position(key)).is_some_and(|at| can_become(&table.entries[at].1, value))
    })
}

fn has_header(node: &Node<'_>) -> bool {
    match node {
        Node::Pair(..) => false,
        Node::Table(table) => !matches!(table.form, Form::Dotted(_)),
        Node::Tables(_) => true,
    }
}

/// The last statement that is about `table` or anything in it.
fn last_slot(table: &Table<'_>) -> usize {
    let own = match table.form {
        Form::Header(slot) | Form::Dotted(slot) => slot,
        Form::Implied | Form::Inline => 0,
    };
    let inner = table.entries.iter().map(|(_, node)| match node {
        Node::Pair(slot, _) => *slot,
        Node::Table(table) => last_slot(table),
        Node::Tables(tables) => tables.last().map_or(0, |(_, table)| last_slot(table)),
    });
    inner.fold(own, usize::max)
}

fn spelled(value: &Value) -> String {
    let mut text = String::new();
    write::literal(&mut text, value);
    text
}
