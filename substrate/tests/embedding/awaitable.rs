//! All on a runtime with one thread, where any blocking would show.

use std::pin::pin;
use std::sync::{Mutex, mpsc};
use std::task::{Context, Waker};
use std::time::Duration;

use mixprops::{
    ErrorCode, EventKind, Lifecycle, LifecycleMode, Map, Property, Storage, WriteOptions,
};

use crate::support::{Account, Daemon, account};

fn block_on(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(test);
}

/// A saga whose hook succeeds only once it is sent a word. Only a test that fails waits for long.
fn gated_saga() -> (Daemon, mpsc::Sender<()>) {
    let (release, gate) = mpsc::channel();
    let gate = Mutex::new(gate);
    let spec = Account::spec("accounts")
        .lifecycle(LifecycleMode::Saga)
        .after_set(move |_| Ok(gate.lock().unwrap().recv_timeout(Duration::from_secs(60))?));
    (Daemon::new(spec), release)
}

#[test]
fn the_runtime_goes_on_reading_and_watching_while_a_write_waits() {
    let (daemon, release) = gated_saga();
    let accounts = daemon.typed::<Account>();
    block_on(async {
        let mut events = accounts.watch().unwrap().into_stream();
        let writer = accounts.clone();
        let write = tokio::spawn(async move { writer.create_async(&account("ann")).await });
        let event = events.recv().await.unwrap().unwrap();
        assert_eq!(event.kind, EventKind::Created);
        let found = accounts.get_versioned("ann").unwrap().unwrap();
        assert_eq!(found.lifecycle, Some(Lifecycle::Provisioning));

        release.send(()).unwrap();
        let completion = write.await.unwrap().unwrap().completion.unwrap();
        assert_eq!(completion.lifecycle, Lifecycle::Active);
    });
}

#[test]
fn a_dropped_write_runs_to_its_end_unless_it_was_never_polled() {
    let (daemon, release) = gated_saga();
    let accounts = daemon.typed::<Account>();
    block_on(async {
        let mut events = accounts.watch().unwrap().into_stream();
        drop(accounts.set_async(&account("never")));
        {
            let ann = account("ann");
            let write = pin!(accounts.set_async(&ann));
            let polled = write.poll(&mut Context::from_waker(Waker::noop()));
            assert!(polled.is_pending());
        }
        release.send(()).unwrap();
        for kind in [EventKind::Created, EventKind::Completed] {
            let event = events.recv().await.unwrap().unwrap();
            assert_eq!((event.key.as_str(), event.kind), ("ann", kind));
        }
    });
    assert_eq!(accounts.list().unwrap(), [account("ann")]);
}

#[test]
fn concurrent_updates_lose_nothing() {
    let daemon = Daemon::new(Account::spec("accounts").storage(Storage::Memory));
    let accounts = daemon.typed::<Account>();
    block_on(async {
        accounts.set_async(&account("ann")).await.unwrap();
        let mut tasks = tokio::task::JoinSet::new();
        for (accounts, step) in std::iter::repeat(accounts.clone()).zip(1..=20) {
            tasks
                .spawn(async move { accounts.update_async("ann", |it| it.quota_mb += step).await });
        }
        assert!(tasks.join_all().await.iter().all(Result::is_ok));
    });
    assert_eq!(accounts.get("ann").unwrap().unwrap().quota_mb, 710);
}

#[test]
fn options_and_refusals_are_those_of_the_synchronous_writes() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let accounts = daemon.typed::<Account>();
    let (untyped, ann) = (accounts.untyped(), account("ann"));
    let stale = WriteOptions::default().if_version(9);
    block_on(async {
        untyped.set_async("ann", Map::new()).await.unwrap();
        let refusals = [
            accounts.create_async(&ann).await.err(),
            accounts.set_with_async(&ann, &stale).await.err(),
            untyped
                .set_with_async("ann", Map::new(), &stale)
                .await
                .err(),
            untyped.delete_with_async("ann", &stale).await.err(),
        ];
        let codes = refusals.map(|error| error.unwrap().code());
        assert_eq!(codes, [ErrorCode::VersionMismatch; 4]);
        accounts.delete_async("ann").await.unwrap();
        let gone = untyped.delete_async("ann").await.unwrap_err();
        assert_eq!(gone.code(), ErrorCode::NotFound);
    });
}

#[test]
fn a_waiting_stream_ends_when_the_service_closes() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let mut events = daemon.typed::<Account>().watch().unwrap().into_stream();
    block_on(async {
        let waiting = tokio::spawn(async move { events.recv().await });
        tokio::task::yield_now().await;
        daemon.service.close();
        assert_eq!(waiting.await.unwrap(), None);
    });
}

#[test]
fn a_write_that_gets_no_thread_is_refused() {
    let daemon = Daemon::new(Account::spec("accounts"));
    let accounts = daemon.typed::<Account>();
    // No system can give a thread such a stack.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.thread_stack_size(1 << 60).build().unwrap();
    let refusal = runtime.block_on(accounts.untyped().set_async("ann", mixprops::Map::new()));
    assert!(
        refusal
            .unwrap_err()
            .to_string()
            .contains("nothing was written")
    );
    drop(runtime);
    assert_eq!(accounts.get("ann").unwrap(), None);
}

#[tokio::test]
async fn transactions_in_spawned_tasks_lose_nothing() {
    let daemon = Daemon::with_files(
        Account::spec("accounts"),
        &[("accounts.mix", "ann: {}\nbob: {}\n")],
    );
    let mut tasks = tokio::task::JoinSet::new();
    for _ in 0..8 {
        let accounts = daemon.typed::<Account>();
        tasks.spawn(async move {
            let transfer = accounts.transact_async(|transaction| {
                transaction.update("ann", |it| it.quota_mb -= 10)?;
                transaction.update("bob", |it| it.quota_mb += 10)
            });
            transfer.await.unwrap()
        });
    }
    tasks.join_all().await;
    let quotas = daemon
        .typed::<Account>()
        .list()
        .unwrap()
        .into_iter()
        .map(|it| it.quota_mb);
    assert_eq!(Vec::from_iter(quotas), [420, 580]);
}
