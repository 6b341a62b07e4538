use std::io::ErrorKind;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use mixdata::{Map, Value};
use mixprops::{ErrorCode, GetOptions, ListOptions, Property, View, WriteOptions};
use mixprops_bus::{Client, ClientError, MAX_MESSAGE_BYTES, RemoteNamespace, RemoteTyped, Request};
use serde::{Deserialize, Serialize};

use crate::support::{Daemon, PATIENCE};

/// Only some of the namespace's fields, and none of its defaults.
#[derive(Property, Serialize, Deserialize, Debug, PartialEq)]
struct Account {
    #[property(primary_key)]
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    nick: Option<String>,
    quota: u32,
}

async fn namespace(daemon: &Daemon, name: &str) -> RemoteNamespace {
    Client::connect(daemon.socket())
        .await
        .unwrap()
        .namespace("maild", name)
}

async fn accounts(daemon: &Daemon) -> RemoteTyped<Account> {
    namespace(daemon, "accounts").await.typed().await.unwrap()
}

#[tokio::test]
async fn every_option_reaches_the_daemon() {
    let daemon = Daemon::start();
    let accounts = namespace(&daemon, "accounts").await;
    let key = " a\nb ";
    accounts.set(key, Map::from([("nick", "n")])).await.unwrap();
    let options = WriteOptions::default()
        .if_version(1)
        .replace()
        .cause("two\nlines");
    accounts
        .set_with(key, Map::from([("token", "t")]), &options)
        .await
        .unwrap();
    let quota = WriteOptions::default().field_path("quota");
    assert_eq!(
        accounts
            .validate(key, 0, &quota)
            .await
            .unwrap()
            .validation_errors
            .len(),
        1
    );

    assert_eq!(
        accounts.get(key).await.unwrap().fields,
        Some(Map::from([("id", key)]))
    );
    let token = accounts
        .get_with(key, &GetOptions::default().field_path("token"))
        .await;
    assert_eq!(token.unwrap().value, Some("t".into()));
    let unmatched = ListOptions::default().filter([("quota", 1)]);
    assert_eq!(accounts.list(&unmatched).await.unwrap().records, []);
    assert_eq!(accounts.describe(View::Full).await.unwrap().fields.len(), 5);
    let audited = accounts.audit(Some(1)).await.unwrap().recv().await.unwrap();
    assert_eq!(audited.cause.unwrap(), "two\nlines");

    let Err(ClientError::Refused(stale)) = accounts.delete_with(key, &options).await else {
        panic!()
    };
    assert_eq!(stale.current_version(), Some(2));
}

#[tokio::test]
async fn typed_reads_have_the_daemons_defaults_and_every_page() {
    let daemon = Daemon::start();
    let stored = daemon.service.namespace("accounts").unwrap();
    (0..1001).for_each(|key| drop(stored.set(&key.to_string(), Map::new()).unwrap()));
    let accounts = accounts(&daemon).await;
    assert_eq!(accounts.get("7").await.unwrap().unwrap().quota, 500);
    assert_eq!(accounts.get("none").await.unwrap(), None);
    assert_eq!(accounts.list().await.unwrap().len(), 1001);
}

#[tokio::test]
async fn large_requests_and_replies_at_once_do_not_deadlock() {
    let daemon = Daemon::start();
    let notes = &namespace(&daemon, "notes").await;
    let text = &Map::from([("text", "x".repeat(300_000))]);
    let exchanges = (0..6).map(|key| async move {
        notes.set(&key.to_string(), text.clone()).await?;
        notes.get(&key.to_string()).await.map(|reply| reply.key)
    });
    let expected: Vec<_> = (0..6).map(|key| key.to_string()).collect();
    assert_eq!(try_join_all(exchanges).await.unwrap(), expected);
}

#[tokio::test]
async fn what_cannot_be_sent_is_refused_without_losing_the_connection() {
    let daemon = Daemon::start();
    let notes = namespace(&daemon, "notes").await;
    for text in [Value::from(f64::NAN), "x".repeat(MAX_MESSAGE_BYTES).into()] {
        let refused = notes.set("a", Map::from([("text", text)])).await;
        assert!(matches!(refused, Err(ClientError::Invalid(_))));
    }
    assert_eq!(
        notes.get("a").await.unwrap_err().code(),
        Some(ErrorCode::NotFound)
    );
}

#[tokio::test]
async fn a_reply_that_names_no_request_leaves_no_caller_waiting() {
    let daemon = Daemon::start();
    let client = Client::connect(daemon.socket()).await.unwrap();
    // The daemon stops reading at its limit of headers, before it comes to the id.
    let names = (0..70).map(|n| &*format!("h{n}").leak());
    let request = names.fold(Request::new("INFO"), |it, name| it.header(name, 1));
    let reply = tokio::time::timeout(PATIENCE, client.request::<Value>(request)).await;
    assert!(matches!(reply, Ok(Err(ClientError::Closed))));
}

#[tokio::test]
async fn a_watch_gives_its_replay_then_live_events_then_the_daemons_end() {
    let mut daemon = Daemon::start();
    let accounts = namespace(&daemon, "accounts").await;
    accounts.set("a", Map::new()).await.unwrap();
    let mut events = accounts.watch(Some(0)).await.unwrap();
    accounts.delete("a").await.unwrap();
    assert_eq!(events.caught_up(), Some(1));
    assert_eq!(
        [
            events.recv().await.unwrap().nseq,
            events.recv().await.unwrap().nseq
        ],
        [1, 2]
    );

    daemon.ask_to_stop();
    daemon.wait_until_stopped();
    assert!(matches!(
        events.next().await,
        Some(Err(ClientError::Closed))
    ));
    assert!(events.next().await.is_none());
    assert!(matches!(accounts.get("a").await, Err(ClientError::Closed)));
    let Err(ClientError::Connect { cause, .. }) = Client::connect(daemon.socket()).await else {
        panic!()
    };
    assert_eq!(cause.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_watch_is_told_when_the_service_closes() {
    let daemon = Daemon::start();
    let mut events = accounts(&daemon).await.watch().await.unwrap();
    daemon.service.close();
    assert_eq!(
        events.recv().await.unwrap_err().code(),
        Some(ErrorCode::Unavailable)
    );
}

#[test]
fn the_words_of_a_later_release_can_be_read() {
    let refusal = r#"{"error_code": "too_hot", "message": "cool down"}"#;
    let refusal: mixprops::Error = serde_json::from_str(refusal).unwrap();
    assert_eq!(
        (refusal.code(), refusal.to_string()),
        (ErrorCode::Unknown, "cool down".into())
    );
    let kinds = serde_json::from_str(r#"["renamed", "paused"]"#);
    assert_eq!(
        kinds.ok(),
        Some((mixprops::EventKind::Unknown, mixprops::OutageKind::Unknown))
    );
}

#[tokio::test]
async fn defaults_are_filled_in_on_request() {
    let daemon = Daemon::start();
    let accounts = namespace(&daemon, "accounts").await;
    accounts.set("ann", Map::new()).await.unwrap();
    let options = GetOptions::default().defaults();
    let got = accounts.get_with("ann", &options).await.unwrap().fields;
    assert!(got.as_ref().unwrap().contains_key("quota"));
    let listed = accounts.list(&ListOptions::default().defaults()).await;
    assert_eq!(Some(&listed.unwrap().records[0].fields), got.as_ref());
}
