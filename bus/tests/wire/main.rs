//! The server as a client in any language sees it, and our own client against it.

mod bad_input;
mod capabilities;
mod client;
mod connections;
mod derive;
mod export;
mod flat;
mod messages;
mod support;
mod transactions;
mod typed;
mod verbs;
mod wait;
mod watches;
