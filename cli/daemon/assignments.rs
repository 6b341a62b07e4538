//! The record that `set` and `validate` are given: `FIELD=VALUE` words, `--unset` and `--body`.

use std::path::{Path, PathBuf};

use clap::Args;
use mixdata::{Map, Segment, Value};
use mixprops::{Description, Field, FieldType};
use mixprops_bus::Request;
use mixprops_schema::{MASK, Violation, parse_path, take_path};
use mixprops_text::{Argument, argument_misreads};

use super::Daemon;
use crate::failure::Failure;
use crate::globals::Qualified;
use crate::input::Input;
use crate::json;

#[derive(Args)]
pub(crate) struct WriteArguments {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    pub(crate) target: Qualified,

    /// The record's key; a singleton has none
    #[arg(allow_negative_numbers = true)]
    key: Option<String>,

    /// FIELD may be a path, such as server.port. A value is read by its type: text as it is, anything else as JSON or Mix
    #[arg(value_name = "FIELD=VALUE")]
    assignments: Vec<String>,

    /// Take a field out of the record, so that its default applies
    #[arg(long, value_name = "FIELD")]
    unset: Vec<String>,

    /// Read fields from a JSON file, or - for standard input; keeps secrets off the command line
    #[arg(long, value_name = "FILE")]
    body: Option<PathBuf>,

    /// Replace the whole record, instead of merging into it
    #[arg(long)]
    replace: bool,

    /// Write only if the record is at this version; 0 means that it must not exist
    #[arg(long, value_name = "N")]
    if_version: Option<u64>,

    /// Why, for the audit trail
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
}

impl WriteArguments {
    /// The request, and advice to add should it be refused as invalid.
    pub(crate) fn to_request(
        &self,
        daemon: &Daemon<'_>,
        verb: &str,
    ) -> Result<(Request, Vec<String>), Failure> {
        let (mut advice, mut unknown_names) = (Vec::new(), Vec::new());
        let mut body = self
            .body
            .as_deref()
            .map(read_body)
            .transpose()?
            .unwrap_or_default();
        let mut key = self.key.as_deref();
        let mut given: Vec<_> = self
            .unset
            .iter()
            .map(|name| (name.as_str(), Value::Nil))
            .collect();
        let mut nested = Vec::new();
        // Only words need the schema, so a caller who may not see it can still send a body.
        if !self.assignments.is_empty()
            || self.unset.iter().any(|it| it.contains(['.', '[']))
            || key.is_some_and(|key| key.contains('='))
        {
            let description = daemon.describe()?;
            let first =
                key.take_if(|key| description.primary_key_field.is_none() && key.contains('='));
            self.refuse_missing_key(key, &description, &body)?;
            let mut misreads = Vec::new();
            for word in first
                .into_iter()
                .chain(self.assignments.iter().map(String::as_str))
            {
                let (name, value) = assignment(word, &description, &mut misreads)?;
                advice.extend(
                    field(&description, name).and_then(|field| quoting_advice(field, &value)),
                );
                unknown_names.extend(field(&description, name).is_none().then_some(name));
                given.push((name, value));
            }
            let is_nested = |name: &&str| {
                field(&description, name).is_none()
                    && parse_path(name).is_some_and(|it| it.segments().len() > 1)
            };
            nested.extend(given.iter().map(|(name, _)| *name).filter(is_nested));
            if !misreads.is_empty() {
                let failure = daemon.invalid(&misreads);
                return Err(failure.body(&mixprops::Error::from(misreads)));
            }
        }
        for (name, value) in given {
            if body.insert(name, value).is_some() {
                // It may be the second half of a secret.
                let name = if unknown_names.contains(&name) {
                    MASK
                } else {
                    name
                };
                return Err(Failure::usage(format_args!(
                    "the field {name} is given twice"
                )));
            }
        }
        let by_path = !nested.is_empty();
        if by_path {
            let spelt = |name: String| {
                if nested.contains(&&*name) {
                    name
                } else {
                    mixdata::Path::from(name).to_string()
                }
            };
            body = body
                .into_iter()
                .map(|(name, value)| (spelt(name), value))
                .collect();
        }
        let request = daemon.request(verb).optional_header("key", key);
        let request = request
            .optional_header("merge", self.replace.then_some(false))
            .optional_header("if_version", self.if_version)
            .optional_header("cause", self.cause.as_ref())
            .optional_header("by_path", by_path.then_some(true))
            .body(&body.into());
        Ok((request, advice))
    }

