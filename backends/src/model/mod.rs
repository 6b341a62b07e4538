//! Records, events and the hashes over them, as every store has them. Nothing here does I/O.

mod ancestry;
mod batch;
mod content;
mod contrast;
mod digest;
mod edits;
mod encoding;
mod event;
mod ledger;
mod lineage;
mod masks;
mod moved_secrets;
mod new_history;
mod origin;
mod record;
mod retention;
mod token;
mod transition;
mod undo;

pub use ancestry::{Ancestry, Base, Descent};
pub use batch::Batch;
pub use content::{Content, Difference};
pub use digest::{AuditKey, Digest};
pub use edits::is_within;
pub(crate) use encoding::{decode, encode};
pub use event::{Change, Event, Verb};
pub use ledger::{Ledger, Tombstone};
pub use lineage::{Departures, Former, Lineage, SaveOutcome, SaveReport};
pub(crate) use lineage::{Intake, Mark};
pub(crate) use new_history::{HighWater, NewHistory};
pub use origin::Origin;
pub use record::{Lifecycle, Record};
pub use retention::Retention;
pub use token::Issuer;
pub use transition::Transition;
pub use undo::{Rewind, Undo};
