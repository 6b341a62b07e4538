use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use mixprops_admin::{Draft, Effect, StoredNamespace, Submission, author};
use mixprops_backends::Author;
use mixprops_text::Diagnostic;

use crate::editor::Desk;
use crate::failure::{Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::input::Input;
use crate::render::diagnostics::{self, Role};
use crate::render::report;
use crate::render::{Output, escaped};
use crate::wait::Wait;

/// Edit a namespace's file safely, in $VISUAL or $EDITOR
#[derive(Args)]
#[command(after_help = "\
You edit a private copy. It is checked before it goes in, and merged with what the daemon wrote
meanwhile. A draft that does not go in is kept. If the daemon refuses the saved file, you are offered
the editor again.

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

    #[command(flatten)]
    wait: Wait,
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
                "an earlier edit left a draft. Go on with {resume}, or remove {}",
                folder.display()
            ));
        }
        let schema = &namespace.declaration.schema;
        let mut mistakes = mixprops_admin::check(schema, draft.format, &draft.text);
        let mut resumed = self.resume.as_deref().filter(|_| !output.is_json());
        loop {
            let desk = Desk::new(&draft, &namespace)?;
            let outcome = work_on(&mut draft, mistakes, &desk, &namespace, &author, output);
            if desk.may_be_open.get() {
                let resume = self.resume_command(&desk.file, globals);
                output.warn(&format!(
                    "the editor returned at once. If it has a window of its own, tell it to wait, as in \
                     VISUAL='code --wait'. Your draft is kept: save it there, and go on with {resume}"
                ));
            }
            let effect = match outcome {
                Ok(effect) => effect,
                Err(failure) => {
                    let kept = keep(draft, desk, &namespace);
                    return Err(self.with_draft(failure, kept, globals));
                }
            };
            desk.remove();
            if let Some(kept) = resumed.take().map(Path::to_string_lossy) {
                let kept = escaped(&kept);
                output.aside(format_args!("You may now remove {kept} and its .base"));
            }
            let mut repair = effect.conclude(&namespace)?;
            if let Some(patience) = self.wait.patience() {
                repair.wait(&namespace, patience)?;
            }
            let exit = report::repair(output, &repair)?;
            output.flush()?;
            // Only the daemon can run its own checks, and only on the file itself.
            mistakes = repair.objections().to_vec();
            if mistakes.is_empty() || !can_ask(output) || !wants_editor_again() {
                return Ok(exit);
            }
            draft = Draft::of(&namespace)?;
        }
    }

    fn with_draft(&self, failure: Failure, kept: Option<PathBuf>, globals: &Globals) -> Failure {
        let Some(kept) = kept else { return failure };
        let resume = self.resume_command(&kept, globals);
        failure
            .details([format!("Your draft is kept. Go on with {resume}")])
            .field("draft", &*kept.to_string_lossy())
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
    mut mistakes: Vec<Diagnostic>,
    desk: &Desk,
    namespace: &StoredNamespace,
    author: &Author,
    output: &mut Output,
) -> Result<Effect, Failure> {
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
    if !can_ask(output) {
        return false;
    }
    // Ctrl-C here ends the process, so say first where the draft is.
    let draft = desk.file.to_string_lossy();
    output.aside(format_args!(
        "Nothing is saved yet. Your draft is in {}",
        escaped(&draft)
    ));
    wants_editor_again()
}

fn can_ask(output: &Output) -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal() && !output.is_json()
}

fn wants_editor_again() -> bool {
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
