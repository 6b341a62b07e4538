//! Hooks that are programs, from a service file.

use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use mixdata::{Map, Value};
use mixprops_backends::Origin;
use mixprops_schema::CommandHooks;
use parking_lot::Mutex;
use serde::Serialize;

use super::key_locks::KeyLocks;
use super::process::{self, Ending, Turn};
use super::table::{Invocation, Stage};
use crate::api::HookResult;
use crate::engine::NoVerdict;

/// What all the hooks of a service share.
#[derive(Default)]
pub(crate) struct Site {
    pub(crate) key_locks: Arc<KeyLocks>,
    socket: Mutex<Option<PathBuf>>,
}

impl Site {
    /// Where the service listens, as an absolute path.
    pub(crate) fn socket(&self) -> Option<PathBuf> {
        self.socket.lock().clone()
    }

    pub(crate) fn set_socket(&self, socket: &Path) {
        *self.socket.lock() = path::absolute(socket).ok();
    }
}

/// Makes the programs of one namespace.
#[derive(Clone)]
pub(crate) struct Programs {
    pub(crate) site: Arc<Site>,
    /// The service file's, which they are run from.
    pub(crate) folder: PathBuf,
    pub(crate) timeout: Duration,
    /// Absolute, like `folder`.
    pub(crate) state_dir: PathBuf,
    pub(crate) lock_file: PathBuf,
}

impl Programs {
    /// The program that the setting `hook` gives these `arguments` for.
    pub(crate) fn program(&self, hook: &'static str, arguments: Vec<String>) -> Program {
        Program {
            hook,
            arguments,
            setting: self.clone(),
        }
    }

    /// Those of `hooks` that run for one key.
    pub(crate) fn for_keys(&self, hooks: &CommandHooks) -> impl Iterator<Item = (Stage, Program)> {
        let stages = [
            (Stage::BeforeSet, &hooks.before_set),
            (Stage::AfterSet, &hooks.after_set),
            (Stage::BeforeDelete, &hooks.before_delete),
            (Stage::AfterDelete, &hooks.after_delete),
            (Stage::AfterReconcile, &hooks.after_reconcile),
        ];
        stages.into_iter().filter_map(|(stage, arguments)| {
            Some((stage, self.program(stage.name(), arguments.clone()?)))
        })
    }
}

pub(crate) struct Program {
    hook: &'static str,
    arguments: Vec<String>,
    setting: Programs,
}

/// What every program is told, besides its own input.
#[derive(Serialize)]
struct Told<'a, T> {
    #[serde(flatten)]
    input: &'a T,
    actor: Option<&'a str>,
    cause: Option<&'a str>,
    socket: Option<&'a str>,
    state_dir: Option<&'a str>,
}

impl Program {
    pub(crate) fn run_for_key(&self, call: &Invocation<'_>) -> HookResult {
        let input = Map::from([
            ("namespace", Value::from(&call.declaration.name)),
            ("key", call.key.key().into()),
            ("old", call.old.clone().into()),
            ("new", call.new.clone().into()),
        ]);
        // No hook of a key runs beside another.
        self.run_for(
            &format!("key {}", call.key.key()),
            &input,
            Some(call.origin),
        )
    }

    /// Runs it with `input`, a struct or a map, as JSON on its standard input, for
    /// a change that has this `origin`.
    /// The error may have secrets, so call this within `Published::call_hook`.
    pub(crate) fn run(&self, input: &impl Serialize, origin: Option<&Origin>) -> HookResult {
        self.run_for(self.hook, input, origin)
    }

    /// Two runs for one `subject` never overlap.
    fn run_for(
        &self,
        subject: &str,
        input: &impl Serialize,
        origin: Option<&Origin>,
    ) -> HookResult {
        let (setting, socket) = (&self.setting, self.setting.site.socket());
        let (name, arguments) = self.arguments.split_first().ok_or("the command is empty")?;
        let told = Told {
            input,
            actor: origin.map(|it| &*it.actor),
            cause: origin.and_then(|it| it.cause.as_deref()),
            socket: socket.as_deref().and_then(Path::to_str),
            state_dir: setting.state_dir.to_str(),
        };
        // `Command` leaves it open which folder a relative program is taken from.
        let mut command = Command::new(if name.contains('/') {
            setting.folder.join(name)
        } else {
            name.into()
        });
        command.args(arguments).current_dir(&setting.folder);
        // No variable can hold a NUL.
        let [actor, cause] = [told.actor, told.cause].map(|it| Some(it?.replace('\0', " ")));
        for (variable, value) in [
            ("MIXPROPS_HOOK", Some(OsStr::new(self.hook))),
            ("MIXPROPS_ACTOR", actor.as_deref().map(OsStr::new)),
            ("MIXPROPS_CAUSE", cause.as_deref().map(OsStr::new)),
            ("MIXPROPS_SOCKET", socket.as_deref().map(Path::as_os_str)),
            ("MIXPROPS_STATE_DIR", Some(setting.state_dir.as_os_str())),
            // Or a daemon that the hook starts would report as this one.
            ("NOTIFY_SOCKET", None),
        ] {
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }

        let (input, timeout) = (serde_json::to_vec(&told)?, setting.timeout);
        let turn = Turn::take(&setting.lock_file, subject, timeout).ok_or_else(|| {
            let lock_file = setting.lock_file.display();
            NoVerdict(format!(
                "{name} was not run: an earlier run has not ended, and still has {lock_file} open"
            ))
        })?;
        let ending = process::run(&command, &input, timeout, turn, &setting.site.key_locks)
            .map_err(|error| NoVerdict(format!("cannot run {name}: {error}")))?;
        let timed_out = || format!("{name} timed out after {} s", timeout.as_secs_f64());
        Err(match ending {
            Ending::Exited(status, _) if status.success() => return Ok(()),
            Ending::Exited(status, said) if said.trim_ascii().is_empty() => {
                format!("{name} ended with {status}").into()
            }
            Ending::Exited(_, said) => String::from_utf8_lossy(&said).into(),
            Ending::Killed => NoVerdict(timed_out()).into(),
            Ending::Survived(id) => NoVerdict(format!(
                "{}, and its process {id} cannot be killed",
                timed_out()
            ))
            .into(),
        })
    }
}
