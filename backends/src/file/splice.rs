//! Brings the text of a record file in line with one transition, touching nothing else.

use mixdata::{Map, Value};
use mixprops_schema::{Declaration, same_value};

use crate::event::{Transition, Verb};
use crate::format::{EditError, RecordText};

pub(super) fn splice(
    text: &mut RecordText,
    declaration: &Declaration,
    transition: &Transition,
) -> Result<(), EditError> {
    let key = transition.event.key.as_str();
    let fields = transition.record.as_ref().map(|new| &new.content.fields);
    match (declaration.schema.primary_key(), fields) {
        _ if transition.event.verb == Verb::Complete => Ok(()),
        (Some(_), None) => text.remove(key),
        (Some(primary_key), Some(fields)) => {
            let mut written = match text.get(key) {
                Some(Value::Map(written)) => written,
                _ => Map::new(),
            };
            // The operator may have spelt out the key, or an unset field as `nil`.
            written.retain(|name, old| {
                name == primary_key || old.is_nil() || fields.contains_key(name)
            });
            for (name, value) in fields {
                if !written.get(name).is_some_and(|old| same_value(old, value)) {
                    written.insert(name, value.clone());
                }
            }
            text.put(key, &written.into())
        }
        (None, fields) => splice_singleton(text, transition, fields.unwrap_or(&Map::new())),
    }
}

fn splice_singleton(
    text: &mut RecordText,
    transition: &Transition,
    fields: &Map,
) -> Result<(), EditError> {
    // Additions come first: a text that lost its last field would gain a comment to say so.
    for (name, value) in fields {
        if !text.get(name).is_some_and(|old| same_value(&old, value)) {
            text.put(name, value)?;
        }
    }
    let Some(old) = &transition.event.old else {
        return Ok(());
    };
    let old_names = old
        .fields
        .keys()
        .chain(old.masks.keys().map(String::as_str));
    old_names
        .filter(|name| !fields.contains_key(name))
        .try_for_each(|name| text.remove(name))
}
