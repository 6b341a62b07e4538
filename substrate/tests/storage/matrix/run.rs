//! One life of a daemon on a simulated disk, with its callers and its operator.

use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use mixprops::{Map, Namespace, Op, Service};
use parking_lot::{Mutex, MutexGuard};

use super::operator::Style;
use super::recorder::{Recorder, Script, Witness};
use super::story::{EDITED, FIRST, Story};
use crate::accounts::{SECRET, quota};
use crate::sim::{Image, SimDisk, Verdict};
use crate::simulated::{SIDECAR, acknowledge};

pub(super) struct Run {
    pub(super) story: Arc<Story>,
    pub(super) disk: SimDisk,
    service: Mutex<Option<Service>>,
    recorder: Arc<Mutex<Recorder>>,
}

impl Run {
    pub(super) fn new(story: &Arc<Story>, image: Image, witness: Witness, script: Script) -> Self {
        let disk = SimDisk::new(image);
        let recorder = Recorder {
            story: story.clone(),
            disk: disk.clone(),
            script,
            witness,
            namespace: None,
            steps: Vec::new(),
            points: Vec::new(),
            errors: Vec::new(),
            breaches: Vec::new(),
        };
        Self {
            story: story.clone(),
            disk,
            service: Mutex::default(),
            recorder: Arc::new(Mutex::new(recorder)),
        }
    }

    /// Tells the story from its outset.
    pub(super) fn of(story: &Arc<Story>, script: Script) -> Self {
        let run = Self::new(story, story.image.clone(), Witness::default(), script);
        story.tell(&run);
        let mut recorder = run.recorder();
        recorder.play_operator();
        recorder.finish_saves();
        recorder.mark(None);
        drop(recorder);
        run
    }

