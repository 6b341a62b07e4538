use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anstream::{AutoStream, ColorChoice};
use clap::Args;
use mixprops::{BrokerState, Service, ServiceBuilder};
use mixprops_bus::{Broker, BrokerAddress, Server};
use mixprops_schema::ServiceFile;
use nix::unistd::User;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, watch};

use crate::failure::{Exit, Failure, Outcome};
use crate::globals::Globals;
use crate::hook_programs;
use crate::input::Input;
use crate::render::diagnostics::{self, Role};
use crate::render::{Output, escaped};
use crate::runtime;
use crate::supervision::{reap_orphans, tell_systemd};

/// Host the service that a service file declares
#[derive(Args)]
#[command(after_help = "\
It logs to standard error, and stops on SIGTERM or SIGINT once its writes and hooks are done.

Example:
  mixprops serve mail.service.mix --state-dir state")]
pub(crate) struct Serve {
    /// The Mix file that declares the service and its namespaces
    service_file: PathBuf,

    #[command(flatten)]
    broker: BrokerFlags,

    #[command(flatten)]
    acknowledge: super::Acknowledge,
}

#[derive(Args)]
struct BrokerFlags {
    /// Also serve through the Cosmix broker at ws://HOST:PORT/ws or unix:PATH
    #[arg(long = "broker", value_name = "ADDRESS")]
    address: Option<BrokerAddress>,

    /// Believe the uids of callers, if the broker's Unix socket belongs to a process of this user
    #[arg(long = "broker-user", value_name = "USER", requires = "address", value_parser = uid_of)]
    user: Option<u32>,
}

fn uid_of(user: &str) -> Result<u32, &'static str> {
    let by_name = || Some(User::from_name(user).ok()??.uid.as_raw());
    user.parse()
        .ok()
        .or_else(by_name)
        .ok_or("this machine has no such user")
}

impl BrokerFlags {
    fn broker(&self, service: &Service) -> io::Result<Option<Broker>> {
        let broker = self
            .address
            .clone()
            .map(|address| Broker::new(service, address))
            .transpose()?;
        Ok(broker.map(|broker| self.user.into_iter().fold(broker, Broker::run_by)))
    }
}

impl Serve {
    pub(crate) fn run(self, globals: &Globals, output: &mut Output) -> Outcome {
        let (mut socket, mut name_fits) = (PathBuf::new(), Ok(()));
        let builder = match ServiceBuilder::from_file(&self.service_file, |name| {
            (socket, name_fits) = (globals.socket_of(name), Broker::check_name(name));
            globals.state_dir_of(name)
        }) {
            Ok(builder) => builder.socket(&socket),
            Err(error) => return self.explain(error, output),
        };
        // It never goes on to serve, so the flag cannot be left in a unit to approve edits unseen.
        if let Some(target) = &self.acknowledge.namespace {
            let namespace = builder.stored_namespace(target)?;
            return self.acknowledge.run(&namespace, output);
        }
        if self.broker.address.is_some() {
            name_fits.map_err(Failure::new)?;
        }
        log_to_stderr();
        self.warn_of_programs();
        let runtime = runtime::for_daemon().map_err(Failure::new)?;
        runtime.block_on(async {
            let exits = signal(SignalKind::child()).map_err(Failure::new)?;
            tokio::select! {
                outcome = host(builder, &socket, &self.broker, globals) => outcome,
                never = reap_orphans(exits) => match never {},
            }
        })
    }

    /// It is no reason not to serve: the program may be there by the time that its hook runs.
    fn warn_of_programs(&self) {
        let text = std::fs::read_to_string(&self.service_file).unwrap_or_default();
        if let Ok(file) = ServiceFile::parse(&text) {
            for fault in hook_programs::unrunnable(&file, &self.service_file) {
                tracing::warn!("{}: {fault}", self.service_file.display());
            }
        }
    }

    /// Shows the faults of the service file as `check` would.
    fn explain(&self, error: mixprops::Error, output: &mut Output) -> Outcome {
        let input = Input::read(&self.service_file)?;
        let faults = diagnostics::of_service_file(&input);
        if faults.is_empty() {
            return Err(error.into());
        }
        diagnostics::show(output, Role::Obstacle, &input, &faults)?;
        Ok(Exit::Failed)
    }
}

