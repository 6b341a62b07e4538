//! A mixprops service over a Unix socket.
//!
//! A daemon gives its [`mixprops::Service`] to a [`Server`]. Another program uses a [`Client`]: with
//! its own structs ([`RemoteTyped`]), with maps ([`RemoteNamespace`]), or with raw [`Request`]s. Both
//! ends run on tokio, and exchange ABP messages over a WebSocket. A [`Broker`] also serves it to the
//! clients of a Cosmix broker.
//!
//! ```
//! use mixprops::{Property, Service};
//! use mixprops_bus::{Client, Server};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Property, Serialize, Deserialize)]
//! struct Account {
//!     #[property(primary_key)]
//!     email: String,
//!     quota_mb: u32,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let state_dir = folder.path();
//! let socket = state_dir.join("props.sock");
//! let service = Service::builder("maild", state_dir).register(Account::spec("accounts")).open()?;
//! tokio::spawn(Server::bind(&service, &socket)?.serve(std::future::pending()));
//!
//! let client = Client::connect(&socket).await?;
//! let accounts = client.namespace("maild", "accounts").typed::<Account>().await?;
//! let mut events = accounts.watch().await?;
//! accounts.set(&Account { email: "ann@example.org".into(), quota_mb: 500 }).await?;
//! accounts.update("ann@example.org", |account| account.quota_mb += 100).await?;
//!
//! assert_eq!(accounts.get("ann@example.org").await?.unwrap().quota_mb, 600);
//! assert_eq!(events.recv().await?.key, "ann@example.org");
//! # Ok(())
//! # }
//! ```

mod client;
mod protocol;
mod transport;

pub use client::{
    Client, ClientError, Events, RemoteNamespace, RemoteTransaction, RemoteTyped, Request,
};
#[doc(hidden)]
pub use protocol::{MAX_MESSAGE_BYTES, Malformed, Message};
pub use transport::{Broker, BrokerAddress, Server};
