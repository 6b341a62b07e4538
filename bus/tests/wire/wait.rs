//! The verb `wait`.

use std::time::Duration;

use mixdata::Map;
use mixprops::ErrorCode;
use mixprops_bus::{Client, ClientError};
use serde_json::json;

use crate::support::{Daemon, PATIENCE};

/// The hook runs until there is a file `go`, and fails for a record named `bad`.
fn daemon() -> Daemon {
    Daemon::from_file(
        r#"
service: "maild"
namespaces: { sites: {
  key: "name",
  fields: { name: { type: "string" } },
  hooks: { on_change: ["sh", "-c", "until [ -e go ]; do sleep 0.02; done; ! grep bad >&2"] },
} }
"#,
    )
}

#[test]
fn a_wait_holds_up_no_other_request() {
    let daemon = daemon();
    let mut wire = daemon.connect();
    let id = wire.send("wait namespace=sites nseq=1", "");
    wire.call("set namespace=sites key=a", "{}").ok();
    wire.ask("wait namespace=sites timeout_ms=0")
        .refused("unavailable");
    wire.ask("wait namespace=sites nseq=soon")
        .refused("validation_error");
    std::fs::write(daemon.path("go"), "").unwrap();
    let reply = wire.receive();
    assert_eq!(reply.headers["id"], id);
    assert_eq!(reply.ok(), json!({"namespace": "sites", "applied": true}));
    wire.ask("wait namespace=sites timeout_ms=18446744073709551615")
        .ok();
}

#[tokio::test]
async fn the_client_is_told_why_the_hook_failed() {
    let daemon = daemon();
    std::fs::write(daemon.path("go"), "").unwrap();
    let client = Client::connect(daemon.socket()).await.unwrap();
    let sites = client.namespace("maild", "sites");
    sites.wait_applied(None, Duration::MAX).await.unwrap();
    let reply = sites.set("bad", Map::new()).await.unwrap();
    let Err(ClientError::Refused(error)) = sites.wait_applied(Some(reply.nseq), PATIENCE).await
    else {
        panic!("the hook did not fail");
    };
    assert_eq!(error.code(), ErrorCode::HookError);
    assert!(error.to_string().contains("bad"), "{error}");
}
