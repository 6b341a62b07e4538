//! The five promises, checked on a daemon that has recovered.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use mixprops::{EventKind, Namespace, OutageKind, RecordEvent};
use mixprops_admin::{Status, status};

use super::operator::{SLIP, Style};
use super::recorder::{ADDED_KEY, Witness};
use super::run::Run;
use super::story::{EDITED, FIRST, Plot, TRANSACTED};
use crate::accounts::{Records, SECRET, contains, quota, read_all};
use crate::simulated::{JOURNAL, SIDECAR, STATE};

/// How a promise was broken.
pub(super) type Checked<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}
pub(super) use ensure;

impl Run {
    /// Starts the daemon, does what its operator would be asked to, checks every promise, and
    /// has it take a write of `probe`.
    pub(super) fn verify(&self, probe: &str) -> Checked {
        let was_saving = (self.recorder().witness.saves.iter()).any(|s| s.unfinished.is_some());
        self.start();
        let Some(accounts) = self.namespace() else {
            return Err(format!("it does not start: {:?}", self.recorder().errors));
        };
        if was_saving {
            self.settle();
        }
        self.lift_outage(&accounts)?;
        self.check_state(&accounts)?;
        let nseq = self.recorder().witness.seen.len();
        self.write(probe);
        let recorder = self.recorder();
        let took_it = recorder.witness.seen.len() == nseq + 1;
        ensure!(took_it, "it takes no write: {:?}", recorder.errors);
        drop(recorder);
        self.disk.unhook();
        self.tidy();
        self.check_state(&accounts)?;
        self.check_copies()?;
        self.check_files()
    }

    pub(super) fn live_text(&self) -> String {
        let image = self.disk.image();
        String::from_utf8_lossy(image.read(self.story.record_file()).unwrap_or_default()).into()
    }

    /// Promise 2: only a real edit, or real damage, may hold or break the namespace.
    fn lift_outage(&self, accounts: &Namespace) -> Checked {
        if self.live_text().ends_with(SLIP) {
            let kind = accounts.outage().map(|outage| outage.kind);
            ensure!(kind == Some(OutageKind::Broken), "a slip went unseen");
            self.check_saves()?;
            let (mut recorder, line) = (self.recorder(), self.story.line(ADDED_KEY, EDITED));
            recorder.witness.saves.clear();
            recorder.save(Style::ByRename, ADDED_KEY, line, |t| t.replace(SLIP, ""));
            drop(recorder);
            self.settle();
        }
        let is_guarded = self.story.plot == Plot::Acknowledgement || self.story.loses_history();
        if let Some(outage) = accounts.outage().filter(|_| is_guarded) {
            let earlier = self.recorder().witness.acknowledged.clone();
            self.acknowledge();
            let is_news = self.recorder().witness.acknowledged != earlier;
            ensure!(is_news, "an acknowledgement did not hold: {outage}");
            self.settle();
        }
        (accounts.outage()).map_or(Ok(()), |outage| Err(outage.message))
    }

    fn check_state(&self, accounts: &Namespace) -> Checked {
        // Promise 1: the recorder has compared the history with all that was seen of it.
        let witness = {
            let mut recorder = self.recorder();
            recorder.observe();
            ensure!(recorder.breaches.is_empty(), "{}", recorder.breaches[0]);
            recorder.witness.clone()
        };
        let is_transacted = |event: &&RecordEvent| {
            self.story.plot == Plot::Transaction
                && event.kind != EventKind::Reconciled
                && TRANSACTED.contains(&&*event.key)
        };
        let transacted = witness.seen.iter().filter(is_transacted).count();
        ensure!(
            transacted % TRANSACTED.len() == 0,
            "only a part of a transaction took effect"
        );
        let explained = self.explain(&witness)?;
        let records = explained.iter().map(|(key, &(version, amount))| {
            let mut fields = quota(amount);
            fields.insert("password", format!("{SECRET}-{key}"));
            (key.clone(), (version, fields))
        });
        let nseq = self.story.first_nseq() + witness.seen.len() as u64;
        let (expected, found) = (Ok((nseq, Records::from_iter(records))), read_all(accounts));
        ensure!(found == expected, "it has {found:?}, not {expected:?}");

        // Promise 4, and the rest of promise 2: the file is what the events say, to the byte.
        let quotas = explained.into_iter().map(|(key, (_, quota))| (key, quota));
        let (expected, text) = (self.story.text(&quotas.collect()), self.live_text());
        // What the daemon adds it spells in its own way. It adds bob again if a save was made from
        // a text whose deletion of him never counted.
        let is_respelt = |line: &str| {
            line.starts_with("bob")
                && witness.asked.contains("bob")
                && witness.edited.contains(ADDED_KEY)
        };
        let compared = |text: &str| {
            let lines = text.split_inclusive('\n');
            String::from_iter(
                lines.filter(|it| !it.starts_with("# mixprops revision ") && !is_respelt(it)),
            )
        };
        let is_as_explained = compared(&text) == compared(&expected)
            || matches!(self.story.plot, Plot::FirstStart | Plot::MergeOfNewSecret);
        ensure!(is_as_explained, "the file is\n{text}\nnot\n{expected}");
        self.check_saves()
    }

