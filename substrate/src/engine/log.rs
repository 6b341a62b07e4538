//! The recent events, as they are kept for watchers: with no values, unless watchers are sent records.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::{iter, mem};

use mixprops_backends::{
    AuditKey, Change, Content, Event, Ledger, Record, Rewind, Transition, Undo, is_within,
};
use mixprops_schema::{Declaration, SubscribePayload, enclosing_secret};

/// The whole records that are kept take about this much for each event.
const RECORD_BYTES_PER_EVENT: usize = 512;

/// However large a record is, one of this many versions is kept whole.
const MOST_STEPS: usize = 256;

/// Events with no gap, oldest first.
#[derive(Default)]
pub(super) struct Log {
    pub(super) events: VecDeque<Arc<Logged>>,
    /// The last event of each large record that watchers are sent.
    large: HashMap<String, Arc<Logged>>,
}

/// An event, and all that it takes to tell a watcher of it.
pub(crate) struct Logged {
    pub(crate) event: Event,
    payload: Payload,
}

enum Payload {
    None,
    Whole(Arc<Record>),
    /// The event changes what an earlier one left, and is this many steps from a whole record.
    After(Arc<Logged>, usize),
}

impl Log {
    /// Of the last `events` of a history that has come to `ledger`.
    pub(super) fn of(events: Vec<Event>, ledger: &Ledger, declaration: &Declaration) -> Self {
        let (schema, mut log, mut rewind) =
            (&declaration.schema, Self::default(), Rewind::new(ledger));
        if !sends_records(declaration) {
            events
                .into_iter()
                .for_each(|event| log.keep(event, Payload::None));
            return log;
        }
        for event in events.iter().rev() {
            rewind.undo(&mut Undo::from(event));
        }
        for event in events {
            rewind.redo(&event);
            let Some((new, content)) = event
                .new
                .as_ref()
                .zip(rewind.at(&event.key).content.as_mut())
            else {
                log.keep(event, Payload::None);
                continue;
            };
            // Of the keys that a daemon's struct ignored, a history has only the masks.
            let masked = content.masks().map(|(path, _)| path);
            content.hidden = masked
                .filter(|it| enclosing_secret(schema, it).is_none())
                .collect();
            let head = new.with_content(Content::default());
            log.keep_with(event, content, || {
                Arc::new(head.with_content(content.clone()))
            });
        }
        // Later events go on from records that have no masks.
        log.large.clear();
        log
    }

    /// Adds an event that has been committed.
    pub(super) fn push(
        &mut self,
        transition: Transition,
        declaration: &Declaration,
        audit_key: &AuditKey,
    ) {
        let sent = transition
            .record
            .as_ref()
            .filter(|_| sends_records(declaration));
        if let Some(record) = sent.filter(|_| self.large.contains_key(&*transition.event.key)) {
            let event = transition.told(&declaration.schema, audit_key);
            return self.keep_with(event, &record.content, || record.clone());
        }
        let Transition {
            mut event, record, ..
        } = transition;
        let in_saga = record.as_ref().filter(|it| it.lifecycle.is_some());
        event.new = in_saga.map(|it| Box::new(it.with_content(Content::default())));
        match record.filter(|_| sends_records(declaration)) {
            Some(record) => self.keep_with(event, &record.content, || record.clone()),
            None => self.keep(event, Payload::None),
        }
    }

    /// Drops all but the last `count` events.
    pub(super) fn trim(&mut self, count: usize) {
        for logged in self.events.drain(..self.events.len().saturating_sub(count)) {
            let key = &*logged.event.key;
            if self
                .large
                .get(key)
                .is_some_and(|last| Arc::ptr_eq(last, &logged))
            {
                self.large.remove(key);
            }
        }
        self.events
            .shrink_to(self.events.len().saturating_mul(4).max(64));
    }

    /// Keeps an `event` that has left `content`, and now and then the `whole` record.
    fn keep_with(
        &mut self,
        mut event: Event,
        content: &Content,
        whole: impl FnOnce() -> Arc<Record>,
    ) {
        let fits = |steps| is_within(steps * RECORD_BYTES_PER_EVENT, content.fields.values());
        let earlier = self.large.remove(&*event.key).map(|it| match it.payload {
            Payload::After(_, steps) => (it, steps + 1),
            _ => (it, 1),
        });
        let payload = match (earlier, &mut event.new) {
            (Some((earlier, steps)), Some(new)) if steps < MOST_STEPS && !fits(steps) => {
                new.content.hidden.clone_from(&content.hidden);
                Payload::After(earlier, steps)
            }
            _ => Payload::Whole(whole()),
        };
        self.keep(event, payload);
        if let Some(last) = self.events.back().filter(|_| !fits(1)) {
            self.large.insert(last.event.key.clone(), last.clone());
        }
    }

    fn keep(&mut self, mut event: Event, payload: Payload) {
        if event.change == Change::Deleted {
            self.large.remove(&*event.key);
        }
        (event.paths, event.old) = (Some(event.public_paths()), None);
        if let Some(new) = event
            .new
            .as_mut()
            .filter(|_| !matches!(payload, Payload::After(..)))
        {
            new.content = Content::default();
        }
        self.events.push_back(Arc::new(Logged { event, payload }));
    }
}

impl Logged {
    /// The record as the event left it, if watchers are sent that.
    pub(crate) fn record(&self) -> Option<Cow<'_, Record>> {
        let mut steps = Vec::from_iter(iter::successors(Some(self), |it| match &it.payload {
            Payload::After(earlier, _) => Some(earlier),
            _ => None,
        }));
        let Payload::Whole(whole) = &steps.pop()?.payload else {
            return None;
        };
        let mut record = Cow::Borrowed(&**whole);
        for Self { event, .. } in steps.into_iter().rev() {
            let (record, new) = (record.to_mut(), event.new.as_ref()?);
            let mut content = mem::take(&mut record.content);
            content.take_over(&event.changed, &new.content);
            content.hidden.clone_from(&new.content.hidden);
            *record = new.with_content(content);
        }
        Some(record)
    }
}

fn sends_records(declaration: &Declaration) -> bool {
    declaration.subscribe_payload == SubscribePayload::Full
}