    pub(super) fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.recorder.lock()
    }

    pub(super) fn shared_recorder(&self) -> Arc<Mutex<Recorder>> {
        self.recorder.clone()
    }

    pub(super) fn namespace(&self) -> Option<Namespace> {
        self.recorder().namespace.clone()
    }

    /// From here on each step is recorded.
    pub(super) fn begin(&self) {
        let recorder = self.recorder.clone();
        (self.disk).before_each_step(move |step| recorder.lock().before(step));
    }

    /// Starts the daemon unless it is running.
    pub(super) fn start(&self) {
        if self.namespace().is_none() {
            match self.story.open(&self.disk) {
                Ok(service) => {
                    self.recorder().namespace = service.namespaces().next();
                    *self.service.lock() = Some(service);
                }
                Err(error) => self.recorder().errors.push(error.to_string()),
            }
        }
        self.returned();
    }

    pub(super) fn settle(&self) {
        self.tidy();
        self.returned();
    }

    /// Settles, and notes no point afterwards.
    pub(super) fn tidy(&self) {
        self.service.lock().iter().for_each(Service::settle);
    }

    fn returned(&self) {
        let mut recorder = self.recorder();
        recorder.mark(None);
        recorder.finish_saves();
        let outage = recorder.namespace.as_ref().and_then(Namespace::outage);
        recorder.errors.extend(outage.map(|outage| outage.message));
    }

    pub(super) fn write(&self, key: &str) {
        self.transact(&[key]);
    }

    pub(super) fn transact(&self, keys: &[&str]) {
        self.submit(keys);
        self.returned();
    }

    fn submit(&self, keys: &[&str]) {
        let Some(accounts) = self.namespace() else {
            return;
        };
        let mut first_tries = keys.to_vec();
        first_tries.retain(|&key| self.recorder().witness.asked.insert(key.to_owned()));
        let ops = keys
            .iter()
            .map(|&key| match self.story.written(key).map(quota) {
                Some(mut fields) => {
                    fields.extend(Map::from([("password", format!("{SECRET}-{key}"))]));
                    Op::set(key, fields)
                }
                None => Op::delete(key),
            });
        let nseq = accounts.transact(ops).map(|reply| reply.nseq);
        let mut recorder = self.recorder();
        recorder.observe();
        match nseq.map_err(|error| error.to_string()) {
            Ok(nseq) => {
                let seen = recorder
                    .witness
                    .seen
                    .iter()
                    .filter(|event| event.transaction == nseq);
                if !seen.map(|event| &event.key).eq(keys) {
                    (recorder.breaches).push(format!("the write of {keys:?} lacks an event"));
                }
            }
            Err(error) => {
                if !error.contains("outcome of the write is unknown") {
                    recorder
                        .witness
                        .asked
                        .retain(|key| !first_tries.contains(&&**key));
                }
                recorder.errors.push(error);
            }
        }
    }

    /// A write that will be refused leads, and is stalled while the others queue up behind it.
    pub(super) fn write_together(&self, keys: [&str; 3]) {
        let accounts = self.namespace().unwrap();
        let [stalled, released] = [(); 2].map(|()| Arc::new(Barrier::new(2)));
        let (is_stalled, is_released) = (stalled.clone(), released.clone());
        self.disk.before_each_step(move |_| {
            is_stalled.wait();
            is_released.wait();
            Verdict::Proceed
        });
        thread::scope(|scope| {
            let leader = scope.spawn(|| accounts.delete("nobody"));
            stalled.wait();
            self.begin();
            for key in keys {
                scope.spawn(move || self.submit(&[key]));
            }
            crate::accounts::wait_until(|| self.recorder().witness.asked.len() == keys.len());
            // The queue cannot be seen from outside. A writer that is late only commits later.
            thread::sleep(Duration::from_millis(1));
            released.wait();
            leader.join().unwrap().unwrap_err();
        });
        self.returned();
    }

    /// The story's own hand edit.
    pub(super) fn edit(&self, style: Style) {
        let [old, new] = [FIRST, EDITED].map(|quota| self.story.line("cat", quota));
        (self.recorder()).save(style, "cat", new.clone(), |text| text.replace(&old, &new));
    }

    /// The same edit, in a `buffer` from before the daemon's last write. A save that someone else has
    /// made meanwhile would be overwritten, so then it is made in that.
    pub(super) fn save_stale(&self, buffer: &str) {
        let [old, new] = [FIRST, EDITED].map(|quota| self.story.line("cat", quota));
        let mut recorder = self.recorder();
        let is_alone = recorder.witness.saves.is_empty();
        recorder.save(Style::HastyByRename, "cat", new.clone(), |text| {
            if is_alone { buffer } else { &text }.replace(&old, &new)
        });
    }

    /// The story goes on once the daemon has noticed: a sidecar that is gone before a daemon could
    /// say so is one that was never there.
    pub(super) fn remove_sidecar(&self) {
        self.disk.image().remove(SIDECAR).unwrap();
        self.disk.image().sync_all();
        let script = self.recorder().script;
        self.recorder().script = Script {
            omit: script.omit,
            ..Script::default()
        };
        self.settle();
        let mut recorder = self.recorder();
        recorder.script = script;
        recorder.points.clear();
        recorder.steps.clear();
    }

    /// Acknowledges the edit that there is, in the name of the keys that it touches.
    pub(super) fn acknowledge(&self) {
        let edited = self.recorder().witness.edited.clone();
        let result = acknowledge(&self.disk);
        let mut recorder = self.recorder();
        match result {
            Ok(keys) if recorder.witness.edited == edited => recorder.witness.acknowledged = keys,
            Ok(_) => {}
            Err(error) => recorder.errors.push(error.to_string()),
        }
        drop(recorder);
        self.returned();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // The process is dead, so it has no use for closing in good order.
        (self.disk).before_each_step(|_| Verdict::Fail(crate::sim::Fault::Io));
        let namespace = self.recorder().namespace.take();
        drop((namespace, self.service.lock().take()));
    }
}
