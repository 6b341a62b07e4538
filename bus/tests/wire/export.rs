use mixdata::Map;
use mixprops::ExportOptions;
use mixprops_bus::Client;
use serde_json::json;

use crate::support::Daemon;

#[tokio::test]
async fn an_export_has_the_layout_of_a_file_and_secrets_only_when_asked() {
    let daemon = Daemon::start();
    let mut wire = daemon.connect();
    wire.call("set ns=accounts key=a", r#"{"nick": "x", "token": "t"}"#)
        .ok();
    let public = json!({"namespace": "accounts", "nseq": 1, "records": {"a": {"nick": "x"}}});
    assert_eq!(wire.ask("export ns=accounts").ok(), public);
    // A secret's default is a secret.
    assert_eq!(
        wire.ask("export ns=settings defaults=true").ok()["records"],
        json!({"level": "info"})
    );
    for faulty in [
        "export",
        "export ns=accounts at=1",
        "export ns=accounts secrets=yes",
    ] {
        wire.ask(faulty).refused("validation_error");
    }

    let client = Client::connect(daemon.socket()).await.unwrap();
    let (accounts, everything) = (
        client.namespace("maild", "accounts"),
        ExportOptions::default().secrets().defaults(),
    );
    let reply = accounts.export(&everything).await.unwrap();
    assert_eq!(
        json!(reply.records),
        json!({"a": {"nick": "x", "token": "t", "quota": 500, "tags": []}})
    );
}

#[test]
fn an_export_past_the_size_of_a_message_is_refused() {
    let daemon = Daemon::start();
    let accounts = daemon.service.namespace("accounts").unwrap();
    for key in 0..17 {
        accounts
            .set(
                &key.to_string(),
                Map::from([("token", "x".repeat(1_000_000))]),
            )
            .unwrap();
    }
    let mut wire = daemon.connect();
    let refusal = wire
        .ask("export ns=accounts secrets=true")
        .refused("validation_error");
    assert!(refusal["message"].as_str().unwrap().contains("16 MiB"));
    assert_eq!(wire.ask("export ns=accounts").ok()["nseq"], 17);
}
