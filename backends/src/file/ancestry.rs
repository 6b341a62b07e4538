//! Traces a save to the text that it was made from.

use mixprops_schema::StaleSaves;
use mixprops_text::{Revision, revision_of};

use crate::error::Result;
use crate::journal::Outline;
use crate::model::{Ancestry, AuditKey, Base, Descent, Issuer, Ledger, Mark};
use crate::sidecar::{RecordFile, Vault};

/// The revision that the bytes of a save name. A fault in them is for the parser to report.
pub(super) fn line_of(bytes: &[u8]) -> Option<Revision> {
    // The search for the first fault is many times slower than the check that there is none.
    let valid = str::from_utf8(bytes)
        .ok()
        .or_else(|| Some(bytes.utf8_chunks().next()?.valid()))?;
    revision_of(valid).ok().flatten()
}

/// The ancestry of a save with the line `written`, if that is plain without the journal. `accepted`
/// is the line of the accepted text, if there is such a text.
pub(super) fn at_a_glance(
    file: &RecordFile,
    written: Option<Revision>,
    accepted: Option<Option<Revision>>,
) -> Option<Ancestry> {
    let merges = file.declaration().stale_saves == StaleSaves::Merge;
    let (line, descent) = match accepted {
        None if written.is_some() => (None, Descent::Orphan),
        None => (None, Descent::Current),
        Some(line) if merges && line == written => (line, Descent::Current),
        Some(_) => return None,
    };
    Some(Ancestry {
        line,
        descent,
        base: Base::default(),
    })
}

/// A journal, and the records that it comes to.
pub(super) struct Tracer<'a> {
    pub(super) file: &'a RecordFile,
    pub(super) outline: &'a Outline<'a>,
    pub(super) key: &'a AuditKey,
    pub(super) ledger: &'a Ledger,
}

impl Tracer<'_> {
    /// The ancestry of a save with the line `written`.
    pub(super) fn trace(&self, written: Option<Revision>) -> Result<Ancestry> {
        let (outline, accepted) = (self.outline, self.outline.lineage.line);
        if let Some(plain) = at_a_glance(self.file, written, outline.file.map(|_| accepted)) {
            return Ok(plain);
        }
        let merges = self.file.declaration().stale_saves == StaleSaves::Merge;
        let horizon = outline.checkpoint.horizon;
        let issued = written
            .filter(|_| merges)
            .and_then(|it| Some((it, self.key.issuer_of(it)?)));
        if let Some((revision @ Revision { nseq, .. }, issuer)) = issued {
            let line = Some(revision);
            let is_in_reach =
                issuer == Issuer::Command && (horizon..=outline.nseq()).contains(&nseq);
            let mark = outline
                .mark(line)?
                .or(is_in_reach.then(|| Mark::exact(line, nseq)));
            match mark {
                Some(mark) => return self.on(mark, Descent::Earlier),
                None if nseq < horizon => {
                    return self.on(Mark::exact(line, horizon), Descent::Forgotten);
                }
                // It is from a future that a restored sidecar never had.
                None => {}
            }
        }
        match outline.mark(None)? {
            _ if merges && accepted.is_none() => Ok(Ancestry::default()),
            Some(mark) if merges => self.on(mark, Descent::Unlined),
            mark => self.on(
                mark.unwrap_or(Mark::exact(None, horizon)),
                Descent::Replacement,
            ),
        }
    }

    /// The ancestry of what was written to the displaced file `name`, with the line `written`.
    /// `None` if it is no edit of the text that was there, or that text is forgotten.
    pub(super) fn trace_late(
        &self,
        name: &str,
        written: Option<Revision>,
    ) -> Result<Option<Ancestry>> {
        let left = self
            .outline
            .swaps
            .get(name)
            .and_then(|swap| swap.left.as_deref());
        let is_base = |mark: &&Mark| {
            mark.nseq >= self.outline.checkpoint.horizon
                && (written.is_none() || written == mark.line)
        };
        let mark = left.filter(is_base).cloned();
        mark.map(|mark| self.on(mark, Descent::Late(name.to_owned())))
            .transpose()
    }

    fn on(&self, mark: Mark, descent: Descent) -> Result<Ancestry> {
        let (line, mut base) = (mark.line, self.outline.base(mark, self.ledger)?);
        if matches!(descent, Descent::Forgotten | Descent::Replacement) {
            base.records.clear();
        }
        let present = |key: &String| Some((key.clone(), self.ledger.get(key)?.content.clone()));
        base.present = base.records.keys().filter_map(present).collect();
        Vault::unmask(
            self.file.sidecar(),
            self.file.declaration(),
            self.key,
            &mut base.present,
        )?;
        Ok(Ancestry {
            line,
            descent,
            base,
        })
    }
}
