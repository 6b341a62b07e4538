//! Finding the namespace that a file belongs to.

use std::fs;
use std::path::{Path, PathBuf};

use mixprops_admin::StoredNamespace;
use mixprops_backends::{Disk, Host, MAX_FILE_BYTES, OsDisk, RecordFile, Sidecar};
use mixprops_schema::{Schema, ServiceFile};

/// Where to look for the schema of a file that has no sidecar beside it.
#[derive(Default)]
pub struct Sources {
    /// Each applies to the files that it names, and to those named after its namespaces.
    pub service_files: Vec<PathBuf>,
    /// The state folders whose record files may lie elsewhere.
    pub state_dirs: Vec<PathBuf>,
}

pub(crate) struct Located {
    pub(crate) schema: Schema,
    /// The daemon's file, if this is that or a draft of it.
    pub(crate) live: Option<RecordFile>,
    /// The file that the schema was read from.
    pub(crate) source: PathBuf,
}

impl Sources {
    pub(crate) fn is_service_file(&self, path: &Path) -> bool {
        path.to_string_lossy().ends_with(".service.mix")
            || self.service_files.iter().any(|file| is_same(file, path))
    }

    /// The daemon's own schema comes first, since that will judge the save.
    pub(crate) fn locate(&self, path: &Path) -> Option<Located> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let stored = by_sidecar(path)
            .or_else(|| by_sidecar(&target))
            .or_else(|| self.in_state_dirs(path));
        let stored = stored.and_then(|namespace| {
            let live = namespace.file()?.clone();
            Some(Located {
                schema: namespace.declaration.schema.clone(),
                source: live.sidecar().declaration_file(),
                live: Some(live),
            })
        });
        stored.or_else(|| {
            self.service_files
                .iter()
                .find_map(|file| declared_in(file, path))
        })
    }

    /// A service file that cannot be read, or has errors.
    pub(crate) fn unusable(&self) -> Option<&PathBuf> {
        self.service_files.iter().find(|file| read(file).is_none())
    }

    fn in_state_dirs(&self, path: &Path) -> Option<StoredNamespace> {
        let all = self
            .state_dirs
            .iter()
            .flat_map(|folder| StoredNamespace::all(&Host::real(), folder));
        all.flatten()
            .find(|it| it.file().is_some_and(|file| is_same(file.path(), path)))
    }
}

/// A sidecar lies beside its record file, and above a draft that was kept. `edit` puts a link to it
/// beside its draft.
fn by_sidecar(path: &Path) -> Option<StoredNamespace> {
    let beside = path.with_extension("sidecar");
    let above = path
        .parent()
        .filter(|folder| folder.ends_with("copies"))
        .and_then(Path::parent);
    let folder = fs::canonicalize(above.filter(|_| !beside.exists()).unwrap_or(&beside)).ok()?;
    let name = folder.file_name()?.to_str()?.strip_suffix(".sidecar")?;
    let namespace =
        StoredNamespace::registered(Sidecar::new(&Host::real(), folder.parent()?, name));
    let has_format = |it: &StoredNamespace| {
        it.file().is_some_and(|file| {
            path.extension()
                .is_some_and(|own| own == file.format().extension())
        })
    };
    namespace.ok()?.filter(has_format)
}

fn read(service_file: &Path) -> Option<ServiceFile> {
    let bytes = OsDisk.read(service_file, MAX_FILE_BYTES).ok()?;
    ServiceFile::parse(mixdata::decode_utf8(&bytes).ok()?).ok()
}

fn declared_in(service_file: &Path, path: &Path) -> Option<Located> {
    let service = read(service_file)?;
    let mut declared = service.namespaces.into_iter().map(|it| it.declaration);
    let declaration = declared.find(|it| {
        let is_named_after_it = path.file_stem().is_some_and(|stem| *stem == *it.name);
        is_named_after_it
            || it
                .file
                .as_ref()
                .is_some_and(|file| file.file_name() == path.file_name())
    })?;
    Some(Located {
        schema: declaration.schema,
        live: None,
        source: service_file.to_owned(),
    })
}

pub(crate) fn is_same(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}
