//! The choices that a namespace makes.

use std::time::Duration;

use crate::choice::choice;

choice! {
    /// Where a namespace keeps its records.
    #[derive(Default)]
    Storage {
        /// A `.mix` file that may be edited by hand.
        #[default]
        Mix = "mix",
        /// A `.toml` file that may be edited by hand.
        Toml = "toml",
        /// A table in the service's SQLite database.
        Sqlite = "sqlite",
        /// The process's memory; nothing outlives it.
        Memory = "memory",
    }
}

choice! {
    /// What a hand edit of the record file leads to.
    #[derive(Default)]
    ExternalEditPolicy {
        /// A valid edit takes effect and is audited.
        #[default]
        ReconcileAndContinue = "reconcile_and_continue",
        /// The namespace is held until an operator acknowledges the edit or undoes it.
        RefuseStartup = "refuse_startup",
    }
}

choice! {
    /// What becomes of a save that was made from an earlier version of the record file.
    #[derive(Default)]
    StaleSaves {
        /// Only what the person changed takes effect. The file has a revision line.
        #[default]
        Merge = "merge",
        /// The file is always the master, so every save is taken whole.
        Replace = "replace",
    }
}

choice! {
    /// Whether a set is finished once it is committed.
    #[derive(Default)]
    LifecycleMode {
        /// It is; a failed `after_set` hook is only a warning.
        #[default]
        Simple = "simple",
        /// The record is provisioning until `after_set` makes it active or failed.
        Saga = "saga",
    }
}

choice! {
    /// What a delete leaves behind.
    #[derive(Default)]
    DeleteMode {
        /// A tombstone, so that the key's versions go on if it is set again.
        #[default]
        Soft = "soft",
        /// Nothing; the key starts again at version 1.
        Hard = "hard",
    }
}

choice! {
    /// What a record event carries.
    #[derive(Default)]
    SubscribePayload {
        /// The key, the version and the names of the changed fields.
        #[default]
        Pointer = "pointer",
        /// The new fields as well. No field may be secret.
        Full = "full",
    }
}

choice! {
    /// Whether the schema has a public view.
    #[derive(Default)]
    SchemaPublic {
        /// A caller with the capability may see it.
        #[default]
        Allow = "allow",
        /// It is refused to everyone.
        Deny = "deny",
    }
}

choice! {
    /// Which verbs are served. Each level includes those below it.
    #[derive(Default, PartialOrd, Ord)]
    ConformanceLevel {
        /// `HELP`, `INFO` and `QUIT`.
        L0 = "L0",
        /// get, list and describe.
        L1 = "L1",
        /// watch, and the `props.changed` topic.
        L2 = "L2",
        /// The retained `world.<svc>` topic.
        L3 = "L3",
        /// set, delete and validate.
        L4 = "L4",
        /// audit.watch.
        #[default]
        L5 = "L5",
    }
}

/// How far back a watch may start: whichever of the two bounds is reached first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayWindow {
    /// The most events. The default is 1024.
    pub events: usize,
    /// The greatest age. The default is one hour.
    pub age: Duration,
}

impl ReplayWindow {
    /// A window of the last `events` events that are no older than `age`.
    pub const fn new(events: usize, age: Duration) -> Self {
        Self { events, age }
    }
}

impl Default for ReplayWindow {
    fn default() -> Self {
        Self::new(1024, Duration::from_hours(1))
    }
}
