//! Values from the environment or flags, under a derived struct.

use mixprops::{Map, Property, Value};
use serde::{Deserialize, Serialize};

use crate::support::Daemon;

#[derive(Property, Serialize, Deserialize)]
struct Config {
    #[property(secret)]
    key: String,
    server: Server,
}

#[derive(Property, Serialize, Deserialize)]
struct Server {
    #[serde(alias = "p")]
    port: u16,
    workers: u8,
}

#[test]
fn typed_reads_see_them_and_typed_writes_leave_them_out() {
    let overrides = Map::from([("key", Value::from("hunter2")), ("server.port", 9.into())]);
    let spec = Config::spec("config").overrides(overrides);
    let text = "server: { p: 80, workers: 1 }\n";
    let daemon = Daemon::with_files(spec, &[("config.mix", text)]);
    let typed = daemon.typed::<Config>();

    typed.update("", |it| it.server.workers = 2).unwrap();
    assert_eq!(daemon.read("config.mix"), text.replace('1', "2"));

    let mut config = typed.get("").unwrap().unwrap();
    assert_eq!((&*config.key, config.server.port), ("hunter2", 9));
    config.server.workers = 3;
    typed.set(&config).unwrap();
    assert_eq!(daemon.read("config.mix"), text.replace('1', "3"));
    assert_eq!(typed.current().unwrap().get().server.port, 9);
}

#[test]
fn a_narrower_integer_breaks_the_namespace_only_if_a_value_needs_the_room() {
    #[derive(Property, Serialize, Deserialize)]
    struct Wide {
        port: u32,
        workers: u32,
    }
    let outage = |text| {
        let daemon = Daemon::with_files(Wide::spec("server"), &[("server.mix", text)]);
        let daemon = daemon.upgrade(Server::spec("server"));
        daemon
            .typed::<Server>()
            .untyped()
            .outage()
            .map(|it| it.message)
    };
    assert_eq!(outage("port: 80\nworkers: 255\n"), None);
    let message = outage("port: 80\nworkers: 256\n").unwrap();
    assert!(message.contains("server.mix:2:1: workers"), "{message}");
}
