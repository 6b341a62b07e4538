//! `kill -9` at random moments, under concurrent transfers on the three durable stores.
//!
//! `MIXPROPS_KILL_ROUNDS` sets the number of rounds.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use mixprops::Property;
use mixprops_bus::{Client, ClientError, RemoteTyped};
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::harness::Sandbox;
use crate::kill::{STORES, rounds, service_file};

const ACCOUNTS: u64 = 5;
const FIRST_BALANCE: i64 = 1000;

#[derive(Property, Serialize, Deserialize)]
struct Account {
    #[property(primary_key)]
    name: u64,
    balance: i64,
}

/// Returns the last `nseq` that was acknowledged.
async fn transfer_until_killed(
    accounts: RemoteTyped<Account>,
    mut rng: Rng,
    wrote: Arc<Notify>,
) -> u64 {
    let mut acknowledged = 0;
    loop {
        let ([from, to], amount) = (
            [(); 2].map(|()| rng.u64(..ACCOUNTS).to_string()),
            rng.i64(1..100),
        );
        let transfer = accounts.transact(async move |transaction| {
            transaction.update(&from, |it| it.balance -= amount).await?;
            transaction.update(&to, |it| it.balance += amount).await
        });
        let outcome = transfer.await;
        wrote.notify_one();
        match outcome {
            Ok(done) => acknowledged = done.reply.nseq,
            Err(ClientError::Closed) => return acknowledged,
            Err(error) => panic!("a transfer failed: {error}"),
        }
    }
}

#[tokio::test]
async fn transfers_keep_their_sum() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(14));
    sandbox.write(
        "bank.service.mix",
        service_file(r#"name: { type: "u64" }, balance: { type: "i64" }"#),
    );
    let mut acknowledged = STORES.map(|_| 0);
    for round in 0..=rounds() {
        let daemon = sandbox.serve("bank.service.mix");
        let (mut writers, wrote) = (JoinSet::new(), STORES.map(|_| Arc::new(Notify::new())));
        for (position, store) in STORES.into_iter().enumerate() {
            let connect = async || {
                let client = Client::connect(sandbox.path("state/props.sock"))
                    .await
                    .unwrap();
                client
                    .namespace("maild", store)
                    .typed::<Account>()
                    .await
                    .unwrap()
            };
            let accounts = connect().await;
            for name in (0..ACCOUNTS).filter(|_| round == 0) {
                accounts
                    .set(&Account {
                        name,
                        balance: FIRST_BALANCE,
                    })
                    .await
                    .unwrap();
            }
            let sum: i64 = accounts
                .list()
                .await
                .unwrap()
                .iter()
                .map(|it| it.balance)
                .sum();
            assert_eq!(
                sum,
                FIRST_BALANCE * ACCOUNTS as i64,
                "{store}, round {round}"
            );
            let page = accounts.untyped().list(&Default::default()).await.unwrap();
            assert!(
                page.outage.is_none() && page.nseq >= acknowledged[position],
                "a transfer was lost"
            );
            assert_eq!(
                (page.nseq - ACCOUNTS) % 2,
                0,
                "half a transfer is in the history"
            );
            for _ in 0..3 {
                let writer =
                    transfer_until_killed(connect().await, rng.fork(), wrote[position].clone());
                writers.spawn(async move { (position, writer.await) });
            }
        }
        for store in &wrote {
            store.notified().await;
        }
        tokio::time::sleep(Duration::from_millis(rng.u64(..40))).await;
        daemon.kill();
        for (position, nseq) in writers.join_all().await {
            acknowledged[position] = acknowledged[position].max(nseq);
        }
    }
    assert!(acknowledged.iter().all(|&nseq| nseq > ACCOUNTS));
}
