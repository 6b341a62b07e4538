//! Many edits at once. Each kind is spliced in one pass, and the whole text is then read again.

use mixdata::{Map, Value};

use super::document::{Document, drop_nils, unproven};
use super::edit::{Editor, can_become};
use super::lines;
use super::read::Region;
use super::splices::Splices;
use crate::Diagnostic;
use crate::batch::Batch;

impl Document {
    /// The document after the changes of `batch`, then its additions, then its removals.
    pub(crate) fn after(&self, mut batch: Batch) -> Result<Self, Diagnostic> {
        batch
            .puts
            .iter_mut()
            .for_each(|(_, value)| drop_nils(value));
        let (mut document, mut entries) = read(self.as_str().to_owned())?;
        let mut intended = entries.clone();

        let (mut splices, mut additions) = (Splices::default(), Vec::new());
        for (key, new) in &batch.puts {
            let (Some(entry), Some(old)) = (self.entry(key), entries.get(key)) else {
                additions.push((key, new));
                continue;
            };
            let mut editor = Editor::new(self.ended_text(), &entry.lines);
            if can_become(entry.node(), new) {
                editor.update_entry(entry.node(), key, old, new);
            } else {
                editor.remove(entry.node());
                additions.push((key, new));
            }
            splices.extend(editor.splices);
        }
        if !splices.is_empty() {
            (document, entries) = read(self.spliced(splices))?;
        }
        if !additions.is_empty() {
            (document, entries) = read(document.with_additions(&additions))?;
        }
        let removals = document.removals(&batch.removals);
        if !removals.is_empty() {
            (document, entries) = read(document.spliced(removals))?;
        }

        batch.apply_to(&mut intended);
        if entries == intended {
            Ok(document)
        } else {
            Err(unproven())
        }
    }

    fn removals(&self, keys: &[String]) -> Splices {
        let mut splices = Splices::default();
        for entry in keys.iter().filter_map(|key| self.entry(key)) {
            let mut editor = Editor::new(self.ended_text(), &entry.lines);
            editor.remove(entry.node());
            splices.extend(editor.splices);
        }
        splices
    }

    fn spliced(&self, splices: Splices) -> String {
        let old = self.ended_text();
        let mut text = splices.apply(old, std::iter::once(0..old.len())).concat();
        if lines::opening_blanks(old).is_empty() {
            text.drain(lines::opening_blanks(&text));
        }
        self.shown(&text).to_owned()
    }

    fn with_additions(mut self, additions: &[(&str, &Value)]) -> String {
        let (mut pairs, mut sections) = (String::new(), String::new());
        let habits = self.habits();
        for (key, value) in additions {
            match habits.spell(key, value) {
                (text, Region::Top) => pairs.push_str(&text),
                (text, Region::Sections) => sections.push_str(&text),
            }
        }
        for (text, region) in [(pairs, Region::Top), (sections, Region::Sections)] {
            if !text.is_empty() {
                // The index is about to be made anew, so one key may stand for them all.
                self.append_unproven(additions[0].0, text, region);
            }
        }
        self.as_str().to_owned()
    }
}

fn read(text: String) -> Result<(Document, Map), Diagnostic> {
    Document::parse(text).map_err(|mut errors| Diagnostic::new(errors.swap_remove(0).message))
}
