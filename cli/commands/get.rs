use clap::Args;
use mixprops::{Field, GetReply};

use crate::daemon::{Daemon, selection};
use crate::failure::{Exit, Failure, Outcome};
use crate::globals::{Globals, Qualified};
use crate::render::{FAINT, Output, paint, word};

/// Show one record, as Mix
#[derive(Args)]
#[command(after_help = "\
Examples:
  mixprops get maild.settings
  mixprops get maild.accounts ann@example.org --fields password_hash --json")]
pub(crate) struct Get {
    /// The namespace, such as maild.accounts
    #[arg(value_name = "NS")]
    target: Qualified,

    /// The record's key; a singleton has none
    #[arg(allow_negative_numbers = true)]
    key: Option<String>,

    /// Only these fields; a secret is shown only when it is named
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    fields: Option<Vec<String>>,

    /// Fill in the default of each unset field
    #[arg(long)]
    defaults: bool,
}

impl Get {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let daemon = Daemon::connect(globals, &self.target)?;
        let request = daemon
            .request("get")
            .optional_header("key", self.key.as_ref())
            .optional_header("defaults", self.defaults.then_some(true));
        let reply = daemon.ask(request.body(&selection(self.fields.as_deref(), None)));
        let reply: GetReply = reply.map_err(|failure| failure.hints(self.field_as_key(&daemon)))?;
        if output.is_json() {
            return output.json(&reply).map(|()| Exit::Fine);
        }
        let GetReply {
            key,
            version,
            nseq,
            fields,
            outage,
            ..
        } = reply;
        let fields = fields.unwrap_or_default();
        let heading = format!(
            "# {} {}: version {version}, nseq {nseq}",
            self.target,
            word(&key)
        );
        output.line(paint(FAINT, heading))?;
        if !fields.is_empty() {
            output.verbatim(
                mixdata::to_string_pretty(&fields)
                    .map_err(Failure::new)?
                    .as_bytes(),
            )?;
        }
        let declared = daemon
            .describe()
            .map(|description| description.fields)
            .unwrap_or_default();
        for field in declared
            .iter()
            .filter(|field| !fields.contains_key(field.name()))
        {
            if let Some(note) = self.note_on_absent(field) {
                output.line(paint(
                    FAINT,
                    format_args!("# {}: {note}", word(field.name())),
                ))?;
            }
        }
        daemon.warn_if_stale(outage, output);
        Ok(Exit::Fine)
    }

    /// Advice for someone who named a field of a singleton where the key goes.
    fn field_as_key(&self, daemon: &Daemon<'_>) -> Option<String> {
        let (key, description) = (self.key.as_ref()?, daemon.describe().ok()?);
        let is_field = description.fields.iter().any(|field| field.name() == key);
        (is_field && description.primary_key_field.is_none())
            .then(|| format!("for one field, write --fields {key}"))
    }

    /// Replies are sparse, but a person wants to know what applies.
    fn note_on_absent(&self, field: &Field) -> Option<String> {
        match (&self.fields, field.default_value()) {
            (Some(names), _) if !names.iter().any(|name| name == field.name()) => None,
            (None, _) if field.is_deprecated() => None,
            (None, _) if field.is_secret() => {
                Some("secret; name it in --fields to see it".to_owned())
            }
            (_, Some(default)) => Some(format!("{default} by default")),
            (Some(_), None) => Some("unset".to_owned()),
            (None, None) => None,
        }
    }
}
