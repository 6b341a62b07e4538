//! A daemon that greets its users, and whose behaviour follows its files while it runs.
//!
//! ```text
//! cargo run --example greetd -- --state-dir state &
//! echo ann | nc -U state/greetd.sock                      # who is ann?
//! mixprops --state-dir state set greetd.users ann         # makes state/homes/ann
//! sed -i 's/"Hello"/"Good day"/' state/settings.toml
//! echo ann | nc -U state/greetd.sock                      # Good day, ann
//! ```

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use mixprops::{
    Current, ExternalEditPolicy, Lifecycle, LifecycleMode, Property, Service, ServiceBuilder,
    Storage, Typed,
};
use mixprops_bus::Server;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

const MAX_REQUEST_BYTES: u64 = 256;

#[derive(Parser)]
struct Args {
    /// The folder for the daemon's files and sockets
    #[arg(long)]
    state_dir: PathBuf,
    /// Accept the hand edits that hold a namespace, and exit
    #[arg(long, value_name = "NAMESPACE")]
    acknowledge_reconcile: Option<String>,
}

#[derive(Property, Serialize, Deserialize)]
struct Settings {
    /// What a user is greeted with
    #[property(default = "Hello", max = 80)]
    greeting: String,
    /// Whether a stranger is given an account
    #[property(default = false)]
    open_signup: bool,
}

#[derive(Property, Serialize, Deserialize)]
struct User {
    #[property(primary_key, regex = "^[a-z]+$", max = 32)]
    name: String,
    /// What to call the user, in place of the name
    title: Option<String>,
}

fn declare(state_dir: &Path) -> ServiceBuilder {
    let homes = state_dir.join("homes");
    let users = User::spec("users")
        // A user is active only once the hook has succeeded. After a crash it runs again.
        .lifecycle(LifecycleMode::Saga)
        .after_set(move |call| Ok(std::fs::create_dir_all(homes.join(call.key()))?))
        // A hand edit of the users waits for --acknowledge-reconcile.
        .external_edit_policy(ExternalEditPolicy::RefuseStartup);
    Service::builder("greetd", state_dir)
        .register(Settings::spec("settings").storage(Storage::Toml))
        .register(users)
}

#[derive(Clone)]
struct Greeter {
    settings: Current<Settings>,
    users: Typed<User>,
}

impl Greeter {
    async fn greet(&self, name: &str) -> mixprops::Result<String> {
        let settings = self.settings.get();
        if settings.open_signup && self.users.get(name)?.is_none() {
            let user = User {
                name: name.to_owned(),
                title: None,
            };
            self.users.with_cause("signup").create_async(&user).await?;
        }
        Ok(match self.users.get_versioned(name)? {
            Some(found) if found.lifecycle == Some(Lifecycle::Active) => {
                let User { name, title } = found.record;
                format!("{}, {}", settings.greeting, title.unwrap_or(name))
            }
            Some(_) => format!("{name} has no home yet"),
            None => format!("who is {name}?"),
        })
    }

    /// The protocol: a name in, a line out.
    async fn answer(self, mut stream: UnixStream) -> std::io::Result<()> {
        let mut name = String::new();
        let mut request = BufReader::new(&mut stream).take(MAX_REQUEST_BYTES);
        request.read_line(&mut name).await?;
        let reply = self.greet(name.trim()).await;
        let reply = reply.unwrap_or_else(|error| format!("sorry: {error}"));
        stream.write_all(format!("{reply}\n").as_bytes()).await
    }

    async fn serve(&self, listener: UnixListener) -> std::io::Result<()> {
        loop {
            let (stream, _) = listener.accept().await?;
            tokio::spawn(self.clone().answer(stream));
        }
    }
}

async fn run(args: Args) -> Result<(), Box<dyn Error>> {
    let builder = declare(&args.state_dir);
    if let Some(namespace) = args.acknowledge_reconcile {
        println!("{}", builder.acknowledge_reconcile(&namespace)?);
        return Ok(());
    }
    let service = builder.open()?;
    let greeter = Greeter {
        settings: service.typed("settings")?.current()?,
        users: service.typed("users")?,
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let properties = Server::bind(&service, args.state_dir.join("props.sock"))?;

    // The folder is ours now, so a socket in it was left by an earlier run.
    let socket = args.state_dir.join("greetd.sock");
    let _ = std::fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket)?;
    println!("listening on {}", socket.display());
    tokio::select! {
        ended = properties.serve(async { _ = terminate.recv().await }) => ended?,
        failed = greeter.serve(listener) => failed?,
    }
    service.close();
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    // The library tells of a held or broken namespace through tracing.
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    if let Err(error) = run(Args::parse()).await {
        eprintln!("greetd: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
