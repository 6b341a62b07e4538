//! The socket's cost: a get against a bare echo, and writers with and without watchers.
//!
//! The daemon and the echo each have a runtime like that of `mixprops serve`. Their clients are plain
//! WebSockets on other threads.

mod common;

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{SinkExt, StreamExt};
use mixprops::{Field, FieldType, NamespaceSpec, Service};
use mixprops_bus::{Client, Message, Server};
use tokio::runtime::{Builder, Runtime};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message as Frame, WebSocket};

use common::accounts::{account, accounts};
use common::report::{Target, row, section, time_row};
use common::timing::{race, time};

const RECORDS: usize = 100;
const GETS: u32 = 2000;
const WRITERS: usize = 16;
const WRITES_EACH: usize = 100;
const WATCHERS: usize = 100;

fn main() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    // The target folder's path may be too long for a socket.
    let sockets = tempfile::tempdir().unwrap();
    let socket = sockets.path().join("props.sock");
    let server = Server::bind(&open_service(folder.path()), &socket).unwrap();
    thread::spawn(|| {
        Runtime::new()
            .unwrap()
            .block_on(server.serve(std::future::pending()))
    });

    if section("A get over the socket") {
        get_against_echo(&socket, &start_echo(sockets.path()));
    }
    if section("16 writers over the socket, with watchers") {
        writers_with_watchers(&socket);
    }
}

fn open_service(state_dir: &Path) -> Service {
    let records = mixdata::to_string_pretty(&accounts(RECORDS)).unwrap();
    std::fs::write(state_dir.join("accounts.mix"), records).unwrap();
    let fields = [
        Field::new("email", FieldType::Email),
        Field::new("username", FieldType::String),
        Field::new("password_hash", FieldType::String).secret(),
        Field::new("quota_mb", FieldType::U64),
        Field::new("spam_enabled", FieldType::Bool),
        Field::new("spam_threshold", FieldType::F64),
        Field::new("aliases", FieldType::list(FieldType::Email)),
    ];
    let spec = NamespaceSpec::collection("accounts", "email", fields);
    Service::builder("maild", state_dir)
        .register(spec)
        .open()
        .unwrap()
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// The daemon's own buffer size, which is quicker for small messages than the default.
fn config() -> Option<WebSocketConfig> {
    Some(WebSocketConfig::default().read_buffer_size(8 << 10))
}

fn start_echo(folder: &Path) -> PathBuf {
    let path = folder.join("echo.sock");
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(async { tokio::net::UnixListener::bind(&path).unwrap() });
    runtime.spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let mut socket = tokio_tungstenite::accept_async_with_config(stream, config())
            .await
            .unwrap();
        while let Some(Ok(frame)) = socket.next().await {
            socket.send(frame).await.unwrap();
        }
    });
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    path
}

fn connect(socket: &Path) -> WebSocket<UnixStream> {
    let stream = UnixStream::connect(socket).unwrap();
    tungstenite::client::client_with_config("ws://localhost/ws", stream, config())
        .unwrap()
        .0
}

fn request(verb: &str) -> Message<'static> {
    Message::new()
        .with("command", format!("maild.props.{verb}"))
        .with("id", "1")
        .with("namespace", "accounts")
}

fn exchange(socket: &mut WebSocket<UnixStream>, request: &Frame) -> Frame {
    socket.send(request.clone()).unwrap();
    socket.read().unwrap()
}

fn call(socket: &mut WebSocket<UnixStream>, request: &Message) {
    let reply = exchange(socket, &Frame::text(request.to_string()));
    assert!(reply.to_text().unwrap().contains("\nrc: 0\n"), "{reply}");
}

fn get_against_echo(socket: &Path, echo: &Path) {
    let key = account(7).email;
    let get = request("get").with("key", key.clone());
    let (mut to_daemon, mut to_echo) = (connect(socket), connect(echo));
    call(&mut to_daemon, &get);
    let get = Frame::text(get.to_string());
    let round_trips =
        |socket: &mut _| time(|| (0..GETS).for_each(|_| drop(exchange(socket, &get)))) / GETS;

    let runtime = runtime();
    let accounts = runtime
        .block_on(Client::connect(socket))
        .unwrap()
        .namespace("maild", "accounts");
    let client_gets = || async {
        for _ in 0..GETS {
            accounts.get(&key).await.unwrap();
        }
    };
    let [echo, get, client] = race(
        41,
        [
            &mut || round_trips(&mut to_echo),
            &mut || round_trips(&mut to_daemon),
            &mut || time(|| runtime.block_on(client_gets())) / GETS,
        ],
    );
    time_row(
        "bare WebSocket echo",
        echo.median,
        echo.median,
        Target::None,
    );
    time_row(
        "get, with the same client",
        get.median,
        echo.median,
        Target::AtMost(2.0),
    );
    time_row(
        "get, with mixprops-bus's client, decoded",
        client.median,
        echo.median,
        Target::None,
    );
}

fn writers_with_watchers(socket: &Path) {
    let [alone, watched] = race(
        5,
        [&mut || write(socket), &mut || write_while_watched(socket)],
    );
    let rate = |took: Duration| {
        format!(
            "{:.0}/s",
            (WRITERS * WRITES_EACH) as f64 / took.as_secs_f64()
        )
    };
    let kept = alone.median.div_duration_f64(watched.median);
    row("no watchers", &rate(alone.median), 1.0, Target::None);
    row(
        "100 watchers, one of them stalled",
        &rate(watched.median),
        kept,
        Target::AtLeast(0.5),
    );
}

fn write(socket: &Path) -> Duration {
    let writers: Vec<_> = (0..WRITERS)
        .map(|n| (connect(socket), account(n).email))
        .collect();
    time(|| {
        thread::scope(|scope| {
            for (mut socket, key) in writers {
                scope.spawn(move || {
                    for quota in 0..WRITES_EACH {
                        let body = format!(r#"{{"quota_mb": {quota}}}"#);
                        call(
                            &mut socket,
                            &request("set").with("key", key.clone()).with_body(body),
                        );
                    }
                });
            }
        });
    })
}

/// Each watcher has a connection of its own. The time runs until the last has had every event.
fn write_while_watched(socket: &Path) -> Duration {
    let mut watchers: Vec<_> = (0..WATCHERS).map(|_| connect(socket)).collect();
    watchers
        .iter_mut()
        .for_each(|watcher| call(watcher, &request("watch")));
    let _stalled = watchers.pop();
    let reading =
        thread::spawn(|| runtime().block_on(join_all(watchers.into_iter().map(read_every_event))));
    write(socket) + time(|| reading.join().unwrap())
}

async fn read_every_event(watcher: WebSocket<UnixStream>) {
    let stream = watcher.into_inner();
    stream.set_nonblocking(true).unwrap();
    let stream = tokio::net::UnixStream::from_std(stream).unwrap();
    let role = tungstenite::protocol::Role::Client;
    let mut events =
        tokio_tungstenite::WebSocketStream::from_raw_socket(stream, role, config()).await;
    for _ in 0..WRITERS * WRITES_EACH {
        let event = events.next().await.unwrap().unwrap();
        assert!(!event.to_text().unwrap().contains("\nrc: "), "{event}");
    }
}
