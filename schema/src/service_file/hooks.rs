//! The commands that a service file runs around writes.

use std::time::Duration;

use mixdata::Value;

use crate::Violation;
use crate::settings::{Read, Setting, Settings};

/// The hooks of one namespace. Each is a program and its arguments, and is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandHooks {
    /// May refuse the whole state that a change would leave.
    pub check: Option<Vec<String>>,
    /// May refuse a set.
    pub before_set: Option<Vec<String>>,
    /// Runs once a set is committed; in a saga it decides the outcome.
    pub after_set: Option<Vec<String>>,
    /// May refuse a delete.
    pub before_delete: Option<Vec<String>>,
    /// Runs once a delete is committed.
    pub after_delete: Option<Vec<String>>,
    /// Runs for each record of an accepted hand edit.
    pub after_reconcile: Option<Vec<String>>,
    /// Puts the whole state into effect, at the start and after changes.
    pub on_change: Option<Vec<String>>,
    /// How long each may run.
    pub timeout: Duration,
    /// Each hook that is set, with the program that it names.
    pub programs: Vec<(&'static str, String)>,
}

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

impl Default for CommandHooks {
    fn default() -> Self {
        Self {
            check: None,
            before_set: None,
            after_set: None,
            before_delete: None,
            after_delete: None,
            after_reconcile: None,
            on_change: None,
            timeout: DEFAULT_TIMEOUT,
            programs: Vec::new(),
        }
    }
}

pub(super) fn read_hooks(value: &Value) -> Read<Option<CommandHooks>> {
    Settings::read(value, |settings| {
        let mut programs = Vec::new();
        let mut command = |name| {
            let Command(words) = settings.get(name)?;
            programs.extend(words.first().map(|program| (name, program.clone())));
            Some(words)
        };
        let hooks = CommandHooks {
            check: command("check"),
            before_set: command("before_set"),
            after_set: command("after_set"),
            before_delete: command("before_delete"),
            after_delete: command("after_delete"),
            after_reconcile: command("after_reconcile"),
            on_change: command("on_change"),
            timeout: settings.get("timeout_s").unwrap_or(DEFAULT_TIMEOUT),
            programs,
        };
        if hooks.timeout.is_zero() {
            let message = "no hook can finish in 0 seconds";
            settings.report(Violation::new("timeout_s", message));
        }
        Some(hooks)
    })
}

struct Command(Vec<String>);

impl Setting for Command {
    fn read(value: &Value) -> Result<Self, Violation> {
        let hint =
            r#"list the program and its arguments, as in ["./notify", "--quiet"]; no shell is run"#;
        let words = Vec::<String>::read(value).map_err(|fault| fault.with_hint(hint))?;
        if words.first().is_none_or(String::is_empty) {
            return Err(Violation::whole("the hook names no program").with_hint(hint));
        }
        Ok(Self(words))
    }
}