    /// The version and quota of each record, if every event has a cause.
    fn explain(&self, witness: &Witness) -> Checked<BTreeMap<String, (u64, i64)>> {
        let (story, earlier) = (&self.story, self.story.earlier_keys());
        let known = earlier.iter().filter(|_| !story.adopts());
        let mut records = BTreeMap::from_iter(known.map(|key| (key.to_string(), (1, FIRST))));
        for (event, nseq) in witness.seen.iter().zip(story.first_nseq() + 1..) {
            ensure!(event.nseq == nseq, "nseq has a gap at {event:?}");
            let old = records.remove(&event.key);
            let is_readopted = story.loses_history() && event.acknowledged_by.is_some();
            let floor = old.map_or(is_readopted.into(), |(version, _)| version);
            ensure!(event.version == floor + 1, "a version is wrong: {event:?}");
            let new = if event.kind == EventKind::Reconciled {
                Some(self.explain_edit(witness, event, old.map(|(_, quota)| quota))?)
            } else {
                let was_asked = witness.asked.contains(&event.key);
                ensure!(was_asked, "a refused write took effect: {event:?}");
                story.written(&event.key)
            };
            records.extend(new.map(|quota| (event.key.clone(), (event.version, quota))));
        }
        Ok(records)
    }

    fn explain_edit(
        &self,
        witness: &Witness,
        event: &RecordEvent,
        old: Option<i64>,
    ) -> Checked<i64> {
        let is_guarded = self.story.plot == Plot::Acknowledgement
            || (self.story.loses_history() && old.is_none());
        let let_in = event.acknowledged_by.as_deref().unwrap_or_default();
        let is_let_in = let_in.contains(&event.key) || (!is_guarded && let_in.is_empty());
        let follows_new_history =
            self.story.loses_history() && let_in.is_empty() && event.key == ADDED_KEY;
        ensure!(
            is_let_in || follows_new_history,
            "nobody acknowledged {event:?}"
        );
        match (witness.edited.contains(&event.key), old) {
            (true, None | Some(FIRST)) => Ok(EDITED),
            (false, None) if self.story.adopts() => Ok(FIRST),
            _ => Err(format!("a crash was taken for a hand edit: {event:?}")),
        }
    }

    /// Promise 3: a save is in the live file, or whole in a conflict copy.
    fn check_saves(&self) -> Checked {
        let (saves, text) = (self.recorder().witness.saves.clone(), self.live_text());
        for save in saves.iter().filter(|save| !text.contains(&save.line)) {
            let image = self.disk.image();
            let mut files = image.files();
            files.retain(|path, _| path.contains("/copies/conflict-") || path.ends_with(".staged"));
            let is_kept = (files.values()).any(|file| file.cached == save.text.as_bytes());
            ensure!(is_kept, "a save was lost: {save:?}");
        }
        Ok(())
    }

    /// What a hand edit or a new history replaced is there to go back to.
    fn check_copies(&self) -> Checked {
        let story = &self.story;
        let replaced = match story.plot {
            Plot::NewHistory => JOURNAL.to_owned(),
            _ if story.merges() => {
                let (status, image) = (self.status(), self.disk.image());
                let copy = serde_json::to_value(status.last_save).unwrap()["copy"]
                    .as_str()
                    .map(str::to_owned);
                ensure!(
                    copy.is_none_or(|copy| image
                        .read(copy)
                        .is_ok_and(|it| contains(it, "# Mail accounts"))),
                    "the merged save is not kept"
                );
                return Ok(());
            }
            _ if self.live_text().contains(&story.line("cat", EDITED)) => story.record_file(),
            _ => return Ok(()),
        };
        let (image, earlier) = (self.disk.image(), story.image.read(&replaced).unwrap());
        let mut files = image.files().into_iter();
        let is_kept = files.any(|(path, file)| path.contains("/copies/") && file.cached == earlier);
        ensure!(is_kept, "there is no copy of the earlier {replaced}");
        Ok(())
    }

    fn status(&self) -> Status {
        let statuses = status(&self.disk.host(), Path::new(STATE), None, Duration::ZERO);
        statuses.unwrap().remove(0)
    }

    /// Promise 5, and no litter.
    fn check_files(&self) -> Checked {
        let recorder = self.recorder();
        let told = format!("{:?}{:?}", recorder.errors, recorder.witness.seen);
        ensure!(!told.contains(SECRET), "a secret was told: {told}");
        let image = self.disk.image();
        for (path, file) in image.files() {
            let is_litter = path.contains("/.") && !path.ends_with("/.gitignore");
            ensure!(!is_litter, "{path} was left behind");
            let is_copy = [
                "/accepted.",
                "/conflict-",
                "/before-edit-",
                "/merged-",
                "/secrets.vault",
                ".staged",
            ]
            .map(|n| path.contains(n));
            let may_tell = !path.starts_with(SIDECAR) || is_copy.contains(&true);
            let is_private = may_tell && file.mode == 0o600;
            ensure!(
                is_private || !contains(&file.cached, SECRET),
                "{path} has a secret"
            );
        }
        Ok(())
    }
}
