//! Opening a service: checks, locks, registration, and each namespace's first look at its store.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use mixprops_backends::{
    FileStore, Lock, MemoryStore, PropertyStore, RecordFile, Sidecar, StoreError, Tidy,
    claim_state_folder,
};
use mixprops_reconcile::FileWatcher;
use mixprops_schema::{Declaration, Storage, is_service_name};
use parking_lot::{Mutex, RwLock};

use super::{Closer, Service, ServiceBuilder, Shared, keeper};
use crate::engine::{Core, OwnedStore, Patience, State};
use crate::flat::FlatTree;
use crate::{Error, NamespaceSpec, Result};

impl ServiceBuilder {
    /// Takes the state folder, recovers from any crash and takes in hand edits.
    ///
    /// It fails only if the service cannot run at all: another process owns the folder, a
    /// declaration is not valid or not an allowed change, or a later release wrote the state. A held
    /// or broken namespace is no failure; see [`Namespace::outage`](crate::Namespace::outage).
    pub fn open(mut self) -> Result<Service> {
        self.check_declarations()?;
        let declarations = self.specs.iter().map(|spec| &spec.declaration);
        let flat = Arc::new(FlatTree::new(
            self.level,
            std::mem::take(&mut self.leaves),
            declarations,
        )?);
        self.state_dir = std::path::absolute(&self.state_dir).map_err(|error| {
            Error::invalid(format!("the state folder has no valid path: {error}"))
        })?;
        let folder_lock =
            claim_state_folder(&*self.disk, &self.state_dir).map_err(Error::storage)?;
        // All are checked before any is written, so that a refusal leaves the folder as it was.
        self.specs
            .iter()
            .try_for_each(|spec| self.check_against_stored(&spec.declaration))?;
        let stores = self
            .specs
            .iter()
            .map(|spec| self.claim_store(&spec.declaration));
        let stores = stores.collect::<Result<Vec<_>>>()?;

        let shared = Arc::new_cyclic(|shared| {
            let watcher = FileWatcher::new();
            let parts = std::mem::take(&mut self.specs)
                .into_iter()
                .zip(stores)
                .enumerate();
            let namespaces = parts.map(|(position, (spec, store))| {
                Arc::new(self.assemble(position, spec, store, &watcher, &flat, shared))
            });
            Shared {
                namespaces: namespaces.collect(),
                name: self.name.clone(),
                state_dir: self.state_dir.clone(),
                level: self.level,
                flat: flat.clone(),
                key_locks: Default::default(),
                watcher,
                keeper: Mutex::default(),
                folder_lock: Mutex::new(Some(folder_lock)),
            }
        });
        let closer = Some(Arc::new(Closer(shared.clone())));
        let service = Service {
            shared,
            peer: None,
            _closer: closer,
        };
        service
            .shared
            .namespaces
            .iter()
            .try_for_each(|core| start(core))?;
        if self.has_keeper {
            *service.shared.keeper.lock() = Some(keeper::spawn(service.shared.clone())?);
        }
        if !self.defer_hooks {
            service.start_hooks();
        }
        Ok(service)
    }

    fn check_declarations(&self) -> Result<()> {
        if !is_service_name(&self.name) {
            let rule = "use a-z, 0-9, `_` and `-`, with a letter first";
            return Err(Error::invalid(format!(
                "{:?} is not a valid name for a service; {rule}",
                self.name
            )));
        }
        let mut names = HashSet::new();
        for NamespaceSpec { declaration, .. } in &self.specs {
            let violations = declaration.check();
            if !violations.is_empty() {
                return Err(Error::from(violations)
                    .during(format_args!("cannot register {:?}", declaration.name)));
            }
            if let Some(name) = declaration
                .aliases
                .iter()
                .chain([&declaration.name])
                .find(|name| !names.insert(*name))
            {
                return Err(Error::invalid(format!(
                    "two namespaces have the name `{name}`"
                )));
            }
        }
        Ok(())
    }

    fn sidecar(&self, namespace: &str) -> Sidecar {
        Sidecar::new(self.disk.clone(), &self.state_dir, namespace)
    }

    /// The sidecar that a namespace has now, which may be under a former name.
    fn existing_sidecar(&self, declaration: &Declaration) -> Result<Option<Sidecar>, StoreError> {
        for name in [&declaration.name].into_iter().chain(&declaration.aliases) {
            let sidecar = self.sidecar(name);
            if sidecar.exists()? {
                return Ok(Some(sidecar));
            }
        }
        Ok(None)
    }

