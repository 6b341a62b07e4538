//! All that is wrong with a transaction, and how each kind of caller is told of it.

use mixdata::Value;
use mixprops_schema::{Faults, MAX_KEY_BYTES, Violation};
use mixprops_text::Layout;

use super::request::Step;
use crate::api::{Error, ErrorCode};

#[derive(Clone)]
pub(crate) struct Refusal(Box<Body>);

#[derive(Clone)]
struct Body {
    /// The first of the weightiest faults, which gives the whole its code.
    lead: Error,
    lead_step: Option<usize>,
    faults: Faults<Violation>,
}

/// A fault of the request as a whole.
impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::of_step(None, error)
    }
}

impl Refusal {
    /// The `error` of the step at this position, if it is one step's.
    pub(crate) fn of_step(step: Option<usize>, error: Error) -> Self {
        let faults = error.as_faults();
        Self::new(step, error, faults)
    }

    /// Others have the values of these unique fields.
    pub(super) fn of_clashes(step: Option<usize>, clashes: Vec<Violation>) -> Self {
        let message = Error::from(clashes.clone()).to_string();
        Self::new(step, Error::new(ErrorCode::Conflict, message), clashes)
    }

    fn new(step: Option<usize>, lead: Error, violations: Vec<Violation>) -> Self {
        let mut faults = Faults::default();
        faults.extend(violations.into_iter().map(|mut fault| {
            fault.op = step;
            fault
        }));
        Self(Box::new(Body {
            lead,
            lead_step: step,
            faults,
        }))
    }

    /// Adds a later refusal to what has been `found`.
    pub(crate) fn add_to(self, found: &mut Option<Self>) {
        let Some(Self(earlier)) = found else {
            *found = Some(self);
            return;
        };
        // A caller who read too early should read again, whatever else then went wrong.
        let weight = |error: &Error| match error.code() {
            ErrorCode::VersionMismatch => 2,
            ErrorCode::ValidationError => 1,
            _ => 0,
        };
        let Body {
            lead,
            lead_step,
            faults,
        } = *self.0;
        if weight(&lead) > weight(&earlier.lead) {
            (earlier.lead, earlier.lead_step) = (lead, lead_step);
        }
        earlier.faults.extend(faults.into_vec());
    }

    pub(crate) fn code(&self) -> ErrorCode {
        self.0.lead.code()
    }

    /// The step that the code is about.
    pub(crate) fn step(&self) -> Option<usize> {
        self.0.lead_step
    }

    /// Only the error of that step.
    pub(super) fn into_lead(self) -> (Option<usize>, Error) {
        (self.0.lead_step, self.0.lead)
    }

    /// Every fault, for a caller who made one step.
    pub(crate) fn into_faults(self) -> Vec<Violation> {
        let mut faults = self.0.faults.into_vec();
        faults.iter_mut().for_each(|fault| fault.op = None);
        faults
    }

    /// For a caller who made one step.
    pub(crate) fn alone(self) -> Error {
        match self.code() {
            ErrorCode::ValidationError => self.into_faults().into(),
            _ => self.0.lead,
        }
    }

    /// For a caller who numbered the `steps`.
    pub(crate) fn by_op(self, steps: &[Step]) -> Error {
        let Body {
            lead,
            lead_step,
            faults,
        } = *self.0;
        let Some(lead_step) = lead_step else {
            return lead;
        };
        let name_op = |op: usize| {
            let key = &steps[op].key;
            let key = Value::from(&key[..key.floor_char_boundary(MAX_KEY_BYTES)]);
            format!("op {op} ({key}): ")
        };
        // The only op needs no name.
        let named = |fault: &Violation| fault.op.filter(|_| steps.len() > 1);
        let told =
            |fault: &Violation| format!("{}{fault}", named(fault).map(name_op).unwrap_or_default());
        lead.with_faults(faults.into_vec(), told).at_op(lead_step)
    }

    /// For a caller who gave the `steps` as a file: each path starts at its top.
    pub(crate) fn by_place(self, layout: Layout<'_>, steps: &[Step]) -> Error {
        let Body {
            lead,
            lead_step,
            faults,
        } = *self.0;
        if lead_step.is_none() {
            return lead;
        }
        let mut faults = faults.into_vec();
        for fault in &mut faults {
            if let Some(step) = fault.op.take().filter(|_| fault.omitted == 0) {
                fault.field_path = layout.path(&steps[step].key, &fault.field_path);
            }
        }
        lead.with_faults(faults, ToString::to_string)
    }
}
