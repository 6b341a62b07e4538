//! Opening a service: checks, locks, and the wiring of each namespace's parts.

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Weak};

use mixprops_backends::{Inventory, Sidecar, Store, StoreError, Stores};
use mixprops_reconcile::FileWatcher;
use mixprops_schema::{Declaration, is_service_name};

use super::background::{Background, Schedule};
use super::builder::Driver;
use super::{HookCall, NamespaceSpec, Service, ServiceBuilder, Shared};
use crate::api::{Error, Result};
use crate::applier::Applier;
use crate::engine::{Engine, Migration, Notice, Rules};
use crate::flat::FlatTree;
use crate::hooks::{HookTable, Hooks, Stage};
use crate::namespace::Hosted;
use crate::watch::Signal;

/// What the namespaces of a service have in common.
struct Common {
    flat: Arc<FlatTree>,
    schedule: Arc<Schedule>,
    watcher: FileWatcher,
}

impl ServiceBuilder {
    /// Takes the state folder, recovers from any crash and takes in hand edits.
    ///
    /// It fails only if the service cannot run at all: another process owns the folder, a
    /// declaration is not valid or not an allowed change, or a later release wrote the state. A held
    /// or broken namespace is no failure; see [`Namespace::outage`](crate::Namespace::outage).
    pub fn open(mut self) -> Result<Service> {
        self.check_declarations()?;
        let (mut specs, leaves) = (
            std::mem::take(&mut self.specs),
            std::mem::take(&mut self.leaves),
        );
        let flat = Arc::new(FlatTree::new(
            self.level,
            leaves,
            specs.iter().map(|it| &it.declaration),
        )?);
        self.state_dir = std::path::absolute(&self.state_dir).map_err(|error| {
            Error::invalid(format!("the state folder has no valid path: {error}"))
        })?;
        let stores = Stores::claim(
            self.host.clone(),
            &self.state_dir,
            &self.name,
            self.retention,
        )
        .map_err(Error::storage)?;
        // All are checked before any is written, so that a refusal leaves the folder as it was.
        let existing = specs
            .iter_mut()
            .map(|spec| follow_stored(&stores, &mut spec.declaration));
        let (existing, earlier): (Vec<_>, Vec<_>) = existing.collect::<Result<_>>()?;
        let opened = specs
            .iter()
            .zip(existing)
            .map(|(it, sidecar)| stores.open(&Arc::new(it.declaration.clone()), sidecar));
        let opened = opened
            .collect::<Result<Vec<_>, _>>()
            .map_err(Error::storage)?;

        let schedule = Arc::new(Schedule::new(self.host.clock.clone(), specs.len()));
        let to_wake = schedule.clone();
        let watcher = FileWatcher::new(self.host.clone(), move || to_wake.wake());
        let common = Common {
            flat,
            schedule,
            watcher,
        };
        let service = Service::owning(Arc::new_cyclic(|shared| {
            let parts = specs.into_iter().zip(earlier).zip(opened).enumerate();
            let namespaces = Vec::from_iter(parts.map(|(at, ((spec, earlier), store))| {
                Arc::new(self.host(at, spec, earlier, store, &common, shared))
            }));
            // Before the first reading, so that no save falls in between.
            if self.driver == Driver::Threads {
                common.watcher.start_notifications();
            }
            Shared {
                name: self.name.clone(),
                state_dir: self.state_dir.clone(),
                level: self.level,
                background: Arc::new(Background::new(
                    common.schedule,
                    common.watcher,
                    namespaces.clone(),
                )),
                namespaces,
                flat: common.flat,
                stores,
                site: self.site.clone(),
            }
        }));
        // Without it, each namespace looks for itself and reports what stands in the way.
        let inventory = Inventory::of(&self.host, &self.state_dir).ok();
        let mut engines = service.shared.namespaces.iter().map(|it| &it.hooks.engine);
        let start_all = || engines.try_for_each(|it| it.start(inventory.as_ref()));
        service.shared.stores.starting(start_all)?;
        if self.driver == Driver::Threads {
            service.shared.background.start()?;
        }
        if !self.defer_hooks {
            service.start_hooks();
        }
        Ok(service)
    }

    fn check_declarations(&self) -> Result<()> {
        if !is_service_name(&self.name) {
            let (name, rule) = (&self.name, "use a-z, 0-9, `_` and `-`, with a letter first");
            return Err(Error::invalid(format!(
                "{name:?} is not a valid name for a service; {rule}"
            )));
        }
        let (mut names, mut files) = (HashSet::new(), HashSet::new());
        for NamespaceSpec { declaration, .. } in &self.specs {
            let violations = declaration.check();
            if !violations.is_empty() {
                return Err(Error::from(violations)
                    .during(format_args!("cannot register {:?}", declaration.name)));
            }
            if let Some(file) = declaration.file.as_ref().filter(|it| !files.insert(*it)) {
                return Err(Error::invalid(format!(
                    "two namespaces have the file {}",
                    file.display()
                )));
            }
            let mut its_names = declaration.aliases.iter().chain([&declaration.name]);
            if let Some(name) = its_names.find(|name| !names.insert(*name)) {
                return Err(Error::invalid(format!(
                    "two namespaces have the name `{name}`"
                )));
            }
        }
        Ok(())
    }

