//! A hand edit that is checked before it goes in, and undoes nothing that was written meanwhile.

use std::fmt;
use std::path::{Path, PathBuf};

use mixdata::Value;
use mixprops_backends::{
    Accepted, Author, CommitLock, CopyKind, MAX_FILE_BYTES, RecordFile, StoreError, trace,
};
use mixprops_reconcile::{Clash, Divergence, Problem, Reading, merge};
use mixprops_schema::{Schema, Violation, agree, enclosing_secret, inner_secrets, steps_into};
use mixprops_text::{Diagnostic, Format, Layout, RecordText, carry_comments, revision_of};

use crate::author::{authorship, sign};
use crate::check::emptiness;
use crate::error::{ErrorKind, Result};
use crate::namespace::StoredNamespace;
use crate::owner::as_owner_of;
use crate::rebuild::{cannot_edit, starting_text};
use crate::repair::Effect;
use crate::view::View;

/// How often to merge again because someone saved just as the draft went in.
const MAX_ATTEMPTS: usize = 5;

/// A private copy of a namespace's file. It holds secrets.
pub struct Draft {
    /// The name of the file, such as `accounts.mix`.
    pub file_name: String,
    /// Its format.
    pub format: Format,
    /// What the operator has made of it.
    pub text: Vec<u8>,
    /// What it started from.
    pub base: Vec<u8>,
}

/// What became of a draft.
#[derive(Debug)]
pub enum Submission {
    /// It went in, or had no change.
    Done(Effect),
    /// It has mistakes, or clashes with what was written meanwhile. A clash is reported once: if
    /// the draft is submitted again, it has its way.
    Returned(Vec<Diagnostic>),
}

impl Draft {
    /// A copy of the file to edit. If the file is missing or blank, it has the accepted records.
    pub fn of(namespace: &StoredNamespace) -> Result<Self> {
        let file = namespace.require_file()?;
        let text = namespace
            .locked(|lock| starting_text(&View::read_locked(namespace, lock, 0)?, file))?;
        Ok(Self::new(file, text.clone(), text))
    }

    /// A draft that was kept at `path`, as by [`shelve`](Self::shelve).
    pub fn resume(namespace: &StoredNamespace, path: &Path) -> Result<Self> {
        let file = namespace.require_file()?;
        let read = |path: &Path| {
            let read = file.sidecar().disk().read(path, MAX_FILE_BYTES);
            read.map_err(|error| {
                ErrorKind::Invalid.because(format_args!("cannot read {}: {error}", path.display()))
            })
        };
        // Whoever owns the folder could have put a link there.
        as_owner_of(path.parent().unwrap_or(path), || {
            let text = read(path)?;
            Ok(Self::new(file, read(&Self::base_of(path))?, text))
        })
    }

    pub(crate) fn new(file: &RecordFile, base: Vec<u8>, text: Vec<u8>) -> Self {
        let (namespace, format) = (file.sidecar().namespace(), file.format());
        Self {
            file_name: format!("{namespace}.{}", format.extension()),
            format,
            text,
            base,
        }
    }

    /// Where the base of the draft at `path` is kept.
    pub fn base_of(path: &Path) -> PathBuf {
        path.with_added_extension("base")
    }

    /// Keeps it in the sidecar, with its base beside it, and returns where.
    pub fn shelve(&self, namespace: &StoredNamespace) -> Result<PathBuf> {
        let file = namespace.require_file()?;
        namespace.locked(|lock| self.shelve_locked(lock, file))
    }

    pub(crate) fn shelve_locked(&self, lock: &CommitLock, file: &RecordFile) -> Result<PathBuf> {
        let sidecar = file.sidecar();
        let holds = |path: &Path, bytes| sidecar.disk().holds(path, bytes).unwrap_or(false);
        let is_same =
            |path: &PathBuf| holds(path, &self.text) && holds(&Self::base_of(path), &self.base);
        if let Some(kept) = sidecar.copies(CopyKind::Draft)?.into_iter().find(is_same) {
            return Ok(kept);
        }
        let path = sidecar.keep_next(lock, CopyKind::Draft, self.format, &self.text)?;
        let base = Self::base_of(&path);
        sidecar.keep(
            lock,
            &base.file_name().unwrap_or_default().to_string_lossy(),
            &self.base,
        )?;
        Ok(path)
    }

    /// Merges in what was written since it began, checks it, and saves it as the file.
    pub fn submit(&mut self, namespace: &StoredNamespace, author: &Author) -> Result<Submission> {
        let file = namespace.require_file()?;
        if self.text == self.base {
            return Ok(Submission::Done(Effect::none("No change")));
        }
        if self.text.trim_ascii().is_empty() {
            return Ok(Submission::Returned(vec![emptiness("draft")]));
        }
        namespace.locked(|lock| {
            let mut effect = Effect::default();
            for _ in 0..MAX_ATTEMPTS {
                let view = View::read_locked(namespace, lock, 0)?;
                let (text, divergence) = match self.prepare(&view, lock, file, &mut effect)? {
                    Ok(prepared) => prepared,
                    Err(obstacles) => return Ok(Submission::Returned(obstacles)),
                };
                let claims = authorship(&view, lock, &divergence, author)?;
                effect.changes = view.changes(divergence);
                // The daemon keeps only files that it accepted.
                if let Some(bytes) = view.bytes().filter(|_| !view.is_accepted()) {
                    file.sidecar()
                        .keep_next(lock, CopyKind::BeforeEdit, self.format, bytes)?;
                }
                match file.replace(lock, view.bytes(), text.as_str().as_bytes()) {
                    Err(StoreError::Changed) => continue,
                    displaced => (effect.written, effect.displaced) = (true, displaced?),
                }
                sign(&view, lock, &claims, &mut effect);
                effect
                    .notes
                    .push(format!("Saved {}", file.path().display()));
                return Ok(Submission::Done(effect));
            }
            Err(StoreError::Changed.into())
        })
    }

