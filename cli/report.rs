//! Printing what the commands on a state folder report.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use mixprops::offline::{Repair, StoredNamespace};
use serde::Serialize;

use crate::args::{Globals, Qualified};
use crate::failure::{Failure, Outcome, Status};
use crate::output::{GOOD, Output, escaped, paint};

pub(crate) fn open(globals: &Globals, target: &Qualified) -> Result<StoredNamespace, Failure> {
    let state_dir = globals.state_dir_of(&target.service);
    StoredNamespace::open(state_dir, &target.to_string()).map_err(Failure::from)
}

/// As JSON, or as text with its added, removed and changed lines in colour.
pub(crate) fn print(
    output: &mut Output,
    report: &(impl Display + Serialize),
) -> Result<(), Failure> {
    if output.is_json() {
        return output.json(report);
    }
    report.to_string().lines().try_for_each(|line| {
        let style = match line.trim_start().get(..2) {
            Some("+ ") => GOOD,
            Some("- ") => AnsiColor::Red.on_default(),
            Some("~ ") => AnsiColor::Yellow.on_default(),
            _ => Style::new(),
        };
        output.line(paint(style, escaped(line)))
    })
}

pub(crate) fn conclude(output: &mut Output, repair: mixprops::Result<Repair>) -> Outcome {
    let repair = repair?;
    print(output, &repair)?;
    Ok(Status::fine_if(repair.is_complete()))
}