    fn host(
        &self,
        position: usize,
        spec: NamespaceSpec,
        earlier: Option<Declaration>,
        mut store: Box<dyn Store>,
        common: &Common,
        shared: &Weak<Shared>,
    ) -> Hosted {
        let mut table = HookTable::default();
        for (stage, hook) in spec.hooks {
            let shared = shared.clone();
            table.install(stage, move |invocation| {
                let service = Service::unowned(shared.upgrade().ok_or("the service is closed")?);
                hook(&HookCall {
                    invocation,
                    service,
                })
            });
        }
        let migration = spec.migrate.map(|run| Migration {
            run,
            earlier: earlier.unwrap_or_else(|| spec.declaration.clone()),
        });
        let rules = Rules {
            service: self.name.clone(),
            qualified: format!("{}.{}", self.name, spec.declaration.name),
            state_dir: self.state_dir.clone(),
            declaration: Arc::new(spec.declaration),
            validators: spec.validators,
            migration,
            has_after_reconcile: table.has(Stage::AfterReconcile),
            clock: self.host.clock.clone(),
        };
        let watched = store
            .watched_paths()
            .filter(|paths| self.live_edits || paths.file.is_none());
        let gate = watched.map(|paths| common.watcher.track(position, paths));
        let (level, signal) = (
            rules.declaration.conformance_level.min(self.level),
            Arc::<Signal>::default(),
        );
        let reporter = store.owner().map(|owner| owner.reporter().clone());
        let applier = spec
            .on_change
            .map(|hook| Arc::new(Applier::new(hook, reporter.clone())));
        let hooks = Arc::new_cyclic(|hooks: &Weak<Hooks>| {
            let applier = applier.clone();
            let (hooks, signal, declaration) =
                (hooks.clone(), signal.clone(), rules.declaration.clone());
            let (flat, schedule, on_outage) = (
                common.flat.clone(),
                common.schedule.clone(),
                self.on_outage.clone(),
            );
            let reporter = reporter.clone();
            let engine = Engine::new(rules, store, gate, move |notice| match notice {
                Notice::Advanced => {
                    signal.raise();
                    applier.iter().for_each(Applier::notice);
                }
                Notice::Flat(record, cause) => flat.mirror(&declaration, record, cause),
                Notice::WriteFailed(error) => {
                    if let Some(reporter) = &reporter {
                        reporter.update(|report| report.write_error = Some(error));
                    }
                }
                Notice::WorkDue(time) => schedule.set_due(position, time),
                Notice::FollowUp(reconciled) => {
                    if let Some(hooks) = hooks.upgrade() {
                        hooks.follow_up(reconciled);
                    }
                }
                Notice::Outage(outage) => {
                    let tell = || {
                        on_outage
                            .as_ref()
                            .map(|listener| listener(&declaration.name, outage))
                    };
                    if panic::catch_unwind(AssertUnwindSafe(tell)).is_err() {
                        tracing::error!("the on_outage listener panicked for {}", declaration.name);
                    }
                }
            });
            Hooks::new(engine, table, self.site.key_locks.clone(), position)
        });
        Hosted {
            hooks,
            applier,
            reporter,
            auth: spec.auth,
            level,
            signal,
        }
    }
}

/// The sidecar that a namespace has already and the declaration in it, which `declaration` takes
/// over from, unless it may not.
fn follow_stored(
    stores: &Stores,
    declaration: &mut Declaration,
) -> Result<(Option<Sidecar>, Option<Declaration>)> {
    let Some(sidecar) = stores
        .existing_sidecar(declaration)
        .map_err(Error::storage)?
    else {
        return Ok((None, None));
    };
    let stored = match sidecar.registered() {
        Ok(Some((_, stored))) => stored,
        // It is only a copy of what the daemon declares, so it is written afresh.
        Ok(None) | Err(StoreError::Damaged { .. }) => return Ok((Some(sidecar), None)),
        Err(error) => return Err(Error::storage(error)),
    };
    let violations = declaration.check_evolution(&stored);
    if violations.is_empty() {
        declaration.succeed(&stored);
        return Ok((Some(sidecar), Some(stored)));
    }
    let (name, file) = (&declaration.name, sidecar.declaration_file());
    Err(Error::from(violations).during(format_args!(
        "cannot register {name}, as it may not follow {}",
        file.display()
    )))
}
