//! apply: makes the records as a file has them.

use mixdata::{Map, Segment, Value};
use mixprops_admin::RecordDiff;
use mixprops_backends::Lifecycle;
use mixprops_schema::ConformanceLevel::{L1, L4};
use mixprops_schema::{MASK, Patch, secret_places, value_at};
use mixprops_text::Layout;

use super::Namespace;
use super::transact::result_of;
use crate::api::{ApplyOptions, ApplyReply, Error, ErrorCode, MAX_OPS, Result};
use crate::auth::Capability;
use crate::engine::{Action, Refusal, Step, Written};

impl Namespace {
    /// Makes the records as `entries` have them, in one transaction. The entries are those of a
    /// record file: a collection's records by key, or a singleton's fields.
    ///
    /// A record that is so already gets no event and no hook. A secret that an entry leaves out, or
    /// has as `***`, stays as it is; a nil unsets it. The path of each violation starts at the top of
    /// the entries.
    pub fn apply(&self, entries: impl Into<Map>, options: &ApplyOptions) -> Result<ApplyReply> {
        self.admit(Capability::Write, L4)?;
        self.admit(Capability::Read, L1)?;
        let (rules, transaction) = (self.rules(), &options.transaction);
        if rules.declaration.require_version
            && transaction.if_nseq.is_none()
            && !transaction.dry_run
        {
            return Err(Error::invalid(format!(
                "{} requires a condition on every write; give the nseq of a dry run as if_nseq",
                rules.qualified
            )));
        }
        let layout = Layout::of(&rules.declaration.schema);
        let mut request = self.request(
            self.steps_to(layout, entries.into())?,
            transaction.cause.as_ref(),
        )?;
        request.prunes = options.prune;
        let committed = self.commit_with(&mut request, transaction);
        let mut committed = committed.map_err(|it| self.explain(it, layout, &request.steps))?;

        let written = &committed.written;
        let count =
            |is_counted: fn(&Written) -> bool| written.iter().filter(|it| is_counted(it)).count();
        let (created, deleted) = (count(|it| it.old.is_none()), count(|it| it.new.is_none()));
        let updated = written.len() - created - deleted;
        let has_failed = |it: &&Written| {
            let end = it.completion.as_ref().map(|end| &end.lifecycle);
            matches!(end, Some(Lifecycle::Failed { .. }))
        };
        Ok(ApplyReply {
            namespace: self.name().to_owned(),
            nseq: committed.nseq,
            changed: !written.is_empty(),
            created,
            updated,
            deleted,
            unchanged: request.steps.len() - created - updated,
            changes: if options.diff {
                self.diffs(written)
            } else {
                Vec::new()
            },
            failed: written
                .iter()
                .filter(has_failed)
                .map(|it| result_of(it, true))
                .collect(),
            warnings: self.warnings(&request, &mut committed),
        })
    }

    fn steps_to(&self, layout: Layout<'_>, entries: Map) -> Result<Vec<Step>> {
        let records = match layout {
            Layout::Singleton { key } => {
                // No entries unset every field, but make no record where there is none.
                let is_given =
                    !entries.is_empty() || self.published().read().ledger.get(key).is_some();
                Map::from_iter(is_given.then_some((key, entries)))
            }
            Layout::Collection { .. } => entries,
        };
        if records.len() > MAX_OPS {
            return Err(Error::invalid(format!(
                "there are more than the limit of {MAX_OPS} records to apply"
            )));
        }
        let may_compare_secrets = self.may(Capability::Secrets);
        let step = |(key, record): (String, Value)| match record {
            Value::Map(fields) => Step {
                // There is nothing to compare the secrets of a new record with.
                if_absent: !may_compare_secrets && self.mentions_secret(&fields),
                ..Step::new(key, Action::Set(Patch::Apply(fields)))
            },
            other => {
                let mut fault = self.rules().declaration.schema.not_a_record(&key, &other);
                let shown = match std::mem::take(&mut fault.field_path).segments() {
                    [Segment::Key(shown)] => shown.clone(),
                    _ => MASK.to_owned(),
                };
                Step::new(shown, Action::Fail(fault.into()))
            }
        };
        Ok(records.into_iter().map(step).collect())
    }

    fn mentions_secret(&self, fields: &Map) -> bool {
        let schema = &self.rules().declaration.schema;
        let places = secret_places(schema, fields, &schema.hidden_places(fields));
        let is_given = |value: &Value| value.as_str() != Some(MASK);
        places
            .iter()
            .any(|place| value_at(fields, place.segments()).is_some_and(is_given))
    }

    fn explain(&self, refusal: Refusal, layout: Layout<'_>, steps: &[Step]) -> Error {
        match (
            refusal.code(),
            refusal.step(),
            self.admit(Capability::Secrets, L1),
        ) {
            (ErrorCode::VersionMismatch, Some(step), Err(denial)) => {
                let key = Value::from(&steps[step].key);
                denial.during(format_args!(
                    "{key} is given with a secret, or a field that the schema lacks, to compare"
                ))
            }
            _ => refusal.by_place(layout, steps),
        }
    }

    fn diffs(&self, written: &[Written]) -> Vec<RecordDiff> {
        let schema = &self.rules().declaration.schema;
        let audit_key = self.published().read().audit_key.clone();
        let diff = |it: &Written| {
            let contents = it.records().map(|record| Some(&record?.content));
            Some(RecordDiff::between(
                schema,
                audit_key.as_ref()?,
                it.key.clone(),
                contents,
            ))
        };
        written.iter().filter_map(diff).collect()
    }
}
