use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc;
use std::time::Duration;

use mixprops::{AuthPolicy, Field, FieldType, ListOptions, NamespaceSpec, Service};
use mixprops_bus::Server;
use tokio_tungstenite::tungstenite::{self, Message as Frame};

use crate::support::{Daemon, Wire, wait_for};

#[test]
fn a_slow_write_holds_up_no_other_request_on_its_connection() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    let slow = wire.send("set ns=gated key=a", "{}");
    daemon.wait_until_a_set_is_gated();
    wire.ask("get ns=gated key=a").refused("not_found");
    wire.call("set ns=accounts key=a", "{}").ok();
    daemon.open_the_gate();
    assert_eq!(wire.receive().headers["id"], slow);
}

#[test]
fn writes_to_one_key_on_one_connection_are_applied_in_order() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    for version in 0..100 {
        wire.send(&format!("set ns=accounts key=a if_version={version}"), "{}");
    }
    for version in 1..=100 {
        assert_eq!(wire.receive().ok()["version"], version);
    }
}

#[test]
fn a_client_that_never_reads_is_not_read_from_and_harms_no_one() {
    let daemon = Daemon::start();
    let mut greedy = daemon.connect();
    let stream = greedy.socket.get_ref();
    stream
        .set_write_timeout(Some(Duration::from_millis(200)))
        .unwrap();
    let request = Frame::text("---\ncommand: HELP\nid: 1\n---\n");
    assert!((0..1_000_000).any(|_| greedy.socket.send(request.clone()).is_err()));
    daemon.connect().call("set ns=accounts key=a", "{}").ok();
}

#[test]
fn clients_that_stall_in_a_handshake_or_a_frame_harm_no_one() {
    let daemon = Daemon::start();
    let mut in_handshake = UnixStream::connect(daemon.socket()).unwrap();
    in_handshake.write_all(b"GET /ws HT").unwrap();
    let mut in_frame = daemon.connect();
    in_frame
        .socket
        .get_mut()
        .write_all(b"\x81\xfe\xff\xff")
        .unwrap();
    daemon.connect().call("set ns=accounts key=a", "{}").ok();
}

#[test]
fn a_write_whose_client_vanished_is_still_finished() {
    let daemon = Daemon::start();
    let mut vanishing = daemon.connect();
    vanishing.send("set ns=gated key=a", "{}");
    daemon.wait_until_a_set_is_gated();
    drop(vanishing);
    daemon.open_the_gate();
    let mut wire = daemon.connect();
    wait_for(|| wire.ask("get ns=gated key=a").headers["rc"] == "0");
}

#[test]
fn only_the_websocket_endpoint_is_served() {
    let daemon = Daemon::start();
    let connect = || UnixStream::connect(daemon.socket()).unwrap();
    let refusal = tungstenite::client("ws://localhost/other", connect()).unwrap_err();
    assert!(refusal.to_string().contains("404"), "{refusal}");

    let mut garbage = connect();
    garbage.write_all(b"\0\xff\r\n\r\n").unwrap();
    assert_eq!(garbage.read(&mut [0]).unwrap(), 0);
    daemon.connect().ask("INFO").ok();
}

#[test]
fn shutdown_answers_accepted_writes_and_removes_the_socket() {
    let mut daemon = Daemon::start();
    let (mut writer, mut watcher) = (daemon.connect(), daemon.connect());
    watcher.ask("watch ns=accounts").ok();
    writer.send("set ns=gated key=a", "{}");
    daemon.wait_until_a_set_is_gated();
    daemon.ask_to_stop();
    assert!(watcher.is_closed() && !daemon.socket().exists());
    daemon.open_the_gate();
    assert_eq!(writer.receive().ok()["created"], true);
    assert!(writer.is_closed());
    daemon.wait_until_stopped();
}

#[test]
fn quit_is_answered_and_stops_the_server() {
    let daemon = Daemon::start();
    daemon.connect().ask("QUIT").ok();
    daemon.wait_until_stopped();
}

#[test]
fn a_dead_daemons_socket_is_replaced_but_a_live_one_or_a_file_is_not() {
    let daemon = Daemon::start();
    let bind = |name| Server::bind(&daemon.service, daemon.path(name));
    drop(UnixListener::bind(daemon.path("dead.sock")).unwrap());
    // A child that another test is starting holds a copy of the listener until it execs.
    wait_for(|| UnixStream::connect(daemon.path("dead.sock")).is_err());
    bind("dead.sock").unwrap();

    for taken in ["props.sock", "test.service.mix"] {
        assert_eq!(bind(taken).unwrap_err().kind(), ErrorKind::AddrInUse);
    }
    assert!(daemon.path("test.service.mix").is_file());
    daemon.connect().ask("INFO").ok();
}

#[test]
fn a_socket_path_that_is_too_long_says_so() {
    let daemon = Daemon::start();
    let error = Server::bind(&daemon.service, daemon.path(&"s".repeat(120))).unwrap_err();
    assert!(error.to_string().contains("100 bytes"), "{error}");
}

#[test]
fn a_socket_that_is_removed_is_made_again_and_connections_go_on() {
    let mut daemon = Daemon::start();
    let mut earlier = daemon.connect();
    for _ in 0..2 {
        fs::remove_file(daemon.socket()).unwrap();
        wait_for(|| UnixStream::connect(daemon.socket()).is_ok());
        daemon.connect().ask("INFO").ok();
    }
    earlier.ask("INFO").ok();

    daemon.ask_to_stop();
    daemon.wait_until_stopped();
    assert!(!daemon.socket().exists());
}

#[tokio::test]
async fn the_dead_socket_in_a_copy_of_the_folder_is_replaced() {
    let daemon = Daemon::start();
    let [folder, copy, aside] = ["run", "copy", "aside"].map(|name| daemon.path(name));
    let socket = folder.join("props.sock");
    let server = Server::bind(&daemon.service, &socket).unwrap();
    tokio::spawn(server.serve(std::future::pending()));
    fs::create_dir(&copy).unwrap();
    drop(UnixListener::bind(copy.join("props.sock")).unwrap());
    fs::rename(&folder, aside).unwrap();
    fs::rename(copy, folder).unwrap();

    let client = tokio::task::spawn_blocking(move || {
        wait_for(|| UnixStream::connect(&socket).is_ok());
        Wire::connect(&socket).ask("INFO").ok()
    });
    assert_eq!(client.await.unwrap()["name"], "maild");
}

#[test]
fn no_more_is_listed_for_a_client_that_has_left() {
    let (sender, peers) = mpsc::channel();
    let policy = AuthPolicy::new(move |peer, _| sender.send(peer.clone()).is_ok());
    let spec = NamespaceSpec::collection("notes", "id", [Field::new("id", FieldType::String)]);
    let daemon =
        Daemon::with(|folder| Service::builder("maild", folder).register(spec.auth(policy)));
    let mut wire = daemon.connect();
    wire.ask("list ns=notes").ok();
    let as_client = daemon.service.as_peer(peers.recv().unwrap());
    let list = || {
        as_client
            .namespace("notes")
            .unwrap()
            .list(&ListOptions::default())
    };
    list().unwrap();
    drop(wire);
    wait_for(|| list().is_err());
}
