//! The leaves of the flat tree, and its log.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;
use std::time::Instant;

use mixdata::Path;
use mixdata::{Map, Value};
use mixprops_backends::{Record, Timestamp};
use mixprops_schema::{
    ConformanceLevel, Declaration, FieldType, agree, inner_secrets, is_dotted_name, same_value,
};
use parking_lot::{Mutex, MutexGuard};

use super::{Leaf, PathDescription};
use crate::api::{Error, ErrorCode, PathEvent, Result, json_size};
use crate::watch::Signal;

const LOG_EVENTS: usize = 1024;
/// Each event has a value twice, so large values make the log shorter.
const LOG_BYTES: usize = 16 << 20;
const MAX_PATH_BYTES: usize = 256;
const UPTIME: &str = "lifecycle.uptime_s";

pub(crate) struct FlatTree {
    pub(super) inner: Mutex<Inner>,
    pub(super) signal: Arc<Signal>,
    started: Instant,
}

#[derive(Default)]
pub(super) struct Inner {
    nodes: BTreeMap<String, Node>,
    /// Each event, and its size as JSON.
    pub(super) log: VecDeque<(Arc<PathEvent>, usize)>,
    log_bytes: usize,
    /// How many there have ever been.
    pub(super) events: u64,
    pub(super) closed: bool,
}

struct Node {
    /// `None` for a field of a namespace that has not served yet.
    value: Option<Arc<Value>>,
    description: String,
    sensitive: bool,
    source: Source,
}

enum Source {
    Library,
    Daemon,
    Field {
        value_type: &'static str,
        mutable: bool,
    },
}

impl Node {
    fn show(&self, value: &Arc<Value>) -> Arc<Value> {
        match **value {
            Value::String(_) if self.sensitive => Arc::new(mixprops_schema::MASK.into()),
            _ if self.sensitive => Arc::default(),
            _ => value.clone(),
        }
    }
}

impl FlatTree {
    pub(crate) fn new<'a>(
        level: ConformanceLevel,
        leaves: Vec<Leaf>,
        declarations: impl Iterator<Item = &'a Declaration>,
    ) -> Result<Self> {
        let mut inner = Inner::default();
        let built_in = [
            Leaf::new("lifecycle.props_level", level.to_string())
                .description("The highest conformance level served"),
            Leaf::new(UPTIME, 0).description("Seconds since the service started"),
        ];
        let built_in = built_in.into_iter().map(|leaf| (leaf, Source::Library));
        for (leaf, source) in built_in.chain(leaves.into_iter().map(|leaf| (leaf, Source::Daemon)))
        {
            let Leaf {
                path,
                value,
                description,
                sensitive,
            } = leaf;
            inner.add(
                path,
                Node {
                    value: Some(Arc::new(value)),
                    description,
                    sensitive,
                    source,
                },
            )?;
        }
        for declaration in declarations.filter(|declaration| declaration.flat) {
            let mutable = declaration.conformance_level.min(level) >= ConformanceLevel::L4;
            for field in declaration.schema.fields() {
                let node = Node {
                    value: None,
                    description: field.help_text().to_owned(),
                    sensitive: field.is_secret()
                        || inner_secrets(&declaration.schema)
                            .iter()
                            .any(|it| agree(it.segments(), Path::from(field.name()).segments())),
                    source: Source::Field {
                        value_type: type_of_field(field.field_type()),
                        mutable,
                    },
                };
                inner.add(format!("{}.{}", declaration.name, field.name()), node)?;
            }
        }
        Ok(Self {
            inner: Mutex::new(inner),
            signal: Arc::default(),
            started: Instant::now(),
        })
    }

    pub(crate) fn get(&self, path: &str) -> Result<Value> {
        let mut inner = self.find(path)?;
        if let Some(uptime) = inner.nodes.get_mut(UPTIME) {
            uptime.value = Some(Arc::new(self.started.elapsed().as_secs().into()));
        }
        let shown = inner.within(path).filter_map(|(leaf, node)| {
            Some((
                relative(leaf, path).to_owned(),
                node.show(node.value.as_ref()?),
            ))
        });
        let leaves = Vec::from_iter(shown);
        drop(inner);
        match &leaves[..] {
            [] => Err(Error::unavailable(format!(
                "the namespace of {path} is held or broken"
            ))),
            [(below, value)] if below.is_empty() => Ok(Value::clone(value)),
            _ => {
                let mut subtree = Map::new();
                for (below, value) in &leaves {
                    graft(&mut subtree, below, Value::clone(value));
                }
                Ok(subtree.into())
            }
        }
    }

    pub(crate) fn list(&self, path: &str) -> Result<Vec<String>> {
        Ok(self
            .find(path)?
            .within(path)
            .map(|(leaf, _)| leaf.clone())
            .collect())
    }

    pub(crate) fn describe(&self, path: &str) -> Result<PathDescription> {
        let inner = self.find(path)?;
        let node = inner.nodes.get(path);
        let children = node.is_none().then(|| {
            let children = inner.within(path).map(|(leaf, _)| {
                let below = relative(leaf, path);
                let rest = below.find('.').map_or(0, |dot| below.len() - dot);
                leaf[..leaf.len() - rest].to_owned()
            });
            let mut children: Vec<_> = children.collect();
            children.dedup();
            children
        });
        let (value_type, mutable) = match node {
            Some(&Node {
                source:
                    Source::Field {
                        value_type,
                        mutable,
                    },
                ..
            }) => (value_type, mutable),
            Some(Node {
                value: Some(value), ..
            }) => (type_of_value(value), false),
            _ => ("object", false),
        };
        Ok(PathDescription {
            path: path.to_owned(),
            value_type: value_type.to_owned(),
            mutable,
            sensitive: node.is_some_and(|node| node.sensitive),
            description: node
                .map(|node| node.description.clone())
                .unwrap_or_default(),
            children,
        })
    }

    pub(crate) fn set_own(&self, path: &str, value: Value) -> Result<()> {
        let mut inner = self.find(path)?;
        if !inner
            .nodes
            .get(path)
            .is_some_and(|node| matches!(node.source, Source::Daemon))
        {
            return Err(Error::invalid(format!(
                "{path} is not a leaf that the daemon registered"
            )));
        }
        inner.set(path.to_owned(), value, None);
        drop(inner);
        self.signal.raise();
        Ok(())
    }

    /// Shows the record of a flat singleton. An unset field is nil, as on the wire.
    pub(crate) fn mirror(
        &self,
        declaration: &Declaration,
        record: Option<&Record>,
        cause: Option<&str>,
    ) {
        let served = record.map(|record| declaration.schema.served(&record.content.fields));
        let is_masked = |name| {
            record.is_some_and(|it| it.content.masks().any(|(path, _)| path == Path::from(name)))
        };
        let mut inner = self.inner.lock();
        for field in declaration.schema.fields() {
            if !field.names().any(is_masked) {
                let name = field.name();
                let value = served.as_ref().and_then(|fields| fields.get(name));
                inner.set(
                    format!("{}.{name}", declaration.name),
                    value.cloned().unwrap_or_default(),
                    cause,
                );
            }
        }
        drop(inner);
        self.signal.raise();
    }

    pub(crate) fn close(&self) {
        self.inner.lock().closed = true;
        self.signal.raise();
    }

    /// The tree, if it has something at `path`.
    fn find(&self, path: &str) -> Result<MutexGuard<'_, Inner>> {
        if !path.is_empty() {
            check_path(path)?;
        }
        let inner = self.inner.lock();
        if inner.closed {
            return Err(Error::unavailable("the service is closed"));
        }
        let exists = inner.within(path).next().is_some();
        exists
            .then_some(inner)
            .ok_or_else(|| Error::new(ErrorCode::NotFound, format!("there is nothing at {path}")))
    }
}

