//! The fields of a record, with and without their secrets.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use mixdata::{Map, Path, Segment, Value};
use mixprops_schema::{
    MASK, Schema, same_value, secret_places, steps_into, value_at, value_at_mut,
};
use serde::{Deserialize, Serialize};

use super::digest::{AuditKey, Digest};
use super::edits::{Edits, Move, field_of};
use super::masks::Masks;
use super::moved_secrets::secrets_by_mask;

/// The fields of a record, without its primary key. A secret may be known only by its mask.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// The fields whose values are known. A masked secret inside one has its mask in its place.
    pub fields: Map,
    /// The masks of the other fields.
    #[serde(default, skip_serializing_if = "Masks::is_empty")]
    masks: Masks,
    /// The masks inside `fields`, and where they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inner: Vec<(Path, Digest)>,
    /// In the part that an event has, these stand for large fields: they make them from the other
    /// version's. `inner` then has only the masks that they put in.
    #[serde(default, skip_serializing_if = "Edits::is_empty")]
    edits: Edits,
    /// The places that are secret by what the daemon's own struct makes of the whole record.
    #[serde(skip)]
    pub hidden: Vec<Path>,
}

/// A place at which two versions of a record differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// From the top of the record.
    #[serde(serialize_with = "as_text", deserialize_with = "from_text")]
    pub path: Path,
    /// Whether it is a secret.
    pub secret: bool,
    /// Nil if it was unset. Secrets in it are hidden.
    pub old: Value,
    /// Likewise.
    pub new: Value,
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path)
}

fn from_text<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Path, D::Error> {
    let path = mixprops_schema::parse_path(&String::deserialize(deserializer)?);
    path.ok_or_else(|| serde::de::Error::custom("expected a path"))
}

impl Content {
    /// A whole record of `schema`, with every value known.
    pub fn of(schema: &Schema, fields: Map) -> Self {
        Self {
            hidden: schema.hidden_places(&fields),
            fields,
            ..Self::default()
        }
    }

