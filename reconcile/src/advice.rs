//! What a daemon's log and `status` both tell an operator, with commands to paste.

use std::path::Path;

use mixprops_backends::{Inventory, RecordFile, SaveOutcome, SaveReport, quoted};

/// A message names no more clashes than this.
const LISTED_CLASHES: usize = 5;

/// The namespace that advice is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Such as `maild.accounts`.
    pub name: &'a str,
    /// Its state folder.
    pub state_dir: &'a Path,
    /// Its record file, if it has one.
    pub file: Option<&'a Path>,
}

impl Subject<'_> {
    /// A `mixprops` command on it, quoted so that it can be pasted into a shell.
    pub fn command(self, words: &str) -> String {
        format!(
            "mixprops {words} {} --state-dir {}",
            self.name,
            quoted(self.state_dir)
        )
    }

    /// What became of a save of `file`, and then the command that has it the other way.
    pub fn explain(self, file: &RecordFile, report: &SaveReport) -> [String; 2] {
        let SaveReport {
            kept_writes,
            undone_writes,
            clashes,
            ..
        } = report;
        if report.outcome == SaveOutcome::Replaced {
            let undo = self.command(&format!("restore --before {}", report.first_nseq));
            let undone = counted(*undone_writes, "write");
            return [
                format!("a save was taken whole, and undid {undone}"),
                format!("Undo the save with `{undo}`"),
            ];
        }
        let mut told = format!(
            "a save from an earlier version was merged, keeping {}",
            counted(*kept_writes, "write")
        );
        if !clashes.is_empty() {
            let more = if clashes.len() > LISTED_CLASHES {
                " and more"
            } else {
                ""
            };
            let listed = clashes[..clashes.len().min(LISTED_CLASHES)].join(", ");
            told += &format!(
                "; both changed {listed}{more}, where the save won unless the record was deleted or renamed"
            );
        }
        let copy = file
            .sidecar()
            .copies_folder()
            .join(report.copy.as_deref().unwrap_or_default());
        let whole = self.command(&format!("restore --from {}", quoted(&copy)));
        [
            told,
            format!("To take the save whole instead, run `{whole}`"),
        ]
    }
}

/// For a file whose revision line comes from a history that is not there.
pub fn orphan_warning(file: &RecordFile) -> String {
    let (path, sidecar) = (file.path().display(), file.sidecar().folder().display());
    format!(
        "{path} has a revision line, so it had a history, but {sidecar} had none. If the file was \
         copied from another host, all is well. If the sidecar was removed, as by `git clean`, its \
         history is lost and versions start again"
    )
}

/// A warning for each file or folder that no namespace reads, and that may have been meant for `file`.
pub fn lookalike_warnings(inventory: &Inventory, file: &RecordFile) -> Vec<String> {
    let ours = file.path().display();
    let warn = |path: std::path::PathBuf| {
        format!("{} is not read; this namespace uses {ours}", path.display())
    };
    let unread = [inventory.lookalikes(file), inventory.drop_in_folders(file)];
    unread.into_iter().flatten().map(warn).collect()
}

/// Such as "1 record" or "2 records".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
