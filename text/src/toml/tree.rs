//! The tables that statements define, with TOML's rules on defining a thing twice.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashMap;
use mixdata::{Map, Segment, Value};

use super::MAX_DEPTH;
use super::mistakes;
use super::scan::{Body, Statement};
use crate::Diagnostic;

/// Up to this many entries a scan is quicker than a hash.
const SCAN_LIMIT: usize = 16;

#[derive(Clone)]
pub(super) struct Key<'t> {
    pub(super) name: Cow<'t, str>,
    pub(super) span: Range<usize>,
}

/// A value that is written in one place, after `=` or between brackets.
pub(super) struct Literal<'t> {
    pub(super) span: Range<usize>,
    pub(super) shape: Shape<'t>,
}

pub(super) enum Shape<'t> {
    Scalar(Value),
    /// A date or time, as the string that spells it.
    Date(Value),
    List(Vec<Item>, Vec<Literal<'t>>),
    Inline(Vec<Item>, Box<Table<'t>>),
}

/// Where a value of a list, or a pair of an inline table, lies.
pub(super) struct Item {
    pub(super) span: Range<usize>,
    pub(super) comma: Option<usize>,
}

/// How a table came to exist. A *slot* numbers a statement, or an [`Item`] in an inline table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// `a` in `[a.b]`, with no header of its own.
    Implied,
    /// By the header in this slot.
    Header(usize),
    /// `a` in `a.b = 1`, last named in this slot.
    Dotted(usize),
    Inline,
}

pub(super) enum Node<'t> {
    /// The value of the pair in this slot.
    Pair(usize, Literal<'t>),
    Table(Table<'t>),
    /// An array of tables, each with the span of the last key of its header. Never empty.
    Tables(Vec<(Range<usize>, Table<'t>)>),
}

pub(super) struct Table<'t> {
    pub(super) form: Form,
    pub(super) entries: Vec<(Key<'t>, Node<'t>)>,
    index: Option<HashMap<Cow<'t, str>, usize>>,
}

impl<'t> Table<'t> {
    pub(super) fn new(form: Form) -> Self {
        Self {
            form,
            entries: Vec::new(),
            index: None,
        }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(name).copied(),
            None => self.entries.iter().position(|(key, _)| key.name == name),
        }
    }

    fn push(&mut self, key: &Key<'t>, node: Node<'t>) -> usize {
        self.entries.push((key.clone(), node));
        if self.entries.len() > SCAN_LIMIT {
            let index = self.index.get_or_insert_default();
            let unindexed = self.entries.iter().enumerate().skip(index.len());
            index.extend(unindexed.map(|(at, (key, _))| (key.name.clone(), at)));
        }
        self.entries.len() - 1
    }

    fn position_or_imply(&mut self, key: &Key<'t>) -> usize {
        self.position(&key.name)
            .unwrap_or_else(|| self.push(key, Node::Table(Self::new(Form::Implied))))
    }

    /// The table that a header means when it names this entry.
    fn open_child(&mut self, position: usize) -> Option<&mut Self> {
        match &mut self.entries[position].1 {
            Node::Pair(..) => None,
            Node::Table(table) => Some(table),
            Node::Tables(tables) => tables.last_mut().map(|(_, table)| table),
        }
    }

    pub(super) fn add_pair(
        &mut self,
        keys: &[Key<'t>],
        slot: usize,
        value: Literal<'t>,
    ) -> Result<(), Diagnostic> {
        // No key means a syntax error, which the parser reports.
        let Some((last, parents)) = keys.split_last() else {
            return Ok(());
        };
        let mut table = self;
        for key in parents {
            let position = table.position_or_imply(key);
            table = match &mut table.entries[position].1 {
                Node::Table(child) if matches!(child.form, Form::Implied | Form::Dotted(_)) => {
                    child
                }
                _ => return Err(defined_twice(key)),
            };
            table.form = Form::Dotted(slot);
        }
        if table.position(&last.name).is_some() {
            return Err(defined_twice(last));
        }
        table.push(last, Node::Pair(slot, value));
        Ok(())
    }

    pub(super) fn into_map(self) -> Map {
        let mut map = Map::with_capacity(self.entries.len());
        for (key, node) in self.entries {
            map.insert(key.name, node.into_value());
        }
        map
    }

    /// The span of the key or item that `path` leads to, or of the last one on the way there.
    pub(super) fn locate(&self, path: &[Segment]) -> Option<Range<usize>> {
        let (Segment::Key(name), rest) = path.split_first()? else {
            return None;
        };
        let (key, node) = &self.entries[self.position(name)?];
        let inner = match (node, rest.split_first()) {
            (Node::Pair(_, value), _) => value.locate(rest),
            (Node::Table(table), _) => table.locate(rest),
            (Node::Tables(tables), Some((Segment::Index(index), rest))) => (tables.get(*index))
                .map(|(header, table)| table.locate(rest).unwrap_or(header.clone())),
            (Node::Tables(_), _) => None,
        };
        inner.or(Some(key.span.clone()))
    }
}

impl Node<'_> {
    pub(super) fn into_value(self) -> Value {
        match self {
            Self::Pair(_, value) => value.into_value(),
            Self::Table(table) => table.into_map().into(),
            Self::Tables(tables) => list(tables, |(_, table)| table.into_map().into()),
        }
    }
}

impl Literal<'_> {
    fn into_value(self) -> Value {
        match self.shape {
            Shape::Scalar(value) | Shape::Date(value) => value,
            Shape::List(_, values) => list(values, Self::into_value),
            Shape::Inline(_, table) => table.into_map().into(),
        }
    }

    fn locate(&self, path: &[Segment]) -> Option<Range<usize>> {
        match (&self.shape, path.split_first()?) {
            (Shape::Inline(_, table), _) => table.locate(path),
            (Shape::List(_, values), (Segment::Index(index), rest)) => {
                let value = values.get(*index)?;
                value.locate(rest).or(Some(value.span.clone()))
            }
            _ => None,
        }
    }
}

