//! One field of a record: its type, default and validators.

use std::fmt;

use mixdata::{Map, Number, Value};

use super::{FieldType, Habits, Pattern, Validator};
use crate::SchemaVersion;
use crate::paths::steps_into;

/// The field in which replies show the state of a saga. No schema or record may hold it.
pub const LIFECYCLE_FIELD: &str = "_lifecycle";

/// One field of a record. It is required unless it has a default or its type is an option.
///
/// Building a field cannot fail; a fault, such as a default of the wrong type, is reported when
/// its namespace is registered. Serde sees a field as `describe` shows it.
///
/// ```
/// # use mixprops_schema::{Field, FieldType};
/// let quota = Field::new("quota_mb", FieldType::U64).default(500).min(1).help("Mailbox size");
/// assert!(!quota.is_required());
/// ```
#[derive(Clone, PartialEq)]
pub struct Field {
    pub(crate) name: String,
    pub(crate) aliases: Vec<String>,
    pub(crate) field_type: FieldType,
    pub(crate) fallback: Fallback,
    pub(crate) secret: bool,
    pub(crate) help: String,
    pub(crate) validators: Vec<Validator>,
    pub(crate) validator_secret: bool,
    pub(crate) since: Option<SchemaVersion>,
    pub(crate) until: Option<SchemaVersion>,
    pub(crate) habits: Habits,
}

/// What a field reads as while it is unset.
#[derive(Clone, PartialEq)]
pub(crate) enum Fallback {
    None,
    Value(Value),
    /// The field has a default, but this copy of the schema lacks it: it is a secret, or only
    /// the struct's own code can make it.
    Withheld,
}

