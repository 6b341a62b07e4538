//! Places in a history, by number or by time.

use std::time::SystemTime;

use mixprops_backends::{Event, History};

use crate::error::{AdminError, ErrorKind, Result};
use crate::view::View;

/// A place in a history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// Just after the event with this number.
    After(u64),
    /// By the clock.
    Time(SystemTime),
}

/// A stretch of a history, which may be open at either end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    /// Its start.
    pub since: Option<Moment>,
    /// Its end.
    pub until: Option<Moment>,
}

impl Period {
    pub(crate) fn contains(self, event: &Event) -> bool {
        let has_begun = |since| match since {
            Moment::After(nseq) => event.nseq > nseq,
            Moment::Time(time) => SystemTime::from(event.at) >= time,
        };
        self.since.is_none_or(has_begun) && self.until.is_none_or(|until| until.has_seen(event))
    }
}

impl Moment {
    fn has_seen(self, event: &Event) -> bool {
        match self {
            Self::After(nseq) => event.nseq <= nseq,
            Self::Time(time) => SystemTime::from(event.at) <= time,
        }
    }

    /// Whether events that came after it are no longer kept.
    pub(crate) fn is_forgotten(self, history: &History) -> bool {
        history.events.first().is_some_and(|first| match self {
            Self::After(nseq) => nseq < first.nseq - 1,
            Self::Time(_) => first.nseq > 1 && !self.has_seen(first),
        })
    }

    /// Fails for a number that no event has had yet.
    pub(crate) fn require_past(self, view: &View<'_>) -> Result<()> {
        let (name, last) = (&view.namespace.name, view.history.ledger.nseq);
        match self {
            Self::After(nseq) if nseq > last => Err(ErrorKind::NotFound.because(format_args!(
                "{name} has no event {nseq}; its last is {last}\n\
                 A number alone names an event. Write a time as 2026-03-02, 14:30 or 2h"
            ))),
            _ => Ok(()),
        }
    }

    /// The number of the last event by then, if the records of that time can be worked out. Nobody
    /// saw the records in the middle of a transaction, so that counts as its end.
    pub(crate) fn nseq(self, view: &View<'_>) -> Result<u64> {
        self.require_past(view)?;
        let last = match self {
            Self::After(nseq) => Some(nseq).filter(|_| !self.is_forgotten(&view.history)),
            Self::Time(_) => {
                let last = view.history.events.iter().rfind(|it| self.has_seen(it));
                last.map(|event| event.nseq)
            }
        };
        let last = last.ok_or_else(|| before_history(view))?;
        let event = view.history.events.iter().rfind(|it| it.nseq == last);
        Ok(event.map_or(last, Event::transaction))
    }
}

/// Where the history begins, as a sentence.
pub(crate) fn beginning(view: &View<'_>) -> String {
    let name = &view.namespace.name;
    match view.history.events.first() {
        Some(Event { nseq, at, .. }) => {
            format!("the history of {name} begins with event {nseq}, at {at}")
        }
        None => format!("{name} has no events yet"),
    }
}

fn before_history(view: &View<'_>) -> AdminError {
    let beginning = beginning(view);
    ErrorKind::NotFound.because(format_args!(
        "the records of that time are not known: {beginning}"
    ))
}