    /// Moves it onto the live text. Returns the text to save, or what the operator must look at first.
    fn prepare(
        &mut self,
        view: &View<'_>,
        lock: &CommitLock,
        file: &RecordFile,
        effect: &mut Effect,
    ) -> Result<Result<(RecordText, Divergence), Vec<Diagnostic>>> {
        let live = starting_text(view, file)?;
        if live != self.base {
            let obstacles = self.catch_up(&view.namespace.declaration.schema, file, live)?;
            if !obstacles.is_empty() {
                return Ok(Err(obstacles));
            }
            effect.notes = vec!["Merged with what was written while you edited".to_owned()];
        }
        // The line that it was opened with counts, even if the operator has deleted it.
        let line_of = |text| revision_of(str::from_utf8(text).unwrap_or_default()).ok();
        let traced = if line_of(&self.text) == Some(None) {
            &self.base
        } else {
            &self.text
        };
        let ancestry = trace(lock, file, &view.history.ledger, traced)?;
        let Reading {
            save,
            divergence,
            doubt,
        } = match view.read_save(&self.text, &ancestry) {
            Ok(reading) => reading,
            Err(Problem::Invalid(errors) | Problem::Unmergeable(errors)) => return Ok(Err(errors)),
            Err(Problem::Cut(line)) => {
                let cut = Diagnostic::new("the draft was cut off in the middle of this line");
                return Ok(Err(vec![Diagnostic {
                    line,
                    ..cut.with_hint("if you meant that, end the line")
                }]));
            }
            Err(_) => Reading::default(),
        };
        let Some(mut text) = save.map(Accepted::into_text) else {
            return Ok(Err(vec![emptiness("draft")]));
        };
        // With its old line it stays held, until someone says that it may undo writes.
        if doubt.is_none() {
            view.give_fresh_line(&mut text)?;
        }
        Ok(Ok((text, divergence)))
    }

    fn catch_up(
        &mut self,
        schema: &Schema,
        file: &RecordFile,
        live: Vec<u8>,
    ) -> Result<Vec<Diagnostic>> {
        let parse = |bytes: &[u8]| RecordText::parse(self.format, bytes.to_vec());
        let (text, ours) = match parse(&self.text) {
            Ok(parsed) => parsed,
            Err(errors) => return Ok(errors),
        };
        let (Ok((base_text, base)), Ok((live_text, theirs))) = (parse(&self.base), parse(&live))
        else {
            self.base = live;
            let path = file.path().display();
            let error = Diagnostic::new(format!(
                "someone else saved {path} meanwhile, and a syntax error prevents a merge"
            ));
            return Ok(vec![error.with_hint(
                "look at that file; saving the draft again replaces it",
            )]);
        };
        let merged = merge(schema, &base, &ours, &theirs);
        let mut text = text
            .with(merged.edits)
            .map_err(|error| cannot_edit(file, &error))?;
        carry_comments(&base_text, &live_text, &mut text);
        text.set_revision(revision_of(live_text.as_str()).unwrap_or_default());
        (self.text, self.base) = (text.as_str().into(), live);
        Ok(text.place_all(merged.clashes.iter().map(|clash| explain(schema, clash))))
    }
}

fn explain(schema: &Schema, clash: &Clash) -> Violation {
    // Only a field that the schema calls public is quoted: a misspelt one may be a secret.
    let inner = Layout::of(schema).within_record(&clash.path);
    let is_public = |value: &Value| {
        let is_plain =
            steps_into(value).all(|(_, part)| part.as_map().is_none()) && value.as_map().is_none();
        let has_secret_within = || {
            inner_secrets(schema)
                .iter()
                .any(|it| agree(it.segments(), inner.segments()))
        };
        is_plain
            && !inner.is_root()
            && !schema.is_undeclared()
            && enclosing_secret(schema, &inner).is_none()
            && !has_secret_within()
    };
    let action = |value: &Option<Value>| match value {
        None => "removed it".to_owned(),
        Some(value) if is_public(value) => format!("set it to {value}"),
        Some(_) => "changed it".to_owned(),
    };
    let (ours, theirs) = (action(&clash.ours), action(&clash.theirs));
    let violation = Violation::new(
        &clash.path,
        format!("you {ours}, but meanwhile someone else {theirs}"),
    )
    .with_hint("the draft has yours; change it, or save it again to keep yours");
    match Layout::of(schema).field_at(&clash.path) {
        Some(_) => schema.conceal_name(violation),
        None => violation,
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Draft({}, {} bytes)", self.file_name, self.text.len())
    }
}
