//! Reading and replacing the record file, as an operator would. The caller holds the commit lock.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mixdata::Value;
use mixprops_backends::{Access, Disk, MAX_FILE_BYTES, OsDisk, RecordFile, write_atomically};
use mixprops_reconcile::{Entries, Trouble};
use mixprops_text::RecordText;

use super::{StoredNamespace, explain};
use crate::{Error, Result};

impl StoredNamespace {
    /// The bytes of the record file; `None` if there is none.
    pub(super) fn present(&self, file: &RecordFile) -> Result<Option<Vec<u8>>> {
        match OsDisk.read(file.path(), MAX_FILE_BYTES) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.refusal(file, &Trouble::Unreadable(error.to_string()))),
        }
    }

    /// Puts `new` in place of the file, unless that is no longer the `present` one.
    pub(super) fn install(
        &self,
        file: &RecordFile,
        present: Option<&[u8]>,
        new: &[u8],
    ) -> Result<()> {
        let target = self.sidecar.writable_target(file.path()).map_err(explain)?;
        if self.present(file)?.as_deref() != present {
            return Err(Error::unavailable(format!(
                "someone saved {} just now, so it was left alone; try again",
                file.path().display()
            )));
        }
        let access = match present {
            Some(_) => Access::Like(&target),
            None => Access::Mode(file.initial_mode()),
        };
        write_atomically(&OsDisk, &target, new, access).map_err(explain)
    }

    /// Keeps `bytes` in the folder of copies for good, as the next of its `kind`.
    pub(super) fn keep(&self, file: &RecordFile, kind: &str, bytes: &[u8]) -> Result<PathBuf> {
        let number_of = |name: &String| -> Option<u64> {
            let rest = name.strip_prefix(kind)?.strip_prefix('-')?;
            rest.split('.').next()?.parse().ok()
        };
        let names = OsDisk
            .list(&self.sidecar.copies_folder())
            .unwrap_or_default();
        let last = names.iter().filter_map(number_of).max().unwrap_or(0);
        let (number, extension) = (last.saturating_add(1), file.format().extension());
        let name = format!("{kind}-{number:06}.{extension}");
        self.sidecar.keep(&name, bytes).map_err(explain)
    }

    pub(super) fn entries(&self) -> Entries {
        match self.declaration.schema.primary_key() {
            Some(_) => Entries::Records,
            None => Entries::Fields,
        }
    }
}

/// Makes the `edits` of a merge, in a text meant for `path`.
pub(super) fn splice(
    text: &mut RecordText,
    edits: Vec<(String, Option<Value>)>,
    path: &Path,
) -> Result<()> {
    let spliced = edits.into_iter().try_for_each(|(key, value)| match value {
        Some(value) => text.put(&key, &value),
        None => text.remove(&key),
    });
    spliced.map_err(|error| Error::invalid(format!("cannot edit {}: {error}", path.display())))
}
