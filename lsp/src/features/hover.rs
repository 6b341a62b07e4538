use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};
use mixdata::{Segment, Value};
use mixprops_backends::{Event, Verb};
use mixprops_schema::Field;

use crate::document::Document;
use crate::outline::Role;

pub(crate) fn at(document: &mut Document, position: Position) -> Option<Hover> {
    let outline = document.outline()?;
    let mark = outline.mark_at(document.buffer.offset(position))?;
    let (Role::Key(place) | Role::Scalar(place)) = mark.role else {
        return None;
    };
    let (path, range) = (outline.path(place)?, document.buffer.range(&mark.span));
    let schema = document.guide.schema()?;
    let mut paragraphs = Vec::from_iter(document.guide.expectation(&path).field.map(describe));
    let record = match (schema.canonical_key(), path.segments()) {
        (Some(key), [_]) => Some(key),
        (None, [Segment::Key(key)]) => Some(key.as_str()),
        _ => None,
    };
    let change = record.and_then(|key| document.live.as_mut()?.last_change(key));
    paragraphs.extend(change.map(tell));
    // Not Markdown, in which a help or a cause could hold a link or an image.
    let text = MarkupContent {
        kind: MarkupKind::PlainText,
        value: paragraphs.join("\n\n"),
    };
    (!paragraphs.is_empty()).then_some(Hover {
        contents: HoverContents::Markup(text),
        range: Some(range),
    })
}

pub(super) fn describe(field: &Field) -> String {
    let marks = [
        (field.is_required(), "required"),
        (field.is_secret(), "secret"),
        (field.is_deprecated(), "deprecated"),
    ];
    let marks = marks
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, mark)| mark.to_owned());
    let rules = Vec::from_iter(marks.chain(field.validators()));
    let mut lines = vec![format!("{}: {}", field.name(), field.field_type())];
    lines.extend(field.help_text().lines().map(str::to_owned));
    lines.extend(
        field
            .default_value()
            .map(|default| format!("Default: {default}")),
    );
    lines.extend((!rules.is_empty()).then(|| format!("Rules: {}", rules.join(", "))));
    lines.join("\n")
}

fn tell(event: &Event) -> String {
    let who = if event.verb == Verb::Reconcile {
        "hand"
    } else {
        &event.actor
    };
    let mut text = format!(
        "This record was last changed by {who} at {}, to version {}",
        event.at, event.version
    );
    for (label, detail) in [
        ("Edited by", &event.edited_by),
        ("Login", &event.login),
        ("Cause", &event.cause),
    ] {
        text.extend(
            detail
                .iter()
                .map(|detail| format!("\n{label}: {}", Value::from(&**detail))),
        );
    }
    text
}
