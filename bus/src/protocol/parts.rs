//! A transaction that is too large for one message comes in parts, and is put together here.

use mixprops::Result;

use super::Message;
use super::reply::invalid;

/// The largest body of a request that comes in parts.
pub(crate) const MAX_JOINED_BYTES: usize = 128 << 20;

/// The header that says that the body goes on in a later message with the same `id`.
pub(crate) const MORE: &str = "more";

/// The one request of a connection that is not whole yet.
#[derive(Default)]
pub(super) struct Parts(Option<Unfinished>);

struct Unfinished {
    id: String,
    /// The first part's headers, and the body so far.
    text: String,
    body_bytes: usize,
}

/// What a message is to the request that comes in parts.
pub(super) enum Part {
    Unrelated,
    Held,
    /// The last: this is the whole request.
    Last(String),
}

impl Parts {
    /// Takes in a message. One that begins a request in parts must be `admitted`, since that takes
    /// up memory.
    pub(super) fn add(
        &mut self,
        message: &Message,
        admitted: impl FnOnce() -> Result<()>,
    ) -> Result<Part> {
        let (id, has_more) = (message.header("id"), message.header(MORE) == Some("true"));
        let mut request = match self.0.take_if(|it| Some(&*it.id) == id) {
            Some(request) => request,
            None if !has_more => return Ok(Part::Unrelated),
            None if self.0.is_some() => {
                return Err(invalid(
                    "another request of this connection is still coming in parts",
                ));
            }
            None => admitted().map(|()| Unfinished {
                id: id.unwrap_or_default().to_owned(),
                text: message.clone().with(MORE, "false").with_body("").text(),
                body_bytes: 0,
            })?,
        };
        request.body_bytes += message.body().len();
        if request.body_bytes > MAX_JOINED_BYTES {
            return Err(invalid(too_large()));
        }
        request.text.push_str(message.body());
        if !has_more {
            return Ok(Part::Last(request.text));
        }
        self.0 = Some(request);
        Ok(Part::Held)
    }
}

pub(crate) fn too_large() -> String {
    format!(
        "the transaction is larger than the limit of {} MiB of JSON",
        MAX_JOINED_BYTES >> 20
    )
}
