//! What a text is to be held against, and so what may be typed in it.

use mixdata::{Map, Path, Value};
use mixprops_schema::{
    Expectation, Field, Schema, ServiceFile, enclosing_secret, setting_names, setting_values,
};
use mixprops_text::{Diagnostic, Format, Layout};

pub(crate) enum Guide {
    /// Only the grammar.
    Syntax,
    ServiceFile,
    Records(Box<Schemas>),
}

pub(crate) struct Schemas {
    whole: Schema,
    /// With no secret in it.
    shown: Schema,
}

/// A key that may be typed.
pub(crate) struct Name<'g> {
    pub(crate) text: &'g str,
    pub(crate) field: Option<&'g Field>,
}

impl Guide {
    pub(crate) fn records(schema: &Schema) -> Self {
        Self::Records(Box::new(Schemas {
            whole: schema.clone(),
            shown: schema.for_showing(),
        }))
    }

    /// What `mixprops check` says.
    pub(crate) fn check(&self, format: Format, text: &str) -> Vec<Diagnostic> {
        match self {
            Self::Syntax => mixprops_text::check(format, text.as_bytes()),
            Self::Records(schemas) => {
                mixprops_admin::check(&schemas.whole, format, text.as_bytes())
            }
            Self::ServiceFile => ServiceFile::parse(text)
                .err()
                .into_iter()
                .flatten()
                .map(Into::into)
                .collect(),
        }
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        match self {
            Self::Records(schemas) => Some(&schemas.shown),
            _ => None,
        }
    }

    /// `path` is from the top of the file, here and below.
    pub(crate) fn expectation(&self, path: &Path) -> Expectation<'_> {
        match self.schema() {
            Some(schema) if !path.is_root() || schema.primary_key().is_none() => {
                schema.expectation(&Layout::of(schema).within_record(path))
            }
            _ => Expectation::default(),
        }
    }

    pub(crate) fn names_in(&self, path: &Path) -> Vec<Name<'_>> {
        if let Self::ServiceFile = self {
            return setting_names(path)
                .into_iter()
                .map(|text| Name { text, field: None })
                .collect();
        }
        let implied = self
            .schema()
            .and_then(Schema::primary_key)
            .filter(|_| path.segments().len() == 1);
        let fields = self.expectation(path).members.iter();
        let fields = fields.filter(|field| !field.is_deprecated() && Some(field.name()) != implied);
        fields
            .map(|field| Name {
                text: field.name(),
                field: Some(field),
            })
            .collect()
    }

    pub(crate) fn values_of(&self, path: &Path) -> Vec<Value> {
        match self {
            Self::ServiceFile => setting_values(path),
            _ => self.expectation(path).values,
        }
    }

    /// Whether the last key of `path` may be part of a secret.
    pub(crate) fn hides_key(&self, path: &Path) -> bool {
        let Some(schema) = self.schema() else {
            return false;
        };
        let inner = Layout::of(schema).within_record(path);
        let is_unknown = || {
            schema.has_secret()
                && schema.expectation(&inner).field.is_none()
                && !schema.is_undeclared()
        };
        enclosing_secret(schema, &inner).is_some_and(|secret| secret != inner || is_unknown())
    }
}

/// A scalar as the format writes it.
pub(crate) fn spell_value(format: Format, value: &Value) -> String {
    let entry = format
        .write(&Map::from([("k", value.clone())]).into())
        .unwrap_or_default();
    entry
        .split_once([':', '='])
        .map_or("", |(_, value)| value.trim())
        .to_owned()
}
