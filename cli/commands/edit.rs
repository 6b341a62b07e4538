use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use mixprops_admin::{Draft, Effect, StoredNamespace, Submission, author};
use mixprops_backends::Author;

use crate::editor::Desk;
use crate::failure::{Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::input::Input;
use crate::render::diagnostics::{self, Role};
use crate::render::report;
use crate::render::{Output, escaped};

/// Edit a namespace's file safely, in $VISUAL or $EDITOR
#[derive(Args)]
#[command(after_help = "\
You edit a private copy. It is checked before it goes in, and merged with what the daemon wrote
meanwhile. A draft that does not go in is kept.

Example:
  mixprops edit maild.accounts --cause 'more room for Ann'")]
pub(crate) struct Edit {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// Go on with a draft that was kept
    #[arg(long, value_name = "DRAFT")]
    resume: Option<PathBuf>,

    /// Why, for the history
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
}

impl Edit {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let namespace = globals.open(&self.target)?;
        let author = author(self.cause.clone())?;
        let draft = match &self.resume {
            Some(kept) => Draft::resume(&namespace, kept),
            None => Draft::of(&namespace),
        };
        let mut draft = draft?;
        for left in Desk::clear_abandoned(&draft)
            .iter()
            .filter(|&it| Some(it) != self.resume.as_ref())
        {
            let (resume, folder) = (
                self.resume_command(left, globals),
                left.parent().unwrap_or(left),
            );
            output.warn(&format!(
                "an edit that was killed left a draft. Go on with {resume}, or remove {}",
                folder.display()
            ));
        }
        let desk = Desk::new(&draft)?;
        match work_on(&mut draft, &desk, &namespace, &author, output) {
            Ok(effect) => {
                desk.remove();
                if let Some(kept) = self.resume.as_deref().filter(|_| !output.is_json()) {
                    let kept = kept.to_string_lossy();
                    output.aside(format_args!(
                        "You may now remove {} and its .base",
                        escaped(&kept)
                    ));
                }
                report::conclude(output, &namespace, effect)
            }
            Err(failure) => Err(match keep(draft, desk, &namespace) {
                Some(kept) => failure
                    .details([format!(
                        "Your draft is kept. Go on with {}",
                        self.resume_command(&kept, globals)
                    )])
                    .field("draft", &*kept.to_string_lossy()),
                None => failure,
            }),
        }
    }

    fn resume_command(&self, kept: &Path, globals: &Globals) -> String {
        let kept = mixprops_reconcile::quoted(kept);
        let cause = self
            .cause
            .iter()
            .map(|it| format!(" --cause={}", mixprops_reconcile::quoted(it.as_ref())));
        let cause = String::from_iter(cause);
        globals.suggest(&format!("edit {} --resume {kept}{cause}", self.target))
    }
}

fn work_on(
    draft: &mut Draft,
    desk: &Desk,
    namespace: &StoredNamespace,
    author: &Author,
    output: &mut Output,
) -> Result<Effect, Failure> {
    let mut mistakes =
        mixprops_admin::check(&namespace.declaration.schema, draft.format, &draft.text);
    loop {
        let first = mistakes.iter().find(|mistake| mistake.is_error());
        match desk.edit(first.map(|mistake| mistake.line))? {
            Some(saved) => draft.text = saved,
            None if draft.text == draft.base => {}
            None => {
                let name = &draft.file_name;
                let message = format!("you quit without saving, so {name} was not changed");
                let hint = "to use the draft as it is, save it; in vim that takes :wq, not :x";
                return Err(Failure::new(message).hint(hint));
            }
        }
        mistakes = match draft.submit(namespace, author)? {
            Submission::Done(effect) => return Ok(effect),
            Submission::Returned(mistakes) => mistakes,
        };
        desk.lay_out(draft)?;
        let input = Input {
            name: draft.file_name.clone(),
            bytes: draft.text.clone(),
        };
        diagnostics::show(output, Role::Obstacle, &input, &mistakes)?;
        if !wants_to_go_on(desk, output) {
            return Err(Failure::new(format_args!("{} was not changed", input.name)));
        }
    }
}

fn wants_to_go_on(desk: &Desk, output: &mut Output) -> bool {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) || output.is_json() {
        return false;
    }
    // Ctrl-C here ends the process, so say first where the draft is.
    let draft = desk.file.to_string_lossy();
    output.aside(format_args!(
        "Nothing is saved yet. Your draft is in {}",
        escaped(&draft)
    ));
    eprint!("Edit it again? [Y/n] ");
    let answer = io::stdin().lines().next().and_then(Result::ok);
    answer.is_some_and(|answer| !answer.trim().to_lowercase().starts_with(['n', 'q']))
}

/// Where the draft is from now on, unless there is nothing in it to keep.
fn keep(mut draft: Draft, desk: Desk, namespace: &StoredNamespace) -> Option<PathBuf> {
    if !desk.file.exists() {
        desk.remove();
        return None;
    }
    // An editor that failed may have saved first. The base is the one laid out with that text.
    let (Ok(text), Ok(base)) = (
        Input::read(&desk.file),
        Input::read(&Draft::base_of(&desk.file)),
    ) else {
        return Some(desk.file);
    };
    (draft.text, draft.base) = (text.bytes, base.bytes);
    let shelved = (draft.text != draft.base).then(|| draft.shelve(namespace));
    match shelved.transpose() {
        Ok(kept) => {
            desk.remove();
            kept
        }
        Err(_) => Some(desk.file),
    }
}
