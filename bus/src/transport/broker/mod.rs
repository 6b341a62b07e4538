//! The protocol through a Cosmix broker: the service connects, claims its name, and gets every
//! caller's requests on that one connection.

mod address;
mod caller;
mod link;
mod topics;
mod uplink;

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use mixprops::{BrokerState, Service};
use mixprops_schema::{PEER_NAME_RULE, is_peer_name};
use tokio::sync::watch;

use super::Stop;
use super::workers::Workers;
pub use address::BrokerAddress;
use caller::Principals;
use link::Link;
use topics::Topics;
use uplink::Uplink;

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// Serves one [`Service`] through a Cosmix broker. A caller there has no capability unless its
/// [name](mixprops::AuthPolicy::grant_peer) or its [verified uid](Self::run_by) is given one.
#[derive(Debug)]
pub struct Broker {
    service: Service,
    address: BrokerAddress,
    account: Option<u32>,
    workers: Arc<Workers>,
    state: watch::Sender<BrokerState>,
}

impl Broker {
    /// It connects once [`serve`](Self::serve) runs. Fails if the broker would refuse the service's
    /// name.
    pub fn new(service: &Service, address: BrokerAddress) -> io::Result<Self> {
        Self::check_name(service.name())?;
        let state = BrokerState::new(
            address.to_string(),
            Some("it has not been tried yet".into()),
        );
        service.report_broker(&state);
        Ok(Self {
            service: service.clone(),
            address,
            account: None,
            workers: Arc::new(Workers::start()?),
            state: watch::Sender::new(state),
        })
    }

    /// Fails if the broker would refuse a service of this name.
    pub fn check_name(service: &str) -> io::Result<()> {
        let message =
            || format!("the broker would refuse the service `{service}`: {PEER_NAME_RULE}");
        is_peer_name(service)
            .then_some(())
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, message()))
    }

    /// Believes the uid that the broker gives for a caller, if the broker is on a Unix socket and
    /// runs as `uid`. That account can then act as anyone, root too.
    #[must_use]
    pub fn run_by(mut self, uid: u32) -> Self {
        self.account = Some(uid);
        self
    }

    /// The state of the connection, now and as it changes.
    pub fn state(&self) -> watch::Receiver<BrokerState> {
        self.state.subscribe()
    }

    /// Serves until `shutdown` completes, and connects again whenever the broker is lost. It then
    /// finishes the writes that it has accepted.
    pub async fn serve(self, shutdown: impl Future<Output = ()>) {
        let stop = Stop::default();
        let stopping = async {
            shutdown.await;
            stop.request();
        };
        tokio::join!(stopping, self.keep_connected(&stop));
    }

    async fn keep_connected(&self, stop: &Stop) {
        let mut retry = FIRST_RETRY;
        loop {
            let joined = tokio::select! {
                joined = self.join() => joined,
                () = stop.requested() => return,
            };
            let error = match joined {
                Ok(link) => {
                    retry = FIRST_RETRY;
                    self.report(None);
                    let Err(error) = link.run(stop).await else {
                        return;
                    };
                    error
                }
                Err(error) => error,
            };
            self.report(Some(error));
            // So that the services of a machine do not all come back at once.
            let jitter = f64::from(RandomState::new().hash_one(retry) as u8) / 512.0;
            tokio::select! {
                () = tokio::time::sleep(retry.mul_f64(1.0 - jitter)) => retry = LONGEST_RETRY.min(retry * 2),
                () = stop.requested() => return,
            }
        }
    }

    async fn join(&self) -> io::Result<Link> {
        let (mut uplink, far_uid) = Uplink::open(&self.address).await?;
        let principals = match (self.account, far_uid) {
            (Some(wanted), Some(found)) if wanted == found => Principals::Believed,
            _ => Principals::Ignored,
        };
        // Before any caller can be granted a watch.
        let topics = Topics::follow(&self.service);
        let early = uplink.register(self.service.name()).await?;
        if let (Some(uid), Principals::Ignored) = (self.account, principals) {
            tracing::warn!(
                "{} is not a Unix socket of uid {uid}, so no caller's uid is believed",
                self.address
            );
        }
        Ok(Link::new(
            &self.service,
            uplink,
            principals,
            topics,
            self.workers.clone(),
            early,
        ))
    }

    fn report(&self, error: Option<io::Error>) {
        let state = BrokerState::new(self.address.to_string(), error.map(|it| it.to_string()));
        if *self.state.borrow() != state {
            match state.connected {
                true => tracing::info!("{state}"),
                false => tracing::warn!("{state}; trying again"),
            }
            self.service.report_broker(&state);
            self.state.send_replace(state);
        }
    }
}
