use lsp_types::TextEdit;
use mixprops_text::Format;

use crate::document::Document;

/// One edit, of no more than lies between the first change and the last.
pub(crate) fn edits(document: &Document) -> Option<Vec<TextEdit>> {
    let old = Some(document.buffer.text()).filter(|_| document.format == Format::Mix)?;
    let new = mixdata::format(old).ok()?;
    let shared = |pairs: &mut dyn Iterator<Item = (&str, &str)>| -> usize {
        pairs
            .take_while(|(old, new)| old == new)
            .map(|(line, _)| line.len())
            .sum()
    };
    let start = shared(&mut old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let end = shared(
        &mut old[start..]
            .split_inclusive('\n')
            .rev()
            .zip(new[start..].split_inclusive('\n').rev()),
    );
    let edit = || {
        document
            .buffer
            .edit(&(start..old.len() - end), &new[start..new.len() - end])
    };
    Some(Vec::from_iter((old != new).then(edit)))
}