/// Unlike `collect`, this does not keep the larger buffer of `items` for the life of the value.
fn list<T>(items: Vec<T>, convert: impl FnMut(T) -> Value) -> Value {
    let mut values = Vec::with_capacity(items.len());
    values.extend(items.into_iter().map(convert));
    Value::List(values)
}

fn defined_twice(key: &Key<'_>) -> Diagnostic {
    let hint = "remove or rename one of the two";
    mistakes::mistake(key.span.clone(), "this key is already defined", hint)
}

/// Takes statements in order and builds their tables.
pub(super) struct Tree<'t> {
    pub(super) root: Table<'t>,
    /// The entry positions that lead to the table of the last header.
    section: Vec<usize>,
    /// How many lists and tables enclose a pair of that table, itself included.
    depth: usize,
    slots: usize,
}

impl<'t> Tree<'t> {
    pub(super) fn new() -> Self {
        Self {
            root: Table::new(Form::Implied),
            section: Vec::new(),
            depth: 1,
            slots: 0,
        }
    }

    /// Empties the tree, keeping its buffers, and returns what was under its one key.
    pub(super) fn take_entry(&mut self) -> Option<Value> {
        self.section.clear();
        (self.depth, self.slots) = (1, 0);
        self.root.entries.pop().map(|(_, node)| node.into_value())
    }

    /// After an error, add nothing more: pairs would land in the wrong table.
    pub(super) fn add(&mut self, statement: Statement<'t>) -> Result<(), Diagnostic> {
        let Statement { keys, body, .. } = statement;
        let slot = self.slots;
        self.slots += 1;
        let depth = match body {
            Body::Header => self.add_header(&keys, slot, false)?,
            Body::ArrayHeader => self.add_header(&keys, slot, true)?,
            Body::Pair(value) => {
                let mut steps = self.section.iter();
                if let Some(table) = steps.try_fold(&mut self.root, |at, &step| at.open_child(step))
                {
                    table.add_pair(&keys, slot, value)?;
                }
                self.depth + statement.depth
            }
        };
        if depth > MAX_DEPTH {
            return Err(mistakes::too_deep(keys[0].span.clone()));
        }
        Ok(())
    }

    fn add_header(
        &mut self,
        keys: &[Key<'t>],
        slot: usize,
        array: bool,
    ) -> Result<usize, Diagnostic> {
        self.section.clear();
        self.depth = 1;
        let mut table = &mut self.root;
        for (step, key) in keys.iter().enumerate() {
            let is_last = step + 1 == keys.len();
            let position = match table.position(&key.name) {
                None if is_last && array => table.push(key, Node::Tables(Vec::new())),
                _ => table.position_or_imply(key),
            };
            let node = &mut table.entries[position].1;
            match node {
                _ if !is_last => {}
                Node::Tables(tables) if array => {
                    tables.push((key.span.clone(), Table::new(Form::Header(slot))));
                }
                Node::Table(child) if !array && child.form == Form::Implied => {
                    child.form = Form::Header(slot);
                }
                _ => return Err(defined_twice(key)),
            }
            self.depth += if matches!(node, Node::Tables(_)) {
                2
            } else {
                1
            };
            self.section.push(position);
            table = table
                .open_child(position)
                .ok_or_else(|| defined_twice(key))?;
        }
        Ok(self.depth)
    }
}