impl Inner {
    fn add(&mut self, path: String, node: Node) -> Result<()> {
        check_path(&path)?;
        let mut ancestors = path.match_indices('.').map(|(dot, _)| &path[..dot]);
        let above = ancestors.find(|ancestor| self.nodes.contains_key(*ancestor));
        if let Some(other) = above.or_else(|| Some(self.within(&path).next()?.0)) {
            return Err(Error::invalid(format!(
                "the flat path {path} collides with {other}"
            )));
        }
        self.nodes.insert(path, node);
        Ok(())
    }

    fn within<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a String, &'a Node)> {
        // A dot sorts before every other character of a path, so a subtree is one run of keys.
        let from = self
            .nodes
            .range::<str, _>((Bound::Included(path), Bound::Unbounded));
        from.take_while(move |(leaf, _)| is_within(leaf, path))
    }

    fn set(&mut self, path: String, value: Value, cause: Option<&str>) {
        let Some(node) = self.nodes.get_mut(&path) else {
            return;
        };
        let value = Arc::new(value);
        let old = node.value.replace(value.clone()).unwrap_or_default();
        if same_value(&old, &value) {
            return;
        }
        let event = PathEvent {
            path,
            old: Arc::unwrap_or_clone(node.show(&old)),
            new: Arc::unwrap_or_clone(node.show(&value)),
            ts: Timestamp::now(),
            cause: cause.map(str::to_owned),
        };
        let bytes = json_size(&event);
        self.log_bytes += bytes;
        while (self.log.len() == LOG_EVENTS || self.log_bytes > LOG_BYTES)
            && let Some((_, freed)) = self.log.pop_front()
        {
            self.log_bytes -= freed;
        }
        self.log.push_back((Arc::new(event), bytes));
        self.events += 1;
    }
}

fn check_path(path: &str) -> Result<()> {
    if path.len() > MAX_PATH_BYTES || !is_dotted_name(path) {
        let message = format!(
            "a path is up to {MAX_PATH_BYTES} of a-z, 0-9, `_` and `.`, with a letter first and after each dot"
        );
        return Err(Error::invalid(message));
    }
    Ok(())
}

pub(super) fn is_within(path: &str, prefix: &str) -> bool {
    (path.strip_prefix(prefix))
        .is_some_and(|rest| prefix.is_empty() || rest.is_empty() || rest.starts_with('.'))
}

fn relative<'a>(leaf: &'a str, ancestor: &str) -> &'a str {
    leaf[ancestor.len()..].trim_start_matches('.')
}

fn graft(tree: &mut Map, path: &str, value: Value) {
    let Some((branch, rest)) = path.split_once('.') else {
        tree.insert(path, value);
        return;
    };
    if !tree.contains_key(branch) {
        tree.insert(branch, Map::new());
    }
    if let Some(Value::Map(subtree)) = tree.get_mut(branch) {
        graft(subtree, rest, value);
    }
}

fn type_of_value(value: &Value) -> &'static str {
    match value {
        Value::Nil => "null",
        Value::Bool(_) => "bool",
        Value::Map(_) => "object",
        other => other.type_name(),
    }
}

fn type_of_field(field_type: &FieldType) -> &'static str {
    match field_type.without_option() {
        FieldType::Bool => "bool",
        FieldType::I64 | FieldType::U64 | FieldType::F64 => "number",
        FieldType::List(_) => "list",
        FieldType::Map(_) | FieldType::Struct(_) => "object",
        FieldType::Any => "any",
        _ => "string",
    }
}
