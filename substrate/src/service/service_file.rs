//! A service as a service file declares it.

use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use mixprops_backends::{Disk, MAX_FILE_BYTES, OsDisk, Sidecar};
use mixprops_schema::{ServiceFile, Storage};

use super::{NamespaceSpec, ServiceBuilder};
use crate::api::{Error, ErrorCode, Result};
use crate::auth::policy_of;
use crate::hooks::Programs;

impl ServiceBuilder {
    /// The service that a service file declares, with its command hooks and grants. `state_dir`
    /// is given the service's name, and returns the folder for its files.
    pub fn from_file(
        path: impl AsRef<Path>,
        state_dir: impl FnOnce(&str) -> PathBuf,
    ) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |error| {
            Error::new(
                ErrorCode::NotFound,
                format!("cannot read {}: {error}", path.display()),
            )
        };
        let bytes = OsDisk.read(path, MAX_FILE_BYTES).map_err(unreadable)?;
        let text = mixdata::decode_utf8(&bytes).map_err(|error| vec![error]);
        let file = text.and_then(ServiceFile::parse).map_err(|errors| {
            let lines: Vec<_> = errors
                .iter()
                .map(|error| format!("{}: {error}", path.display()))
                .collect();
            Error::invalid(lines.join("\n"))
        })?;
        let absolute = path::absolute(path).map_err(unreadable)?;
        let folder = absolute.parent().unwrap_or(&absolute);

        let mut builder = Self::new(file.service.clone(), state_dir(&file.service));
        if let Some(events) = file.history_events {
            builder = builder.history_events(events);
        }
        // Opening the service refuses a folder that has no such path.
        let state_dir = path::absolute(&builder.state_dir).unwrap_or_default();
        for namespace in file.namespaces {
            let mut spec = NamespaceSpec::declared(namespace.declaration);
            spec.declaration.file = spec.declaration.file.map(|file| folder.join(file));
            let place = format!("{}: {}", path.display(), spec.declaration.name);
            spec.auth = policy_of(&namespace.grants).map_err(|error| error.during(place))?;
            let name = &spec.declaration.name;
            let programs = Programs {
                site: builder.site.clone(),
                folder: folder.to_owned(),
                timeout: namespace.hooks.timeout,
                state_dir: state_dir.clone(),
                lock_file: match spec.declaration.storage {
                    // It has no sidecar.
                    Storage::Memory => state_dir.join(format!(".{name}.hooks.lock")),
                    _ => Sidecar::new(&builder.host, &state_dir, name).hooks_lock_file(),
                },
            };
            for (stage, program) in programs.for_keys(&namespace.hooks) {
                spec.hooks.push((
                    stage,
                    Arc::new(move |call| program.run_for_key(call.invocation)),
                ));
            }
            if let Some(arguments) = namespace.hooks.check {
                let program = programs.program("check", arguments);
                spec.validators
                    .push_state_check(Arc::new(move |records, origin| {
                        program.run(&records.as_input(None), Some(origin))
                    }));
            }
            if let Some(arguments) = namespace.hooks.on_change {
                let program = programs.program("on_change", arguments);
                spec.on_change = Some(Arc::new(move |records, nseq, origin| {
                    program.run(&records.as_input(Some(nseq)), origin)
                }));
            }
            builder = builder.register(spec);
        }
        Ok(builder)
    }
}