impl Field {
    /// A field with no default and no validators.
    pub fn new(name: impl Into<String>, field_type: FieldType) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            field_type,
            fallback: Fallback::None,
            secret: false,
            help: String::new(),
            validators: Vec::new(),
            validator_secret: false,
            since: None,
            until: None,
            habits: Habits::default(),
        }
    }

    /// Adds another name, such as an earlier one, under which a record may hold the field. It is
    /// served under its own name, and a write leaves the key in the file as it is.
    #[must_use]
    pub fn alias(mut self, name: impl Into<String>) -> Self {
        self.aliases.push(name.into());
        self
    }

    /// Sets the value that typed readers and filters see while the field is unset.
    #[must_use]
    pub fn default(mut self, value: impl Into<Value>) -> Self {
        self.fallback = match value.into() {
            Value::Nil => Fallback::None,
            value => Fallback::Value(value),
        };
        self
    }

    /// Keeps the value out of events, the journal, and replies that do not ask for it by name.
    #[must_use]
    pub fn secret(mut self) -> Self {
        self.secret = true;
        self
    }

    /// Sets the description that `describe` and a new file's comments show.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    /// Sets the least number, or the least length of a string, list or map.
    #[must_use]
    pub fn min(self, least: impl Into<Number>) -> Self {
        self.validated_by(Validator::Min(least.into()))
    }

    /// Sets the greatest number, or the greatest length of a string, list or map.
    #[must_use]
    pub fn max(self, greatest: impl Into<Number>) -> Self {
        self.validated_by(Validator::Max(greatest.into()))
    }

    /// Requires a match in the string, or in each string of a list or map. Anchor the pattern with
    /// `^` and `$` to match the whole.
    #[must_use]
    pub fn regex(self, pattern: impl Into<String>) -> Self {
        self.validated_by(Validator::Regex(Pattern::new(pattern.into())))
    }

    /// Allows only these values, or only these items in a list or map.
    #[must_use]
    pub fn one_of(self, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        self.validated_by(Validator::OneOf(
            values.into_iter().map(Into::into).collect(),
        ))
    }

    /// Lets no two records have the same value. Any number of them may leave the field unset.
    #[must_use]
    pub fn unique(self) -> Self {
        self.validated_by(Validator::Unique)
    }

    /// Keeps the validators out of error messages and the public view of the schema.
    #[must_use]
    pub fn validator_secret(mut self) -> Self {
        self.validator_secret = true;
        self
    }

    /// Notes the schema version that added the field.
    #[must_use]
    pub fn since(mut self, version: impl Into<SchemaVersion>) -> Self {
        self.since = Some(version.into());
        self
    }

    /// Deprecates the field as of `version`: records that have it keep it, but it cannot be set.
    #[must_use]
    pub fn until(mut self, version: impl Into<SchemaVersion>) -> Self {
        self.until = Some(version.into());
        self
    }

    /// The field's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The field's name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        let aliases = self.aliases.iter().map(String::as_str);
        [self.name()].into_iter().chain(aliases)
    }

    /// Whether `name` is the field's name or one of its aliases.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }

    /// What a stored record or struct sets the field to, under any of its names.
    #[doc(hidden)]
    pub fn value_in<'m>(&self, map: &'m Map) -> Option<&'m Value> {
        let set = |name: &String| map.get(name).filter(|value| !value.is_nil());
        set(&self.name).or_else(|| self.aliases.iter().find_map(set))
    }

    /// The field's type.
    pub fn field_type(&self) -> &FieldType {
        &self.field_type
    }

    /// The default. A description from a daemon never has that of a secret field.
    pub fn default_value(&self) -> Option<&Value> {
        match &self.fallback {
            Fallback::Value(value) => Some(value),
            Fallback::None | Fallback::Withheld => None,
        }
    }

    /// The description, which may be empty.
    pub fn help_text(&self) -> &str {
        &self.help
    }

    /// The validators as `describe` spells them, such as `min:1`.
    pub fn validators(&self) -> impl Iterator<Item = String> {
        self.validators.iter().map(ToString::to_string)
    }

    /// Whether the value is a secret.
    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// Whether it, or a member of it at any depth, is a secret.
    #[doc(hidden)]
    pub fn holds_secret(&self) -> bool {
        self.secret
            || self
                .field_type
                .members()
                .is_some_and(|it| it.iter().any(Self::holds_secret))
    }

    /// Whether no two records may have the same value.
    pub fn is_unique(&self) -> bool {
        self.validators.contains(&Validator::Unique)
    }

    /// Whether the field can no longer be set.
    pub fn is_deprecated(&self) -> bool {
        self.until.is_some()
    }

    /// Whether every record must set the field.
    pub fn is_required(&self) -> bool {
        self.fallback == Fallback::None
            && !matches!(self.field_type, FieldType::Option(_))
            && !self.is_deprecated()
    }

    /// Adds a validator, in place of an earlier one of its kind.
    fn validated_by(mut self, validator: Validator) -> Self {
        self.validators.retain(|v| v.name() != validator.name());
        self.validators.push(validator);
        self.validators.sort_by_key(Validator::rank);
        self
    }

    /// Forgets the default, and those nested in the type, but not that there were any.
    fn withhold_defaults(&mut self) {
        if self.fallback != Fallback::None {
            self.fallback = Fallback::Withheld;
        }
        let members = self.field_type.members_mut().into_iter().flatten();
        members.for_each(Self::withhold_defaults);
    }

    /// A copy that holds no secret value.
    pub(crate) fn without_secrets(&self) -> Self {
        let mut copy = self.clone();
        copy.withhold_secret_defaults();
        copy
    }

    /// Forgets the rules that messages do not show, at any depth. `is_in_secret` says that the
    /// field is, or may hold, a secret that it does not mark itself.
    pub(crate) fn withhold_secret_rules(&mut self, is_in_secret: bool) {
        let is_in_secret = is_in_secret || self.secret;
        if is_in_secret {
            self.withhold_defaults();
        }
        self.validators.retain(|validator| match validator {
            Validator::Unique => true,
            Validator::OneOf(_) if is_in_secret => false,
            _ => !self.validator_secret,
        });
        let members = self.field_type.members_mut().into_iter().flatten();
        members.for_each(|member| member.withhold_secret_rules(is_in_secret));
    }

    fn withhold_secret_defaults(&mut self) {
        if self.secret {
            self.withhold_defaults();
        } else if self.holds_secret()
            && self
                .default_value()
                .is_some_and(|it| steps_into(it).next().is_some())
        {
            self.fallback = Fallback::Withheld;
        }
        let members = self.field_type.members_mut().into_iter().flatten();
        members.for_each(Self::withhold_secret_defaults);
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.without_secrets();
        f.debug_struct("Field")
            .field("name", &self.name)
            .field("type", &shown.field_type)
            .field("secret", &self.secret)
            .field("default", &shown.default_value())
            .finish_non_exhaustive()
    }
}

/// The field that has `name` as its name or an alias.
pub(crate) fn find<'a>(fields: &'a [Field], name: &str) -> Option<&'a Field> {
    fields.iter().find(|field| field.is_called(name))
}
