//! A hand edit that is checked before it goes in, and undoes nothing that was written meanwhile.

use std::fmt;
use std::path::{Path, PathBuf};

use mixdata::{Segment, Value};
use mixprops_backends::{Disk, MAX_FILE_BYTES, OsDisk, RecordFile};
use mixprops_reconcile::{Clash, Trouble, merge};
use mixprops_text::{Diagnostic, RecordText};

use super::check::emptiness;
use super::inspection::Known;
use super::install::splice;
use super::owner::as_owner_of;
use super::repair::Deed;
use super::{Repair, StoredNamespace, explain};
use crate::{Error, Result};

/// A private copy of a namespace's file. It holds secrets.
pub struct Draft {
    /// The name of the file, such as `accounts.mix`.
    pub file_name: String,
    /// What the operator has made of it.
    pub text: Vec<u8>,
    /// What it started from.
    pub base: Vec<u8>,
}

impl Draft {
    /// Where the base of the draft at `path` is kept.
    pub fn base_of(path: &Path) -> PathBuf {
        path.with_added_extension("base")
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Draft({}, {} bytes)", self.file_name, self.text.len())
    }
}

/// What became of a draft.
#[derive(Debug)]
pub enum Submission {
    /// It went in, or had no change.
    Done(Box<Repair>),
    /// It has mistakes, or clashes with what was written meanwhile. A clash is reported once: if
    /// the draft is submitted again, it has its way.
    Returned(Vec<Diagnostic>),
}

impl StoredNamespace {
    /// A copy of the file to edit. If the file is missing or blank, it has the accepted records.
    pub fn draft(&self) -> Result<Draft> {
        let file = self.require_file()?;
        let text = self.locked(|| {
            let present = self.present(&file)?;
            let (known, sighting) = self.survey(&file, 0)?;
            self.starting_point(&file, &known, present.filter(|_| sighting.found.has_text()))
        })?;
        Ok(self.draft_of(&file, text.clone(), text))
    }

    /// A draft that was kept at `path`, as by [`shelve`](Self::shelve).
    pub fn resume(&self, path: &Path) -> Result<Draft> {
        let file = self.require_file()?;
        let read = |path: &Path| {
            (OsDisk.read(path, MAX_FILE_BYTES))
                .map_err(|error| Error::invalid(format!("cannot read {}: {error}", path.display())))
        };
        // Whoever owns the folder could have put a link there.
        as_owner_of(path.parent().unwrap_or(path), || {
            let text = read(path)?;
            Ok(self.draft_of(&file, read(&Draft::base_of(path))?, text))
        })
    }

    pub(super) fn draft_of(&self, file: &RecordFile, base: Vec<u8>, text: Vec<u8>) -> Draft {
        let file_name = format!("{}.{}", self.declaration.name, file.format().extension());
        Draft {
            file_name,
            text,
            base,
        }
    }

    /// Merges into `draft` what was written since it began, checks it, and saves it as the file.
    pub fn submit(&self, draft: &mut Draft) -> Result<Submission> {
        let file = self.require_file()?;
        let submitted = if draft.text == draft.base {
            Ok(Deed::nothing("No change"))
        } else {
            self.locked(|| self.submit_locked(&file, draft))?
        };
        match submitted {
            Ok(deed) => Ok(Submission::Done(Box::new(self.conclude(deed)?))),
            Err(findings) => Ok(Submission::Returned(findings)),
        }
    }

    /// Keeps a draft in the sidecar, and returns where. Its base is beside it, with `.base` added.
    pub fn shelve(&self, draft: &Draft) -> Result<PathBuf> {
        let file = self.require_file()?;
        self.locked(|| self.shelve_locked(&file, draft))
    }

    pub(super) fn shelve_locked(&self, file: &RecordFile, draft: &Draft) -> Result<PathBuf> {
        let is_same = |path: &PathBuf| {
            let holds = |path: &Path, bytes| OsDisk.holds(path, bytes).unwrap_or(false);
            holds(path, &draft.text) && holds(&Draft::base_of(path), &draft.base)
        };
        let folder = self.sidecar.copies_folder();
        let names = OsDisk.list(&folder).unwrap_or_default();
        if let Some(kept) = names.iter().map(|name| folder.join(name)).find(is_same) {
            return Ok(kept);
        }
        let path = self.keep(file, "draft", &draft.text)?;
        let base = Draft::base_of(&path);
        let name = base.file_name().unwrap_or_default().to_string_lossy();
        let kept = self.sidecar.keep(&name, &draft.base);
        kept.map_err(explain).map(|_| path)
    }

