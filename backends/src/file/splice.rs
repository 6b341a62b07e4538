//! Brings the text of a record file in line with one transition, touching nothing else.

use mixprops_schema::Declaration;
use mixprops_text::{Diagnostic, Layout, RecordText};

use crate::event::{Transition, Verb};

pub(super) fn splice(
    text: &mut RecordText,
    declaration: &Declaration,
    transition: &Transition,
) -> Result<(), Diagnostic> {
    let Transition { event, record } = transition;
    if event.verb == Verb::Complete {
        return Ok(());
    }
    let old_names = event.old.iter().flat_map(|old| {
        old.fields
            .keys()
            .chain(old.masks.keys().map(String::as_str))
    });
    let fields = record.as_ref().map(|new| &new.content.fields);
    Layout::of(&declaration.schema).write(text, &event.key, old_names, fields)
}
