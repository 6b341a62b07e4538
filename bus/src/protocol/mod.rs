//! Requests and replies as text, whatever carries them. A transport gives each request to the
//! peer's [`Session`], and acts on how it was [`Routed`].

mod bodies;
mod dispatch;
mod message;
mod meta;
mod params;
pub(crate) mod parts;
mod reply;
mod verbs;
mod wait;
mod watches;

pub(crate) use bodies::EventBodies;
pub(crate) use dispatch::{Handler, Lane, Routed, Session};
pub(crate) use message::json;
pub use message::{MAX_MESSAGE_BYTES, Malformed, Message};
pub(crate) use reply::{MAX_BROKER_REPLY_BYTES, reply};
pub(crate) use watches::{
    AUDIT_TOPIC, EventStream, FLAT_TOPIC, RECORD_TOPIC, Subscription, replay_too_large,
};
