//! A namespace's hooks, and one call of one.

use mixdata::Map;
use mixprops_backends::{Origin, Record};
use mixprops_schema::Declaration;

use super::key_locks::KeyGuard;
use crate::api::HookResult;
use crate::engine::{Engine, HookFailure};

type Hook = Box<dyn Fn(&Invocation<'_>) -> HookResult + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    BeforeSet,
    AfterSet,
    BeforeDelete,
    AfterDelete,
    AfterReconcile,
}

impl Stage {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::BeforeSet => "before_set",
            Self::AfterSet => "after_set",
            Self::BeforeDelete => "before_delete",
            Self::AfterDelete => "after_delete",
            Self::AfterReconcile => "after_reconcile",
        }
    }
}

/// A change of one record: its stored fields before and after, and who made it.
#[derive(Clone, Copy)]
pub(super) struct Change<'a> {
    pub(super) stored: [Option<&'a Map>; 2],
    pub(super) origin: &'a Origin,
}

impl<'a> Change<'a> {
    pub(super) fn of(records: [Option<&'a Record>; 2], origin: &'a Origin) -> Self {
        let stored = records.map(|it| Some(&it?.content.fields));
        Self { stored, origin }
    }
}

/// The change that a hook runs for. The records have their primary key and their secrets.
pub(crate) struct Invocation<'a> {
    pub(crate) declaration: &'a Declaration,
    pub(crate) key: &'a KeyGuard<'a>,
    pub(crate) origin: &'a Origin,
    pub(crate) old: Option<Map>,
    pub(crate) new: Option<Map>,
}

#[derive(Default)]
pub(crate) struct HookTable([Option<Hook>; 5]);

impl HookTable {
    pub(crate) fn install(
        &mut self,
        stage: Stage,
        hook: impl Fn(&Invocation<'_>) -> HookResult + Send + Sync + 'static,
    ) {
        self.0[stage as usize] = Some(Box::new(hook));
    }

    pub(crate) fn has(&self, stage: Stage) -> bool {
        self.0[stage as usize].is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// Runs a hook, if there is one.
    pub(super) fn run(
        &self,
        stage: Stage,
        engine: &Engine,
        key: &KeyGuard<'_>,
        Change { stored, origin }: Change<'_>,
    ) -> Result<(), HookFailure> {
        let Some(hook) = &self.0[stage as usize] else {
            return Ok(());
        };
        let declaration = &*engine.rules.declaration;
        let schema = &declaration.schema;
        let [old, new] =
            stored.map(|fields| Some(schema.with_key(key.key(), &schema.served(fields?))));
        let invocation = Invocation {
            declaration,
            key,
            origin,
            old,
            new,
        };
        let shown = stored.into_iter().flatten();
        engine
            .published
            .call_hook(stage.name(), shown, || hook(&invocation))
    }
}
