//! What the commands on a state folder report.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use mixprops_admin::{
    Diff, Effect, Migrated, Purged, Repair, StoredNamespace, Verification, counted,
};
use serde::Serialize;

use super::output::{GOOD, Output, escaped, paint};
use crate::failure::{Exit, Failure, Outcome};

/// Prints `data` as JSON, or `text` with its added, removed and changed lines in colour.
pub(super) fn print(
    output: &mut Output,
    data: &impl Serialize,
    text: impl Display,
) -> Result<(), Failure> {
    if output.is_json() {
        return output.json(data);
    }
    text.to_string().lines().try_for_each(|line| {
        let style = match line.trim_start().get(..2) {
            Some("+ ") => GOOD,
            Some("- ") => AnsiColor::Red.on_default(),
            Some("~ ") => AnsiColor::Yellow.on_default(),
            _ => Style::new(),
        };
        output.line(paint(style, escaped(line)))
    })
}

/// Waits for the daemon's answer to what a command did, and prints both.
pub(crate) fn conclude(
    output: &mut Output,
    namespace: &StoredNamespace,
    effect: Effect,
) -> Outcome {
    repair(output, &effect.conclude(namespace)?)
}

pub(crate) fn repair(output: &mut Output, repair: &Repair) -> Outcome {
    print(output, repair, repair)?;
    Ok(Exit::fine_if(repair.is_complete()))
}

pub(crate) fn diff(output: &mut Output, diff: &Diff) -> Result<(), Failure> {
    let text = fmt::from_fn(|f| {
        let Diff {
            service,
            namespace,
            state,
            changes,
            token,
            message,
        } = diff;
        changes
            .iter()
            .try_for_each(|change| writeln!(f, "{change}"))?;
        let Some(message) = message else {
            return write!(f, "{service}.{namespace} has no pending hand edits");
        };
        f.write_str(if changes.is_empty() { "" } else { "\n" })?;
        token
            .iter()
            .try_for_each(|token| writeln!(f, "token: {token}"))?;
        write!(f, "{service}.{namespace} is {state}: {message}")
    });
    print(output, diff, text)
}

pub(crate) fn purged(output: &mut Output, purged: &Purged) -> Result<(), Failure> {
    let text = fmt::from_fn(|f| {
        purged
            .removed
            .iter()
            .try_for_each(|path| writeln!(f, "- {}", path.display()))?;
        let (service, namespace) = (&purged.service, &purged.namespace);
        match purged.written {
            true => write!(f, "{service}.{namespace} keeps no former secret"),
            false => write!(f, "Nothing was removed, as this is a dry run"),
        }
    });
    print(output, purged, text)
}

pub(crate) fn migrated(output: &mut Output, migrated: &Migrated) -> Result<(), Failure> {
    let text = fmt::from_fn(|f| {
        let Migrated {
            service,
            namespace,
            from,
            to,
            nseq,
            ..
        } = migrated;
        if migrated.changed {
            let (records, events) = (
                counted(migrated.records, "record"),
                counted(migrated.events, "event"),
            );
            writeln!(
                f,
                "Moved {service}.{namespace} from {from} to {to}: {records}, and {events} up to nseq {nseq}"
            )?;
        } else {
            writeln!(f, "{service}.{namespace} is in {to} storage already")?;
        }
        if let Some(kept) = &migrated.kept {
            writeln!(f, "The old file is kept as {}", kept.display())?;
        }
        migrated
            .warnings
            .iter()
            .try_for_each(|it| writeln!(f, "Warning: {it}"))?;
        write!(f, "Its daemon must declare `storage: \"{to}\"` for it")
    });
    print(output, migrated, text)
}

pub(crate) fn verification(output: &mut Output, result: &Verification) -> Result<(), Failure> {
    let (events, records) = (
        counted(result.events, "event"),
        counted(result.records, "record"),
    );
    let verdict = match &result.message {
        Some(message) => format!("does not verify: {message}"),
        None => format!(
            "is sound: {events} up to nseq {}, and {records}",
            result.nseq
        ),
    };
    print(
        output,
        result,
        format_args!("{}.{} {verdict}", result.service, result.namespace),
    )
}
