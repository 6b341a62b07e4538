//! Finds the programs of a service file's hooks, as the daemon will when it runs them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use mixprops_schema::{ServiceFile, Violation};
use rustix::fs::{Access, access};

/// Where the C library looks if there is no `PATH`.
const DEFAULT_PATH: &str = "/bin:/usr/bin";

/// A fault for each hook of the service file at `path` whose program cannot be run.
pub(crate) fn unrunnable(file: &ServiceFile, path: &Path) -> Vec<Violation> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let search_path = env::var_os("PATH").unwrap_or_else(|| OsString::from(DEFAULT_PATH));
    let mut faults = Vec::new();
    for namespace in &file.namespaces {
        for (hook, name) in &namespace.hooks.programs {
            let beside = PathBuf::from_iter(folder.join(name).components());
            let candidates = if name.contains('/') {
                vec![beside.clone()]
            } else {
                let folders = env::split_paths(&search_path);
                folders.map(|it| folder.join(it).join(name)).collect()
            };
            if candidates.iter().any(|it| is_executable(it)) {
                continue;
            }
            let (problem, hint) = match candidates.iter().find(|it| it.exists()) {
                Some(found) if found.is_file() => (
                    "is not executable",
                    format!("run `chmod +x {}`", mixprops_reconcile::quoted(found)),
                ),
                Some(_) => ("is not a file", "name a program".to_owned()),
                None if name.contains('/') => (
                    "does not exist",
                    "a relative path starts at the service file's folder".to_owned(),
                ),
                None if beside.is_file() => (
                    "is not on PATH",
                    format!(
                        "write {:?} for the one beside the service file",
                        format!("./{name}")
                    ),
                ),
                None => (
                    "is not on PATH",
                    "no shell is run, so give each argument as an item of its own".to_owned(),
                ),
            };
            let at = ["namespaces", &namespace.declaration.name, "hooks", hook];
            faults.push(Violation::new(at, format!("{name:?} {problem}")).with_hint(hint));
        }
    }
    faults
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file()) && access(path, Access::EXEC_OK).is_ok()
}
