//! The body of a `transact` request: `{ops: [{op, key, …}]}`.

use mixdata::{Map, Path, Value};
use mixprops_schema::{Faults, Violation, suggest};

use super::transaction::{Op, OpKind};
use super::{Error, Result};

impl Op {
    /// The body that holds `ops`.
    #[doc(hidden)]
    pub fn to_body(ops: impl IntoIterator<Item = Self>) -> Value {
        let ops = Vec::from_iter(ops.into_iter().map(Self::into_members));
        Map::from([("ops", ops)]).into()
    }

    /// The ops of a body, or all that is wrong with their form.
    #[doc(hidden)]
    pub fn of_body(mut body: Value) -> Result<Vec<Self>> {
        let members = body.as_map_mut().filter(|it| it.len() == 1);
        let list = members.and_then(|it| it.remove("ops"));
        let Some(Value::List(list)) = list else {
            return Err(Error::invalid(
                "the body must be an object with only `ops`, an array",
            ));
        };
        let (mut ops, mut faults) = (Vec::with_capacity(list.len()), Faults::default());
        for (position, members) in list.into_iter().enumerate() {
            match Self::of_members(members) {
                Ok(op) => ops.push(op),
                Err(message) => faults.report(|| {
                    let mut fault = Violation::new(Path::root(), message);
                    fault.op = Some(position);
                    fault
                }),
            }
        }
        let faults = faults.into_vec();
        match faults.first().and_then(|first| first.op) {
            None => Ok(ops),
            Some(first) => {
                let told = |it: &Violation| format!("op {}: {it}", it.op.unwrap_or_default());
                Err(Error::invalid("").with_faults(faults, told).at_op(first))
            }
        }
    }

    fn into_members(self) -> Value {
        let mut members = Map::from([("op", self.kind.name()), ("key", &self.key)]);
        match self.kind {
            OpKind::Merge(fields) => members.extend([("fields", fields)]),
            OpKind::Replace(fields) => {
                members.extend([("fields", fields), ("merge", false.into())])
            }
            OpKind::Rename(to) => members.extend([("to", to)]),
            OpKind::Delete | OpKind::Check => {}
        }
        members.extend(self.if_version.map(|version| ("if_version", version)));
        members.extend(self.if_absent.then_some(("if_absent", true)));
        members.into()
    }

    /// An unknown member is refused: a misspelt condition would let the write through.
    fn of_members(members: Value) -> Result<Self, String> {
        let Value::Map(members) = members else {
            return Err("an op must be an object".into());
        };
        let mut members = Members {
            rest: members,
            known: Vec::new(),
        };
        let text = |it: Value| it.as_str().map(str::to_owned);
        let kind = match members.take("op", "a string", text)?.as_deref() {
            Some("set") => {
                let fields = members.take("fields", "an object", |it| {
                    it.as_map().is_some().then_some(it)
                })?;
                let fields = fields.ok_or("a set needs `fields`; `{}` sets none")?;
                match members.take("merge", "true or false", |it| it.as_bool())? {
                    Some(false) => OpKind::Replace(fields),
                    _ => OpKind::Merge(fields),
                }
            }
            Some("delete") => OpKind::Delete,
            Some("rename") => OpKind::Rename(
                members
                    .take("to", "a string", text)?
                    .ok_or("a rename needs `to`")?,
            ),
            Some("check") => OpKind::Check,
            _ => return Err("`op` must be `set`, `delete`, `rename` or `check`".into()),
        };
        let op = Self {
            key: members.take("key", "a string", text)?.unwrap_or_default(),
            if_version: members
                .take("if_version", "a whole number, 0 or more", |it| it.as_u64())?,
            if_absent: members.take("if_absent", "true or false", |it| it.as_bool())? == Some(true),
            kind,
        };
        match members.rest.keys().next() {
            None => Ok(op),
            Some(unknown) => {
                let hint =
                    suggest(unknown, members.known).map(|it| format!(" (did you mean `{it}`?)"));
                let unknown = &unknown[..unknown.floor_char_boundary(64)];
                Err(format!(
                    "a {} cannot have {unknown:?}{}",
                    op.kind.name(),
                    hint.unwrap_or_default()
                ))
            }
        }
    }
}

struct Members {
    rest: Map,
    known: Vec<&'static str>,
}

impl Members {
    /// A null counts as left out.
    fn take<T>(
        &mut self,
        name: &'static str,
        form: &str,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        self.known.push(name);
        let given = self.rest.remove(name).filter(|it| !it.is_nil());
        given
            .map(|it| read(it).ok_or_else(|| format!("`{name}` must be {form}")))
            .transpose()
    }
}