    /// What a draft is an edit of: the file's `text`, unless it is lost.
    pub(super) fn starting_point(
        &self,
        file: &RecordFile,
        known: &Known,
        text: Option<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        text.map_or_else(
            || Ok(self.last_accepted_text(file, known)?.into_bytes()),
            Ok,
        )
    }

    fn submit_locked(
        &self,
        file: &RecordFile,
        draft: &mut Draft,
    ) -> Result<Result<Deed, Vec<Diagnostic>>> {
        let present = self.present(file)?;
        let (known, sighting) = self.survey(file, 0)?;
        let live = self.starting_point(
            file,
            &known,
            present.clone().filter(|_| sighting.found.has_text()),
        )?;
        let mut notes = Vec::new();
        if draft.text.trim_ascii().is_empty() {
            return Ok(Err(vec![emptiness("draft")]));
        }
        if live != draft.base {
            let obstacles = self.catch_up(file, draft, live)?;
            if !obstacles.is_empty() {
                return Ok(Err(obstacles));
            }
            notes.push("Merged with what was written while you edited".to_owned());
        }
        let edited = file.sight_bytes(draft.text.clone(), &known.audit_key);
        let divergence = match self.compare(&known, edited.found) {
            Ok(divergence) => divergence,
            Err(Trouble::Invalid(findings)) => return Ok(Err(findings)),
            Err(_) => return Ok(Err(vec![emptiness("draft")])),
        };
        // The daemon keeps only files that it accepted.
        if let Some(bytes) = present.as_ref().filter(|_| !known.matches(&sighting)) {
            (self.sidecar.keep_before_edit(file.format(), bytes)).map_err(explain)?;
        }
        self.install(file, present.as_deref(), &draft.text)?;
        notes.push(format!("Saved {}", file.path().display()));
        Ok(Ok(Deed {
            written: true,
            changes: self.changes(&known, divergence),
            notes,
            ..Deed::default()
        }))
    }

    /// Moves `draft` onto the `live` text, and returns what the operator must look at first.
    fn catch_up(
        &self,
        file: &RecordFile,
        draft: &mut Draft,
        live: Vec<u8>,
    ) -> Result<Vec<Diagnostic>> {
        let parse = |bytes: &[u8]| RecordText::parse(file.format(), bytes.to_vec());
        let (mut text, ours) = match parse(&draft.text) {
            Ok(parsed) => parsed,
            Err(findings) => return Ok(findings),
        };
        let (Ok((_, base)), Ok((_, theirs))) = (parse(&draft.base), parse(&live)) else {
            draft.base = live;
            let message = format!(
                "someone else saved {} meanwhile, and a syntax error prevents a merge",
                file.path().display()
            );
            let hint = "look at that file; saving the draft again replaces it".to_owned();
            return Ok(vec![Diagnostic::new(message).with_hint(hint)]);
        };
        let merged = merge(self.entries(), &base, &ours, &theirs);
        splice(&mut text, merged.edits, file.path())?;
        (draft.text, draft.base) = (text.as_str().into(), live);
        let clashes = merged.clashes.iter();
        Ok(clashes
            .map(|clash| self.explain_clash(&text, clash))
            .collect())
    }

    fn explain_clash(&self, text: &RecordText, clash: &Clash) -> Diagnostic {
        let (schema, path) = (&self.declaration.schema, &clash.path);
        let depth = usize::from(schema.primary_key().is_some());
        // Only a field that the schema calls public is quoted: a misspelt one may be a secret.
        let is_public = matches!(path.segments().get(depth), Some(Segment::Key(name))
            if schema.is_public(name));
        let deed = |value: &Option<Value>| match value {
            None => "removed it".to_owned(),
            Some(value) if is_public => format!("set it to {value}"),
            Some(_) => "changed it".to_owned(),
        };
        let (ours, theirs) = (deed(&clash.draft), deed(&clash.live));
        let message = format!("you {ours}, but meanwhile someone else {theirs}");
        let hint = "the draft has yours; change it, or save it again to keep yours";
        text.place(crate::Violation::new(path, message).with_hint(hint))
    }
}
