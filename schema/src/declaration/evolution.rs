//! What a declaration takes over from the one registered before it, and which changes are refused.
//! Fields and types may change freely: whether the records still fit is judged by the records.

use mixdata::Path;

use super::{Declaration, Storage};
use crate::shape::{FormerFields, counterpart, members_of};
use crate::{Field, FieldType, Schema, SchemaVersion, Violation};

impl Declaration {
    /// Learns the names that records may hold because the `stored` declaration, or one before it,
    /// knew them.
    pub fn succeed(&mut self, stored: &Self) {
        self.schema.succeed(&stored.schema);
        if self.since_version <= stored.since_version {
            self.schema.inherit_secrets(&stored.schema);
        }
    }

    /// All that forbids this declaration to replace the `stored` one. Paths are as in
    /// [`check`](Self::check).
    pub fn check_evolution(&self, stored: &Self) -> Vec<Violation> {
        let mut comparison = Comparison {
            same_version: Some(stored.since_version).filter(|&was| self.since_version == was),
            found: Vec::new(),
        };
        let (old, new) = (&stored.schema, &self.schema);
        comparison.keys(old, new);
        comparison.storage(stored.storage, self.storage);
        if self.schema_public != stored.schema_public {
            comparison.visibility_changed(&Path::root(), "schema_public");
        }
        comparison.fields(&Path::root(), old.fields(), &old.former, new.fields());
        comparison.found
    }
}

struct Comparison {
    /// The version, if it is unchanged. A lower one is a rollback.
    same_version: Option<SchemaVersion>,
    found: Vec<Violation>,
}

impl Comparison {
    fn refuse(&mut self, at: Path, message: impl Into<String>, hint: impl Into<String>) {
        self.found.push(Violation::new(at, message).with_hint(hint));
    }

    fn keys(&mut self, old: &Schema, new: &Schema) {
        let hint = "keep it so, or move the records to a new namespace";
        match (old.key_field(), new.key_field()) {
            (Some(was), Some(key)) if key.names().any(|name| was.is_called(name)) => {}
            (Some(was), _) => {
                let message = format!("the namespace was registered with the key `{}`", was.name());
                self.refuse("key".into(), message, hint);
            }
            (None, Some(_)) => {
                self.refuse(
                    "key".into(),
                    "the namespace was registered as a singleton",
                    hint,
                );
            }
            (None, None) if old.canonical_key() != new.canonical_key() => {
                let message = "the record's history is under another key";
                self.refuse("canonical_key".into(), message, hint);
            }
            (None, None) => {}
        }
    }

    fn storage(&mut self, old: Storage, new: Storage) {
        let is_file = |storage| matches!(storage, Storage::Mix | Storage::Toml);
        if old != new && !(is_file(old) && is_file(new)) {
            let message = format!("the records are in `{old}` storage, and would be left behind");
            let hint = if [old, new].contains(&Storage::Memory) {
                "copy them into a namespace with a new name".to_owned()
            } else {
                format!("move them first, with `mixprops migrate NS --to {new}`")
            };
            self.refuse("storage".into(), message, hint);
        }
    }

    fn visibility_changed(&mut self, owner: &Path, setting: &str) {
        if let Some(version) = self.same_version {
            let message = format!("changing `{setting}` changes what callers may see");
            let hint = format!("raise `since_version` above {version}");
            self.refuse(owner.clone().key(setting), message, hint);
        }
    }

    fn fields(&mut self, owner: &Path, old: &[Field], former: &FormerFields, new: &[Field]) {
        for field in new {
            let at = owner.clone().key("fields").key(field.name());
            // By its aliases, one field may take the place of several.
            let mut olds = old
                .iter()
                .filter(|was| was.names().any(|it| field.is_called(it)));
            let reveals_former = !field.secret && field.names().any(|it| former.was_secret(it));
            if reveals_former || olds.clone().any(|was| was.secret != field.secret) {
                self.visibility_changed(&at, "secret");
            }
            if olds.any(|was| was.validator_secret != field.validator_secret) {
                self.visibility_changed(&at, "validator_secret");
            }
            let was = counterpart(old, field);
            let within = former.within(was.unwrap_or(field).name());
            let shows_all = !field.secret && *field.field_type.innermost() == FieldType::Any;
            if shows_all && (within.has_secret() || has_secret(members_of(was))) {
                self.visibility_changed(&at, "type");
            }
            self.fields(&at, members_of(was), within, members_of(Some(field)));
        }
    }
}

fn has_secret(fields: &[Field]) -> bool {
    let mut fields = fields.iter();
    fields.any(|field| field.secret || has_secret(members_of(Some(field))))
}
