//! Completion in a shell. Its script runs this program again, with the words typed so far.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use clap::{Arg, Command};
use clap_complete::env::Shells;
use clap_complete::{
    ArgValueCandidates, ArgValueCompleter, CompleteEnv, CompletionCandidate, Shell,
};
use mixprops::{Field, FieldType};
use mixprops_admin::StoredNamespace;
use mixprops_backends::Host;
use mixprops_schema::{Schema, parse_path};

use crate::failure::Failure;
use crate::globals::{Globals, STATE_DIR};

/// Names the shell that asks.
const VARIABLE: &str = "MIXPROPS_COMPLETE";

pub(crate) fn script(shell: Shell) -> Result<Vec<u8>, Failure> {
    let (shells, mut script) = (Shells::builtins(), Vec::new());
    let completer = shells.completer(&shell.to_string());
    let completer = completer.ok_or_else(|| Failure::usage("this shell has no completion"))?;
    let written =
        completer.write_registration(VARIABLE, "mixprops", "mixprops", "mixprops", &mut script);
    written.map(|()| script).map_err(Failure::new)
}

/// Answers and exits, if a shell is asking. It must be called before there is a second thread.
pub(crate) fn answer_shell(command: fn() -> Command) {
    let command = || command().mut_args(teach).mut_subcommands(teach_command);
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

fn teach_command(command: Command) -> Command {
    let assigns = command
        .get_arguments()
        .any(|it| it.get_id() == "assignments");
    command.mut_args(|argument| match argument.get_id().as_str() {
        // A singleton has no key, so its first field stands here.
        "key" if assigns => argument.add(completer(|schema, typed| match schema.primary_key() {
            None => assignments(schema, typed),
            Some(_) => Vec::new(),
        })),
        _ => teach(argument),
    })
}

fn teach(argument: Arg) -> Arg {
    let value_name = argument.get_value_names().and_then(|names| names.first());
    match value_name.map_or("", |name| name.as_str()) {
        "NS" => argument.add(ArgValueCandidates::new(|| {
            let candidate = |it: StoredNamespace| CompletionCandidate::new(it.name());
            namespaces().into_iter().map(candidate).collect()
        })),
        "FIELD=VALUE" => argument.add(completer(assignments)),
        "FIELD" | "A,B" => argument.add(completer(|schema, typed| fields(schema, typed, |_| ""))),
        _ => argument,
    }
}

/// Offers what `words` gives for the namespace on the command line.
fn completer(words: fn(&Schema, &str) -> Vec<String>) -> ArgValueCompleter {
    ArgValueCompleter::new(move |typed: &OsStr| {
        let is_named = |it: &StoredNamespace| env::args_os().any(|word| word == it.name());
        let (namespace, typed) = (
            namespaces().into_iter().find(is_named),
            typed.to_string_lossy(),
        );
        let offered = namespace.map(|it| words(&it.declaration.schema.for_showing(), &typed));
        // A shell puts the word in as it is.
        let is_plain = |c: char| c.is_alphanumeric() || "_-.=".contains(c);
        let fits = |word: &String| word.starts_with(&*typed) && word.chars().all(is_plain);
        offered
            .into_iter()
            .flatten()
            .filter(fits)
            .map(CompletionCandidate::new)
            .collect()
    })
}

fn assignments(schema: &Schema, typed: &str) -> Vec<String> {
    let Some((field, _)) = typed.split_once('=') else {
        let is_struct =
            |field: &Field| matches!(field.field_type().without_option(), FieldType::Struct(_));
        return fields(
            schema,
            typed,
            |field| if is_struct(field) { "." } else { "=" },
        );
    };
    let values = parse_path(field).map(|path| schema.expectation(&path).values);
    let assignment = |value| format!("{field}={}", mixprops_schema::key_text(&value));
    values.into_iter().flatten().map(assignment).collect()
}

/// The fields at the depth that `typed` has reached.
fn fields(schema: &Schema, typed: &str, ending: impl Fn(&Field) -> &'static str) -> Vec<String> {
    let outer = typed.rfind('.').map_or("", |dot| &typed[..=dot]);
    let path = parse_path(outer.trim_end_matches('.')).unwrap_or_default();
    let members = schema.expectation(&path).members.iter();
    let word = |field: &Field| format!("{outer}{}{}", field.name(), ending(field));
    members
        .filter(|field| !field.is_deprecated())
        .map(word)
        .collect()
}

fn namespaces() -> Vec<StoredNamespace> {
    let words = Vec::from_iter(env::args_os().map(|word| word.to_string_lossy().into_owned()));
    let flag = words
        .iter()
        .rposition(|word| word.starts_with("--state-dir"));
    // Bash makes a word of the `=`.
    let typed = flag.and_then(|at| match words[at].split_once('=') {
        Some((_, folder)) => Some(folder),
        None => words[at + 1..]
            .iter()
            .map(String::as_str)
            .find(|word| *word != "="),
    });
    let state_dir = typed
        .map(PathBuf::from)
        .or(env::var_os(STATE_DIR).map(PathBuf::from));
    let state_dirs = Globals {
        state_dir,
        ..Globals::default()
    }
    .state_dirs();
    let found = state_dirs
        .iter()
        .flat_map(|folder| StoredNamespace::all(&Host::real(), folder));
    found.flatten().collect()
}