    /// A key may hold `=`. But one that reads as an assignment is more often a key forgotten, and
    /// would put what may be a secret into every event.
    fn refuse_missing_key(
        &self,
        key: Option<&str>,
        description: &Description,
        body: &Map,
    ) -> Result<(), Failure> {
        let (Some(key), Some(key_field)) = (key, &description.primary_key_field) else {
            return Ok(());
        };
        let is_assignment = key
            .split_once('=')
            .is_some_and(|(name, _)| field(description, name).is_some());
        let is_confirmed = body.contains_key(key_field)
            || self.assignments.contains(&format!("{key_field}={key}"));
        if is_assignment && !is_confirmed {
            let target = &self.target;
            return Err(Failure::usage(format_args!(
                "{target} needs the record's key, its {key_field}, before the fields"
            ))
            .hint(format_args!(
                "write `{target} KEY FIELD=VALUE`; if that word is the key, add {key_field}=KEY"
            )));
        }
        Ok(())
    }
}

fn field<'d>(description: &'d Description, name: &str) -> Option<&'d Field> {
    description
        .fields
        .iter()
        .find(|field| field.is_called(name))
}

/// What `name`, a field or a path, leads to, as a field of that name.
fn field_at(description: &Description, name: &str) -> Option<Field> {
    if let Some(field) = field(description, name) {
        return Some(field.clone());
    }
    let mut found = if description.undeclared {
        FieldType::Any
    } else {
        FieldType::Struct(description.fields.clone())
    };
    for step in parse_path(name)?.segments() {
        found = match (found.without_option(), step) {
            (FieldType::Struct(members), Segment::Key(key)) => members
                .iter()
                .find(|it| it.is_called(key))?
                .field_type()
                .clone(),
            (FieldType::List(item) | FieldType::Map(item), _) => (**item).clone(),
            (FieldType::Any, _) => FieldType::Any,
            _ => return None,
        };
    }
    Some(Field::new(name, found))
}

/// What cannot be read by its type goes as text, so that the daemon reports all faults together.
/// What would be misread is noted in `misreads`, since the daemon never sees its spelling.
fn assignment<'w>(
    word: &'w str,
    description: &Description,
    misreads: &mut Vec<Violation>,
) -> Result<(&'w str, Value), Failure> {
    // The word is not quoted: it may be the second half of a secret.
    // A quoted key may have `=` in it.
    let end = take_path(word)
        .map(|(_, rest)| word.len() - rest.len())
        .filter(|&end| end < word.len());
    let (name, text) = end
        .or(word.find('='))
        .map(|at| (&word[..at], &word[at + 1..]))
        .ok_or_else(|| {
            Failure::usage("each word after the key must be FIELD=VALUE, and one has no `=`")
                .hint("put no spaces around `=`, and quote a value that has spaces in it")
        })?;
    let Some(field) = &field_at(description, name) else {
        return Ok((name, text.into()));
    };
    let is_text = field.field_type().is_text();
    let typed = if is_text { None } else { json_or_mix(text) };
    let (value, argument) = typed.unwrap_or_else(|| (text.into(), Argument::Text(text)));
    misreads.extend(argument_misreads(field, argument));
    Ok((name, value))
}

/// A shell takes the quotes out of `aliases=["a@example.org"]`, and what is left is no list.
fn quoting_advice(field: &Field, value: &Value) -> Option<String> {
    let example = match (field.field_type().without_option(), value) {
        (FieldType::List(_), Value::String(_)) => r#"["a", "b"]"#,
        (FieldType::Map(_) | FieldType::Struct(_), Value::String(_)) => r#"{"a": "b"}"#,
        _ => return None,
    };
    Some(format!(
        "write JSON inside single quotes, as in {}='{example}'",
        field.name()
    ))
}

fn json_or_mix(text: &str) -> Option<(Value, Argument<'_>)> {
    if let Ok(value) = json::read(text.as_bytes()) {
        return Some((value, Argument::Json(text)));
    }
    // A lone scalar is no Mix document.
    let [value] = mixdata::from_str(&format!("[{text}\n]")).ok()?;
    Some((value, Argument::Mix(text)))
}

fn read_body(path: &Path) -> Result<Map, Failure> {
    let Input { name, bytes } = Input::read(path)?;
    match json::read(&bytes) {
        Ok(Value::Map(body)) => Ok(body),
        Ok(_) => Err(Failure::new(format_args!(
            "{name} must hold a JSON object of fields"
        ))),
        Err(diagnostic) => Err(Failure::new(format_args!(
            "{name} is not valid JSON: {diagnostic}"
        ))),
    }
}