async fn host(
    builder: ServiceBuilder,
    socket: &Path,
    broker: &BrokerFlags,
    globals: &Globals,
) -> Outcome {
    // From the start, so that a stop during a long first reconcile is a clean one too.
    let stop = StopSignals::listen().map_err(Failure::new)?;
    let outages = Arc::new(Notify::new());
    let listener = outages.clone();
    let opened = builder
        .defer_hooks()
        .on_outage(move |_, _| listener.notify_one())
        .open();
    let service = opened.map_err(|error| cannot_open(error, globals))?;
    let server = Server::bind(&service, socket).map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock => Failure::new(error),
        _ => Failure::new(error).hint("choose another place with --socket"),
    })?;
    tracing::info!(
        "{} is listening at {}, with its state in {}",
        service.name(),
        socket.display(),
        service.state_dir().display()
    );
    let broker = broker.broker(&service).map_err(Failure::new)?;
    let link = broker.as_ref().map(Broker::state);
    service.start_hooks();
    tell_systemd(&format!(
        "READY=1\nSTATUS={}",
        status(&service, link.as_ref())
    ));

    // A task of its own, so that signals are still heard after a `QUIT` on the socket.
    let supervised = tokio::spawn(supervise(service.clone(), stop, outages, link));
    let has_stopped = Notify::new();
    let on_socket = async {
        let served = server.serve(async { _ = supervised.await }).await;
        has_stopped.notify_one();
        served
    };
    let through_broker = async {
        if let Some(broker) = broker {
            broker.serve(has_stopped.notified()).await;
        }
    };
    tokio::join!(on_socket, through_broker)
        .0
        .map_err(Failure::new)?;
    finish_hooks(service.clone()).await;
    service.close();
    Ok(Exit::Fine)
}

/// Keeps systemd informed, and returns when the server is to stop.
async fn supervise(
    service: Service,
    mut stop: StopSignals,
    outages: Arc<Notify>,
    mut link: Option<watch::Receiver<BrokerState>>,
) {
    loop {
        tokio::select! {
            () = outages.notified() => {}
            Some(()) = async { link.as_mut()?.changed().await.ok() } => {}
            () = stop.next() => break,
        }
        tell_systemd(&format!("STATUS={}", status(&service, link.as_ref())));
    }
    tracing::info!("stopping once the writes in progress are done");
    tell_systemd("STOPPING=1");
    tokio::spawn(stop.exit_on_next());
    // While the socket, which they may use, still answers.
    finish_hooks(service).await;
}

/// So that the hand edits that have gone in need not wait for the next start to take effect.
async fn finish_hooks(service: Service) {
    runtime::blocking(move || service.settle()).await;
}

fn cannot_open(error: mixprops::Error, globals: &Globals) -> Failure {
    match globals.state_dir {
        Some(_) => error.into(),
        None => Failure::from(error).hint("to keep the state somewhere else, add --state-dir DIR"),
    }
}

struct StopSignals([Signal; 3]);

impl StopSignals {
    fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
            signal(SignalKind::hangup())?,
        ]))
    }

    /// For someone who will not wait for a hook. It is as safe as any crash.
    async fn exit_on_next(mut self) {
        self.next().await;
        tracing::warn!("stopping at once");
        std::process::exit(Exit::Failed as i32);
    }

    async fn next(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        loop {
            tokio::select! {
                _ = terminate.recv() => return,
                _ = interrupt.recv() => return,
                // People send it to reload, and it would kill the process.
                _ = hangup.recv() => tracing::info!(
                    "ignoring SIGHUP: hand edits need no signal, and a changed service file needs a restart"
                ),
            }
        }
    }
}

/// The line that `systemctl status` shows.
fn status(service: &Service, link: Option<&watch::Receiver<BrokerState>>) -> String {
    let outages = (service.namespaces()).filter_map(|namespace| {
        Some(format!(
            "; {} is {}",
            namespace.name(),
            namespace.outage()?.kind
        ))
    });
    let link = link.map(|state| format!("; {}", escaped(&state.borrow().to_string())));
    format!(
        "serving {}{}",
        service.name(),
        outages.chain(link).collect::<String>()
    )
}

fn log_to_stderr() {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_ansi(AutoStream::choice(&io::stderr()) != ColorChoice::Never)
        .with_target(false)
        // It would report a log that cannot be written by panicking.
        .log_internal_errors(false)
        .init();
}
