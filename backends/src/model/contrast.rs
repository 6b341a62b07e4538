//! How two versions of a record differ.

use hashbrown::HashSet;
use mixdata::{Path, Segment, Value};
use mixprops_schema::{MASK, Schema, same_value, value_at};

use super::content::{Content, Difference};

/// An event that changes more places than this names only their fields.
const MOST_PATHS: usize = 256;

impl Content {
    /// The innermost places at which the fields `names` differ in `new`. Both must be masked. A list
    /// whose length changes is one place.
    pub fn differences(&self, new: &Self, names: &[String]) -> Vec<Difference> {
        let shown = [self, new].map(Self::shown);
        let describe = |(path, secret): (Path, bool)| {
            let [old, new] = shown
                .each_ref()
                .map(|it| match value_at(it, path.segments()) {
                    Some(_) if secret => MASK.into(),
                    value => value.cloned().unwrap_or_default(),
                });
            Difference {
                path,
                secret,
                old,
                new,
            }
        };
        let places = self.changed_places(new, names, &[]);
        places.into_iter().map(describe).collect()
    }

    /// Those of the places that are not secret, or if they are too many, their fields. Neither
    /// version need be masked, and `names` must be sorted.
    pub(super) fn changed_paths(&self, new: &Self, names: &[String], schema: &Schema) -> Vec<Path> {
        let is_named = |name: &str| names.binary_search_by(|it| (**it).cmp(name)).is_ok();
        let mut secrets = self.secrets_among(is_named, schema);
        secrets.append(&mut new.secrets_among(is_named, schema));
        self.public_paths(new, names, &secrets)
    }

    /// The same, where all secrets but those at `unmasked` are masked.
    pub(super) fn public_paths(
        &self,
        new: &Self,
        names: &[String],
        unmasked: &[Path],
    ) -> Vec<Path> {
        let places = self.changed_places(new, names, unmasked).into_iter();
        let mut paths = Vec::from_iter(places.filter(|(_, secret)| !secret).map(|(path, _)| path));
        if paths.len() > MOST_PATHS {
            let field = |path: &Path| path.segments()[..1].iter().cloned().collect();
            paths.dedup_by(|a, b| a.segments()[0] == b.segments()[0]);
            paths = paths.iter().map(field).collect();
        }
        paths
    }

    /// Each place, and whether it is a secret.
    fn changed_places(&self, new: &Self, names: &[String], unmasked: &[Path]) -> Vec<(Path, bool)> {
        let masked = self.inner_places().chain(new.inner_places());
        let mut search = Search {
            secrets: masked.chain(unmasked.iter().map(Path::segments)).collect(),
            path: Vec::new(),
            found: Vec::new(),
        };
        for name in names {
            match [self, new].map(|it| it.mask_of(name)) {
                [None, None] => search.visit(
                    &|| Segment::Key(name.clone()),
                    [self, new].map(|it| it.fields.get(name)),
                ),
                [old, new] if old == new => {}
                _ => search.found.push((name.into(), true)),
            }
        }
        search.found
    }
}

struct Search<'a> {
    secrets: HashSet<&'a [Segment]>,
    path: Vec<Segment>,
    found: Vec<(Path, bool)>,
}

impl Search<'_> {
    fn visit(&mut self, step: &dyn Fn() -> Segment, versions: [Option<&Value>; 2]) {
        let [old, new] = versions.map(|it| it.unwrap_or(&Value::Nil));
        if same_value(old, new) {
            return;
        }
        self.path.push(step());
        let secret = self.secrets.contains(&*self.path);
        match (old, new) {
            (Value::Map(old), Value::Map(new)) if !secret => {
                let removed = old.keys().filter(|key| !new.contains_key(key));
                for key in new.keys().chain(removed) {
                    self.visit(&|| Segment::Key(key.into()), [old.get(key), new.get(key)]);
                }
            }
            (Value::List(old), Value::List(new))
                if !secret
                    && old.len() == new.len()
                    && old.iter().any(|it| it.as_map().is_some()) =>
            {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.visit(&|| Segment::Index(index), [Some(old), Some(new)]);
                }
            }
            _ => {
                let path = self.path.iter().cloned().collect();
                self.found.push((path, secret));
            }
        }
        self.path.pop();
    }
}
