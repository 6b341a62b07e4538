//! The fields that other schemas of a namespace knew, and that its records may therefore hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Field, find};

/// Those of one record or struct, by name. A present field is listed only for its former members.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct FormerFields(BTreeMap<String, FormerField>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct FormerField {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    secret: bool,
    #[serde(skip_serializing_if = "FormerFields::is_empty")]
    fields: FormerFields,
}

static NONE: FormerFields = FormerFields(BTreeMap::new());

impl Default for &FormerFields {
    fn default() -> Self {
        &NONE
    }
}

impl FormerFields {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn was_secret(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|former| former.secret)
    }

    /// Whether any of them was secret, at any depth.
    pub(crate) fn has_secret(&self) -> bool {
        let mut all = self.0.values();
        all.any(|former| former.secret || former.fields.has_secret())
    }

    /// The former members of the field called `name`.
    pub(crate) fn within(&self, name: &str) -> &Self {
        self.0.get(name).map_or(&NONE, |former| &former.fields)
    }

    /// The former fields once `fields` have replaced `old`, whose former fields these are. A field
    /// gains its other names as aliases, so that a rename can be rolled back.
    pub(crate) fn succeed(mut self, old: &[Field], fields: &mut [Field]) -> Self {
        let mut next = BTreeMap::new();
        for index in 0..fields.len() {
            let was = counterpart(old, &fields[index]);
            for name in was.into_iter().flat_map(Field::names) {
                if find(fields, name).is_none() {
                    fields[index].aliases.push(name.to_owned());
                }
            }
            let field = &mut fields[index];
            let within = self.take_within(field);
            let members = field.field_type.members_mut().map(Vec::as_mut_slice);
            let within = within.succeed(members_of(was), members.unwrap_or_default());
            if !within.is_empty() {
                next.insert(
                    field.name.clone(),
                    FormerField {
                        secret: false,
                        fields: within,
                    },
                );
            }
        }
        for gone in old.iter().filter(|it| counterpart(fields, it).is_none()) {
            let former = FormerField {
                secret: gone.secret,
                fields: self
                    .take_within(gone)
                    .succeed(members_of(Some(gone)), &mut []),
            };
            next.extend(gone.names().map(|name| (name.to_owned(), former.clone())));
        }
        self.0.extend(next);
        self
    }

    /// Removes `field` under all of its names, and returns its former members.
    fn take_within(&mut self, field: &Field) -> Self {
        let listed = field.names().filter_map(|name| self.0.remove(name));
        Self(listed.flat_map(|former| former.fields.0).collect())
    }
}

/// The one of another schema's `fields` that has a name in common with `field`.
pub(crate) fn counterpart<'a>(fields: &'a [Field], field: &Field) -> Option<&'a Field> {
    field.names().find_map(|name| find(fields, name))
}

/// The members of the struct in a field's type, if there is such a field and struct.
pub(crate) fn members_of(field: Option<&Field>) -> &[Field] {
    field
        .and_then(|it| it.field_type.members())
        .unwrap_or_default()
}