    fn check_against_stored(&self, declaration: &Declaration) -> Result<()> {
        let Some(sidecar) = self.existing_sidecar(declaration).map_err(Error::storage)? else {
            return Ok(());
        };
        sidecar.check_format().map_err(Error::storage)?;
        let stored = match sidecar.registered() {
            Ok(Some((_, stored))) => stored,
            // It is only a copy of what the daemon declares, so it is written afresh.
            Ok(None) | Err(StoreError::Damaged { .. }) => return Ok(()),
            Err(error) => return Err(Error::storage(error)),
        };
        let mut violations = declaration.check_evolution(&stored);
        let both_are_files = mixprops_text::Format::of_storage(stored.storage)
            .and(mixprops_text::Format::of_storage(declaration.storage))
            .is_some();
        if stored.storage != declaration.storage && !both_are_files {
            let message = format!(
                "the records are in `{}` storage, and would be left behind",
                stored.storage
            );
            let hint = "copy them into a namespace with a new name";
            violations.push(crate::Violation::new("storage", message).with_hint(hint));
        }
        if stored
            .schema
            .canonical_key()
            .zip(declaration.schema.canonical_key())
            .is_some_and(|(old, new)| old != new)
        {
            violations.push(crate::Violation::new(
                "canonical_key",
                "the record's history is under another key",
            ));
        }
        if violations.is_empty() {
            return Ok(());
        }
        let (name, file) = (&declaration.name, sidecar.declaration_file());
        Err(Error::from(violations).during(format_args!(
            "cannot register {name}, as it may not follow {}",
            file.display()
        )))
    }

    fn claim_store(&self, declaration: &Declaration) -> Result<OwnedStore> {
        let owned =
            |store: Box<dyn PropertyStore>, _owner_lock| Ok(OwnedStore { store, _owner_lock });
        if declaration.storage == Storage::Memory {
            return owned(Box::new(MemoryStore::new(declaration)), None);
        }
        if declaration.storage == Storage::Sqlite && !cfg!(feature = "sqlite") {
            let name = &declaration.name;
            return Err(Error::invalid(format!(
                "{name} is kept in SQLite, but mixprops was built without its `sqlite` feature"
            )));
        }
        let (sidecar, owner_lock) = self.claim_sidecar(declaration).map_err(Error::storage)?;
        let declaration = Arc::new(declaration.clone());
        match mixprops_text::Format::of_storage(declaration.storage) {
            Some(format) => {
                let file = RecordFile::new(sidecar, declaration, format);
                owned(
                    Box::new(FileStore::new(file, &self.name, self.retention, owner_lock)),
                    None,
                )
            }
            #[cfg(feature = "sqlite")]
            None => owned(
                Box::new(mixprops_backends::SqliteStore::new(
                    sidecar,
                    declaration,
                    self.retention,
                )),
                Some(owner_lock),
            ),
            #[cfg(not(feature = "sqlite"))]
            None => Err(Error::invalid("this storage is not built in")),
        }
    }

    fn claim_sidecar(&self, declaration: &Declaration) -> Result<(Sidecar, Lock), StoreError> {
        let sidecar = self.sidecar(&declaration.name);
        if let Some(format) = mixprops_text::Format::of_storage(declaration.storage)
            && let Err(refusal @ StoreError::Bootstrap(_)) =
                sidecar.writable_target(&sidecar.record_file(format))
        {
            return Err(refusal);
        }
        if let Some(former) = self
            .existing_sidecar(declaration)?
            .filter(|former| former.namespace() != declaration.name)
        {
            let _former_lock = former.claim()?;
            sidecar.take_over(&former, declaration)?;
            tracing::info!(
                "moved the files of {} to its new name, {}",
                former.namespace(),
                declaration.name
            );
        }
        let owner_lock = sidecar.claim()?;
        sidecar.register(&self.name, declaration)?;
        Ok((sidecar, owner_lock))
    }

    fn assemble(
        &self,
        position: usize,
        spec: NamespaceSpec,
        mut owned: OwnedStore,
        watcher: &FileWatcher,
        flat: &Arc<FlatTree>,
        shared: &Weak<Shared>,
    ) -> Core {
        // Watched from before the first reading, so that no save falls in between.
        let watched = owned.store.as_file().filter(|_| self.live_edits);
        Core {
            position,
            service_name: self.name.clone(),
            qualified: format!("{}.{}", self.name, spec.declaration.name),
            state: RwLock::new(State::new(&spec.declaration)),
            declaration: Arc::new(spec.declaration),
            auth: spec.auth,
            hooks: spec.hooks,
            validators: spec.validators,
            gate: watched.map(|store| watcher.track(position, store.file().clone())),
            store: Mutex::new(Some(owned)),
            queue: Default::default(),
            signal: Arc::default(),
            follow_ups: Default::default(),
            flat: flat.clone(),
            on_outage: self.on_outage.clone(),
            shared: shared.clone(),
        }
    }
}

fn start(core: &Core) -> Result<()> {
    let mut store = core.store.lock();
    let Some(OwnedStore { store, .. }) = store.as_mut() else {
        return Ok(());
    };
    for warning in store
        .as_file()
        .into_iter()
        .flat_map(|it| it.file().lookalikes())
    {
        tracing::warn!("{}: {warning}", core.qualified);
    }
    // Any other failure has become the namespace's outage.
    if let Err(error @ StoreError::NewerFormat { .. }) = core.refresh(&mut **store, Patience::Wait)
    {
        return Err(Error::storage(error));
    }
    core.tidy(&mut **store, Tidy::Urgent);
    Ok(())
}
