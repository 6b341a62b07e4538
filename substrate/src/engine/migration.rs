//! Brings the stored records up to the schema's version, before the namespace is served.

use std::panic::{self, AssertUnwindSafe};

use mixdata::Value;
use mixprops_backends::{Origin, Sidecar, Store, StoreError, Transition};
use mixprops_reconcile::{counted, unreadable};
use mixprops_schema::{Patch, SchemaVersion, Scrubber, same_record};

use super::draft::{Draft, Scrutiny};
use super::published::Published;
use super::request::{Action, Request, Step};
use super::rules::{Migration, Rules};
use super::state::{Phase, State};

const ACTOR: &str = "daemon:migration";

type Result<T> = std::result::Result<T, StoreError>;

/// Runs the daemon's migration as one commit, if it has one, and notes the version that is reached.
pub(super) fn migrate(published: &Published, store: &mut dyn Store) -> Result<()> {
    let (rules, state) = (&*published.rules, published.read());
    let Some(owner) = store.owner().filter(|_| state.phase == Phase::Starting) else {
        return Ok(());
    };
    let reached = owner.sidecar().reached_version()?;
    let behind = reached.filter(|&reached| reached < rules.declaration.since_version);
    // A crash may have come between the commit and the note.
    let due = behind.filter(|_| !ends_with_migration(rules, &state));
    let transitions = match &rules.migration {
        Some(migration) => plan(published, &state, migration, due)?,
        None => Vec::new(),
    };
    drop(state);
    if !transitions.is_empty() {
        store.commit(&transitions)?;
        let records = counted(transitions.len(), "record");
        tracing::info!("{}: migrated {records}", rules.qualified);
        published.apply(transitions);
    }
    match store.owner() {
        Some(owner) if behind.is_some() => owner.reach_declared_version(),
        _ => Ok(()),
    }
}

/// Whether the records may still be as an earlier version of the schema wanted them.
pub(super) fn is_migration_due(rules: &Rules, state: &State, sidecar: &Sidecar) -> bool {
    let is_behind = |reached: SchemaVersion| reached < rules.declaration.since_version;
    rules.migration.is_some()
        && !ends_with_migration(rules, state)
        && sidecar
            .reached_version()
            .map_or(true, |it| it.is_some_and(is_behind))
}

fn origin(rules: &Rules) -> Origin {
    Origin {
        actor: ACTOR.to_owned(),
        cause: Some(format!("schema {}", rules.declaration.since_version)),
        ..Origin::default()
    }
}

fn ends_with_migration(rules: &Rules, state: &State) -> bool {
    let last = state.event_after(state.ledger.nseq.saturating_sub(1));
    matches!(last, Some(Ok(it)) if *it.event.actor == *ACTOR && it.event.cause.as_deref() == origin(rules).cause.as_deref())
}

/// Migrates every record from the version that is `due`, or else those that cannot be read.
fn plan(
    published: &Published,
    state: &State,
    migration: &Migration,
    due: Option<SchemaVersion>,
) -> Result<Vec<Transition>> {
    let (rules, schema) = (&published.rules, &published.rules.declaration.schema);
    let read = |key: &str, record: &_| rules.validators.unread(schema, key, record);
    let from = due.unwrap_or(migration.earlier.since_version);
    let fail = |key: Option<&str>, why: &str| {
        let place = key.map(|key| format!(" at the record {}", Value::from(key)));
        let place = place.unwrap_or_default();
        StoreError::Unstorable(format!("the migration from {from} failed{place}: {why}"))
    };
    let mut steps = Vec::new();
    for (key, old) in state.ledger.records() {
        // Writing the record would erase its secrets.
        if old.is_masked() {
            return Err(StoreError::Stale);
        }
        let old = &old.content.fields;
        let is_readable = unreadable(schema, key, old, &read).is_empty();
        if is_readable && due.is_none() {
            continue;
        }
        let mut new = schema.with_key(key, old);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| (migration.run)(from, &mut new)));
        if let Err(error) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
            return Err(fail(
                Some(key),
                &Scrubber::new(schema, [old, &new]).text(&error.to_string()),
            ));
        }
        if is_readable && same_record(&new, &schema.with_key(key, old)) {
            continue;
        }
        steps.push(Step::new(key, Action::Set(Patch::Migrate(new))));
    }
    let mut draft = Draft::new(published, state).map_err(|_| StoreError::Stale)?;
    let request = Request::new(steps, origin(rules));
    match draft.add(&request, Scrutiny::Whole) {
        Ok(_) => Ok(draft.finish()),
        Err(refusal) => {
            let (step, error) = refusal.into_lead();
            let key = step.map(|step| &*request.steps[step].key);
            Err(fail(key, &error.to_string()))
        }
    }
}
