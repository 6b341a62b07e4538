//! The table of `mixprops status`, and the advice under it.

use mixprops_admin::{Checkup, Health, Status};

use super::output::{ERROR, GOOD, Output, WARNING, escaped, paint};
use super::table::Table;
use crate::failure::Failure;

pub(crate) fn print(output: &mut Output, namespaces: &[Status]) -> Result<(), Failure> {
    table(namespaces).print(output)?;
    for status in namespaces {
        advise(status, output)?;
        let write = status.write_error.iter();
        let write = write.map(|error| format!("its last write failed: {error}"));
        let applied = status.applied.iter().filter(|it| !it.is_up_to_date());
        for text in write.chain(applied.map(ToString::to_string)) {
            output.line(format_args!("\n{}: {}", name(status), escaped(&text)))?;
        }
    }
    print_broker(output, namespaces)
}

/// All the namespaces of a service share the connection.
fn print_broker<'s>(
    output: &mut Output,
    namespaces: impl IntoIterator<Item = &'s Status>,
) -> Result<(), Failure> {
    let mut states = namespaces
        .into_iter()
        .filter_map(|it| Some(format!("{} is {}", it.service, it.broker.as_ref()?)));
    states.next().map_or(Ok(()), |state| {
        output.line(format_args!("\n{}", escaped(&state)))
    })
}

/// The verdict comes first, as many monitors show only that line.
pub(crate) fn print_checkups(output: &mut Output, checkups: &[Checkup]) -> Result<(), Failure> {
    if checkups.iter().all(|it| it.problems.is_empty()) {
        output.line(paint(GOOD, "all is well"))?;
    }
    for Checkup { status, problems } in checkups {
        for problem in problems {
            let label = paint(ERROR, format_args!("{}:", name(status))).to_string();
            output.line(format_args!("{label} {}", escaped(problem)))?;
        }
    }
    output.line("")?;
    let namespaces = checkups.iter().map(|it| &it.status);
    table(namespaces.clone()).print(output)?;
    namespaces
        .clone()
        .try_for_each(|status| advise(status, output))?;
    print_broker(output, namespaces)
}

fn table<'s>(namespaces: impl IntoIterator<Item = &'s Status>) -> Table {
    let headings = "NAMESPACE STATE DAEMON RECORDS PENDING NSEQ APPLIED EPOCH CONFLICTS";
    let mut table = Table::new(headings.split(' '));
    let if_any = |count: usize| Some(count).filter(|&n| n > 0).map(|n| n.to_string());
    for status in namespaces {
        table.row([
            name(status),
            state(status),
            String::from(if status.daemon_running { "up" } else { "down" }),
            status.records.to_string(),
            if_any(status.pending).unwrap_or_default(),
            status.nseq.to_string(),
            String::from_iter(status.applied.iter().map(|it| it.nseq.to_string())),
            status.audit_epoch.to_string(),
            if_any(status.conflict_copies.len()).unwrap_or_default(),
        ]);
    }
    table
}

fn advise(status: &Status, output: &mut Output) -> Result<(), Failure> {
    if let Some(message) = &status.message {
        output.line(format_args!("\n{} is {}", name(status), state(status)))?;
        message
            .lines()
            .try_for_each(|line| output.line(format_args!("  {}", escaped(line))))?;
    }
    for warning in &status.warnings {
        let (label, warning) = (paint(WARNING, "warning:"), escaped(warning));
        output.line(format_args!("\n{label} {}: {warning}", name(status)))?;
    }
    if !status.overridden.is_empty() {
        let paths = status.overridden.join(", ");
        output.line(format_args!(
            "\n{}: the daemon overrides {}, whatever the file has",
            name(status),
            escaped(&paths)
        ))?;
    }
    if let Some([what, command]) = status.last_save.as_ref().map(|it| &it.explanation) {
        output.line(format_args!(
            "\n{}: {}\n  {}",
            name(status),
            escaped(what),
            escaped(command)
        ))?;
    }
    if !status.conflict_copies.is_empty() {
        output.line(format_args!(
            "\n{} has saves that are not in effect, or not all of them. Take what you need from each, \
             then remove it",
            name(status)
        ))?;
    }
    status
        .conflict_copies
        .iter()
        .try_for_each(|copy| output.line(format_args!("  {}", escaped(&copy.to_string_lossy()))))
}

fn name(status: &Status) -> String {
    let name = format!("{}.{}", status.service, status.namespace);
    escaped(name.trim_start_matches('.')).into_owned()
}

fn state(status: &Status) -> String {
    let style = match status.state {
        Health::Clean => GOOD,
        Health::Broken => ERROR,
        _ => WARNING,
    };
    paint(style, status.state).to_string()
}