    /// The names of all its fields, masked or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields
            .keys()
            .chain(self.masks.iter().map(|(name, _)| name))
    }

    /// Whether some of its values are known only by their masks.
    pub fn is_masked(&self) -> bool {
        !self.masks.is_empty() || !self.inner.is_empty()
    }

    /// Each mask, with its place.
    pub fn masks(&self) -> impl Iterator<Item = (Path, Digest)> {
        let whole_fields = self
            .masks
            .iter()
            .map(|(name, mask)| (Path::from(name), mask));
        whole_fields.chain(self.inner.iter().cloned())
    }

    /// The mask of the field `name`, if all of it is masked.
    pub(super) fn mask_of(&self, name: &str) -> Option<Digest> {
        self.masks.get(name)
    }

    /// Where the masks inside fields are.
    pub(super) fn inner_places(&self) -> impl Iterator<Item = &[Segment]> {
        self.inner.iter().map(|(path, _)| path.segments())
    }

    /// Whether it takes another version of the record to know some of its fields.
    pub(crate) fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    /// Finds the value at a path, unless it is masked.
    pub fn finder<'c>(&'c self) -> impl Fn(&Path) -> Option<&'c Value> {
        let masked = HashSet::<_>::from_iter(self.inner_places());
        move |path| {
            value_at(&self.fields, path.segments()).filter(|_| !masked.contains(path.segments()))
        }
    }

    /// Whether the fields that are `wanted` have a secret, masked or not.
    pub(super) fn has_secret_among(&self, wanted: impl Fn(&str) -> bool, schema: &Schema) -> bool {
        self.masks().any(|(path, _)| wanted(field_of(&path)))
            || !self.secrets_among(wanted, schema).is_empty()
    }

    /// The outermost secret places in those fields, but for the fields that are masked whole.
    pub(super) fn secrets_among(
        &self,
        wanted: impl Fn(&str) -> bool,
        schema: &Schema,
    ) -> Vec<Path> {
        let entries = self.fields.iter().filter(|(name, _)| wanted(name));
        secret_places(schema, entries, &self.hidden)
    }

    /// A copy that is fit for a history: each secret gives way to its mask.
    pub fn masked(&self, key: &str, schema: &Schema, audit_key: &AuditKey) -> Self {
        self.masked_part(|_| true, key, schema, audit_key)
    }

    /// The same of only the fields that are `wanted`.
    fn masked_part(
        &self,
        wanted: impl Fn(&str) -> bool,
        key: &str,
        schema: &Schema,
        audit_key: &AuditKey,
    ) -> Self {
        debug_assert!(!self.has_edits(), "only a whole value shows its secrets");
        let mut part = Self {
            fields: Map::with_capacity(self.fields.len()),
            masks: self.masks.clone(),
            inner: self.inner.clone(),
            ..Self::default()
        };
        part.masks.retain(|name, _| wanted(name));
        part.inner.retain(|(path, _)| wanted(field_of(path)));
        let entries = || self.fields.iter().filter(|(name, _)| wanted(name));
        let mut places = self.secrets_among(&wanted, schema);
        let is_secret = |name: &str| {
            places
                .iter()
                .any(|it| it.segments().len() == 1 && field_of(it) == name)
        };
        part.fields.extend(
            entries()
                .filter(|(name, _)| !is_secret(name))
                .map(|(name, it)| (name, it.clone())),
        );
        if !part.inner.is_empty() {
            let masked: HashSet<_> = self.inner.iter().map(|(path, _)| path).collect();
            places.retain(|path| !masked.contains(path));
            part.inner.retain(|(inner, _)| {
                !places
                    .iter()
                    .any(|it| inner.segments().starts_with(it.segments()))
            });
        }
        for path in places {
            let Some(value) = value_at(&self.fields, path.segments()) else {
                continue;
            };
            let mask = audit_key.of_secret(key, &path, value);
            match value_at_mut(&mut part.fields, path.segments()) {
                Some(place) => {
                    *place = stand_in(mask);
                    part.inner.push((path, mask));
                }
                None => part.masks.set(field_of(&path), Some(mask)),
            }
        }
        part
    }

    /// What a history keeps of two `versions` that differ in the fields `changed`, which are sorted:
    /// of each, the masked part that makes it from the other.
    pub(super) fn parts(
        versions: [&Self; 2],
        changed: &[String],
        key: &str,
        schema: &Schema,
        audit_key: &AuditKey,
    ) -> [Self; 2] {
        let is_changed = |name: &str| changed.binary_search_by(|it| (**it).cmp(name)).is_ok();
        let [mut old, mut new] =
            versions.map(|it| it.masked_part(is_changed, key, schema, audit_key));
        let mut edited = HashSet::new();
        for name in changed {
            if let (Some(before), Some(after)) = (old.fields.get(name), new.fields.get(name))
                && Edits::add_between([&mut old.edits, &mut new.edits], name, [before, after])
            {
                edited.insert(name.as_str());
            }
        }
        if edited.is_empty() {
            return [old, new];
        }
        let abridge = |part: &mut Self, away: &Edits| {
            let moved = away.mover();
            part.fields.retain(|name, _| !edited.contains(name));
            part.inner
                .retain(|(path, _)| !edited.contains(field_of(path)) || moved(path).is_none());
            part.inner.shrink_to_fit();
        };
        abridge(&mut old, &new.edits);
        abridge(&mut new, &old.edits);
        [old, new]
    }

    /// Gives each mask the value that `find` has for it, if that is the value that it stands for.
    pub fn reveal(
        &mut self,
        key: &str,
        audit_key: &AuditKey,
        find: impl Fn(&Path, Digest) -> Vec<Value>,
    ) {
        let found = |path: &Path, mask| {
            find(path, mask)
                .into_iter()
                .find(|it| audit_key.of_secret(key, path, it) == mask)
        };
        let fields = &mut self.fields;
        self.masks.retain(|name, mask| {
            found(&name.into(), mask)
                .map(|value| fields.insert(name, value))
                .is_none()
        });
        self.inner.retain(|(path, mask)| {
            let both = found(path, *mask).zip(value_at_mut(fields, path.segments()));
            both.map(|(value, place)| *place = value).is_none()
        });
    }

    /// The same from another version of the record, in which list items may have moved.
    pub fn reveal_from(&mut self, key: &str, audit_key: &AuditKey, other: &Map) {
        self.reveal(key, audit_key, |path, _| {
            Vec::from_iter(value_at(other, path.segments()).cloned())
        });
        if self.inner.is_empty() {
            return;
        }
        let moved = secrets_by_mask(key, audit_key, other, self.inner_places());
        self.reveal(key, audit_key, |_, mask| {
            Vec::from_iter(moved.get(&mask).copied().cloned())
        });
    }

    /// The places of those of its masks whose stand-ins are somewhere in `value`.
    pub fn masks_held_by(&self, value: &Value) -> Vec<Path> {
        fn collect<'v>(value: &'v Value, texts: &mut HashSet<&'v str>) {
            texts.extend(value.as_str());
            steps_into(value).for_each(|(_, part)| collect(part, texts));
        }
        let mut texts = HashSet::new();
        if self.is_masked() {
            collect(value, &mut texts);
        }
        let held = self
            .masks()
            .filter(|(_, mask)| texts.contains(mask.to_hex().as_str()));
        held.map(|(path, _)| path).collect()
    }

    /// The fields, with each mask that is left in the place of its secret. Only the same secret in
    /// the same place gives the same mask, so they compare as the secrets would.
    pub fn with_stand_ins(mut self) -> Map {
        self.fields
            .extend(self.masks.iter().map(|(name, mask)| (name, stand_in(mask))));
        self.fields
    }

    /// The fields, with `instead` in the place of each masked secret, or else nothing.
    pub fn without_masks(mut self, mut instead: impl FnMut(&Path) -> Option<Value>) -> Map {
        for (name, _) in self.masks.iter() {
            self.fields
                .extend(instead(&name.into()).map(|value| (name, value)));
        }
        for (path, _) in &self.inner {
            let value = instead(path).unwrap_or_default();
            value_at_mut(&mut self.fields, path.segments())
                .into_iter()
                .for_each(|place| *place = value.clone());
        }
        self.fields
    }

    /// The fields of masked content as a person is shown them.
    pub fn shown(&self) -> Map {
        self.clone().without_masks(|_| Some(MASK.into()))
    }

    /// Makes the fields with these `names` as `other` has them or edits them, or else unset.
    pub fn take_over(&mut self, names: &[String], other: &Self) {
        let edited: BTreeSet<_> = other.edits.fields().collect();
        for name in names.iter().filter(|it| !edited.contains(it.as_str())) {
            match other.fields.get(name) {
                Some(value) => self.fields.insert(name, value.clone()),
                None => self.fields.remove(name),
            };
            self.masks.set(name, other.masks.get(name));
        }
        let is_taken = |path: &Path| names.iter().any(|name| name == field_of(path));
        let moved = other.edits.mover();
        let follow = |path: &mut Path| match moved(path) {
            Some(Move::To(place)) => {
                *path = place;
                true
            }
            stays => stays.is_some(),
        };
        self.hidden.retain_mut(follow);
        self.inner
            .retain_mut(|(path, _)| match edited.contains(field_of(path)) {
                true => follow(path),
                false => !is_taken(path),
            });
        let added = other.inner.iter().filter(|(path, _)| is_taken(path));
        self.inner.extend(added.cloned());
        // An edit leads into a mask only where a value has stopped being secret. The field is then
        // unknown, so it gets a mask that no value has.
        for name in other.edits.apply(&mut self.fields) {
            self.fields.remove(name);
            self.inner.retain(|(path, _)| field_of(path) != name);
            self.masks.set(name, Some(Digest::default()));
        }
    }

    /// The names of the fields that differ in `new`, sorted.
    pub fn changed_fields(&self, key: &str, new: &Map, audit_key: &AuditKey) -> Vec<String> {
        let revealed = self.is_masked().then(|| {
            let mut revealed = self.clone();
            revealed.reveal_from(key, audit_key, new);
            revealed
        });
        let old = &revealed.as_ref().unwrap_or(self).fields;
        let differs =
            |&(name, value): &(&str, _)| !old.get(name).is_some_and(|old| same_value(old, value));
        let removed = self.names().filter(|name| !new.contains_key(name));
        let set = new.iter().filter(differs).map(|(name, _)| name);
        let mut names: Vec<String> = set.chain(removed).map(str::to_owned).collect();
        names.sort_unstable();
        names
    }
}

fn stand_in(mask: Digest) -> Value {
    mask.to_string().into()
}

/// Names only, since a value may be a secret.
impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = f.debug_set().entries(self.fields.keys()).finish();
        names.and_then(|()| {
            write!(
                f,
                " and {} masked",
                self.masks.iter().len() + self.inner.len()
            )
        })
    }
}
