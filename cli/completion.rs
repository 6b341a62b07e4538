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
use mixprops_schema::{Schema, key_text, parse_path};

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
        "FIELD" => argument.add(completer(|schema, _| paths(schema.fields()))),
        "A,B" => argument.add(completer(|schema, _| {
            schema.fields().iter().map(|it| it.name().into()).collect()
        })),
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
    let values = |field: &str| {
        let values = parse_path(field).map(|path| schema.expectation(&path).values);
        Vec::from_iter(values.iter().flatten().map(key_text))
    };
    // Bash ends a word at the `=`, and leaves that out if it comes last.
    let split_off = match &words()[..] {
        [.., field, equals, _] if equals == "=" => return values(field),
        [.., field, last] if last.is_empty() => values(field),
        _ => Vec::new(),
    };
    match typed.split_once('=') {
        Some((field, _)) => values(field)
            .iter()
            .map(|value| format!("{field}={value}"))
            .collect(),
        None if split_off.is_empty() => paths(schema.fields())
            .into_iter()
            .map(|path| path + "=")
            .collect(),
        None => split_off,
    }
}

/// Each field that can be set, with the members of a struct in its stead.
fn paths(fields: &[Field]) -> Vec<String> {
    let of = |field: &Field| match field.field_type().without_option() {
        FieldType::Struct(members) => paths(members)
            .iter()
            .map(|it| format!("{}.{it}", field.name()))
            .collect(),
        _ => vec![field.name().to_owned()],
    };
    fields
        .iter()
        .filter(|field| !field.is_deprecated())
        .flat_map(of)
        .collect()
}

fn words() -> Vec<String> {
    env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

fn namespaces() -> Vec<StoredNamespace> {
    let words = words();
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
    let expand = |folder: &str| match folder.strip_prefix("~/").zip(env::home_dir()) {
        Some((inner, home)) => home.join(inner),
        None => folder.into(),
    };
    let state_dir = typed
        .map(expand)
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
