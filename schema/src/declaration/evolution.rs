//! Which changes to a registered namespace are allowed.

use mixdata::Path;

use super::Declaration;
use crate::shape::find;
use crate::{Field, FieldType, SchemaVersion, Violation};

impl Declaration {
    /// All that forbids this declaration to replace the `stored` one. Paths are as in
    /// [`check`](Self::check).
    pub fn check_evolution(&self, stored: &Self) -> Vec<Violation> {
        let mut comparison = Comparison {
            unraised: Some(stored.since_version).filter(|&was| self.since_version <= was),
            found: Vec::new(),
        };
        if self.schema.primary_key() != stored.schema.primary_key() {
            let message = match stored.schema.primary_key() {
                Some(was) => format!("the namespace was registered with the key `{was}`"),
                None => "the namespace was registered as a singleton".into(),
            };
            let hint = "keep it so, or move the records to a new namespace";
            comparison.refuse("key".into(), message, hint);
        }
        if self.schema_public != stored.schema_public {
            comparison.visibility_changed(&Path::root(), "schema_public");
        }
        comparison.fields(&Path::root(), stored.schema.fields(), self.schema.fields());
        comparison.found
    }
}

struct Comparison {
    /// The stored version, if the new one is no higher.
    unraised: Option<SchemaVersion>,
    found: Vec<Violation>,
}

impl Comparison {
    fn refuse(&mut self, at: Path, message: impl Into<String>, hint: impl Into<String>) {
        self.found.push(Violation::new(at, message).with_hint(hint));
    }

    fn visibility_changed(&mut self, owner: &Path, flag: &str) {
        if let Some(version) = self.unraised {
            let message = format!("changing `{flag}` changes what callers may see");
            let hint = format!("raise `since_version` above {version}");
            self.refuse(owner.clone().key(flag), message, hint);
        }
    }

    fn fields(&mut self, owner: &Path, old: &[Field], new: &[Field]) {
        let path_of = |field: &Field| owner.clone().key("fields").key(field.name());
        for gone in old.iter().filter(|was| find(new, was.name()).is_none()) {
            let message = "a field cannot be removed, because records may hold it";
            let hint = "keep it, and deprecate it with `until`";
            self.refuse(path_of(gone), message, hint);
        }
        for field in new {
            match find(old, field.name()) {
                Some(was) => self.field(path_of(field), was, field),
                None if field.is_required() => self.refuse(
                    path_of(field),
                    "a new field needs a default, because existing records lack it",
                    "give it a default, or make its type an option",
                ),
                None => {}
            }
        }
    }

    fn field(&mut self, at: Path, old: &Field, new: &Field) {
        if new.secret != old.secret {
            self.visibility_changed(&at, "secret");
        }
        if new.validator_secret != old.validator_secret {
            self.visibility_changed(&at, "validator_secret");
        }
        if !same_type(&old.field_type, &new.field_type) {
            let message = format!("the type cannot change from {:#}", old.field_type);
            let hint = "deprecate this field with `until`, and add one with a new name";
            return self.refuse(at.key("type"), message, hint);
        }
        if let Some((old, new)) = old.field_type.members().zip(new.field_type.members()) {
            self.fields(&at, old, new);
        }
        if new.is_required() && !old.is_required() {
            let message = "the field cannot become required, because records may lack it";
            self.refuse(at, message, "give it a default");
        }
    }
}

/// Variants may come in any order. The fields of a struct evolve by the rules for fields.
fn same_type(old: &FieldType, new: &FieldType) -> bool {
    match (old, new) {
        (FieldType::Enum(old), FieldType::Enum(new)) => {
            old.len() == new.len() && old.iter().all(|variant| new.contains(variant))
        }
        _ => {
            let mut insides = old.contained().into_iter().zip(new.contained());
            old.keyword() == new.keyword() && insides.all(|(old, new)| same_type(old, new))
        }
    }
}
