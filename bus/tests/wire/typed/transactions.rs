//! A closure that reads and writes several records.

use mixprops::{DeleteMode, Error, ErrorCode, Property, Result, Transacted};

use super::handle::{Handle, Rig, Side, as_local, on_both_sides};
use super::{Account, account, with_accounts};

/// Runs `body` as a transaction on either handle. In it, `call!(get(…))` is a call of the transaction.
macro_rules! transact {
    ($handle:expr, |$call:ident| $body:block) => {
        match $handle {
            Handle::Local(typed) => typed.transact(|transaction| {
                macro_rules! $call {
                                                    ($method:ident $arguments:tt) => {
                                                        transaction.$method $arguments?
                                                    };
                                                }
                $body
            }),
            Handle::Remote(typed, runtime) => runtime
                .block_on(typed.transact(async |transaction| {
                    macro_rules! $call {
                                                        ($method:ident $arguments:tt) => {
                                                            transaction.$method $arguments.await?
                                                        };
                                                    }
                    $body
                }))
                .map_err(as_local),
        }
    };
}

on_both_sides!(
    it_sees_its_own_writes_and_makes_them_together,
    a_failure_writes_nothing,
    it_runs_again_when_anything_that_it_read_has_changed,
    a_failure_on_reads_that_never_held_together_does_not_count,
    concurrent_transfers_keep_their_sum,
);

#[allow(clippy::useless_conversion)]
fn transfer(
    accounts: &Handle<Account>,
    from: &str,
    to: &str,
    amount: u32,
) -> Result<Transacted<()>> {
    transact!(accounts, |call| {
        if call!(get(from)).unwrap().quota_mb <= amount {
            return Err(Error::new(ErrorCode::Conflict, "too little is left").into());
        }
        call!(update(from, |it| it.quota_mb -= amount));
        call!(update(to, |it| it.quota_mb += amount));
        Ok(())
    })
}

fn it_sees_its_own_writes_and_makes_them_together(side: Side) {
    let file = "ann: { password: \"x\" } # hers\nbob: {}\ncy: { quota_mb: 7 }\n";
    let rig = Rig::new(side, Account::spec("records").require_version(true), file);
    let done = transact!(&rig.handle::<Account>().with_cause("why"), |call| {
        call!(update("ann", |it| it.quota_mb += 1));
        call!(update("ann", |it| it.quota_mb += 1));
        call!(delete("bob"));
        assert_eq!(call!(get("bob")), None);
        call!(create(&account("dee")));
        call!(update("dee", |it| it.enabled = false));
        Ok(Vec::from_iter(
            call!(list()).into_iter().map(|it| (it.name, it.quota_mb)),
        ))
    })
    .unwrap();
    assert_eq!(
        done.value,
        [("ann".into(), 502), ("cy".into(), 7), ("dee".into(), 500)]
    );
    assert_eq!(
        rig.file(),
        "ann: { password: \"x\", quota_mb: 502 } # hers\ncy: { quota_mb: 7 }\ndee: { quota_mb: 500, enabled: false }\n"
    );
    let events = rig
        .rival::<Account>()
        .untyped()
        .watch(Some(3))
        .unwrap()
        .take_replayed();
    let marks = Vec::from_iter(
        events
            .iter()
            .map(|it| (it.transaction, it.cause.as_deref())),
    );
    assert_eq!(marks, [(done.reply.nseq, Some("why")); 5]);
}

fn a_failure_writes_nothing(side: Side) {
    let file = "ann: { quota_mb: 5 }\nbob: {}\n";
    let rig = with_accounts(side, file);
    let accounts = rig.handle::<Account>();
    let code = |outcome: Result<Transacted<()>>| outcome.unwrap_err().code();
    assert_eq!(
        code(transfer(&accounts, "ann", "bob", 5)),
        ErrorCode::Conflict
    );
    assert_eq!(
        code(transfer(&accounts, "ann", "nobody", 1)),
        ErrorCode::NotFound
    );
    let taken = transact!(&accounts, |call| {
        call!(delete("ann"));
        call!(create(&account("bob")));
        Ok(())
    });
    assert_eq!(code(taken), ErrorCode::VersionMismatch);
    let invalid = transact!(&accounts, |call| {
        call!(delete("ann"));
        call!(update("bob", |it| it.quota_mb = 0));
        Ok(())
    });
    assert_eq!(invalid.unwrap_err().op(), Some(1));
    assert_eq!(rig.file(), file);
}

fn it_runs_again_when_anything_that_it_read_has_changed(side: Side) {
    type Interference = fn(&Rig);
    let interferences: [(&str, Interference); 6] = [
        ("bob", |rig| {
            drop(
                rig.rival::<Account>()
                    .update("bob", |it| it.quota_mb = 1)
                    .unwrap(),
            )
        }),
        ("bob", |rig| {
            rig.save("ann: {}\nbob: { quota_mb: 1 }\ngone: {}\n")
        }),
        ("new", |rig| {
            drop(rig.rival().create(&account("new")).unwrap())
        }),
        ("gone", |rig| {
            drop(rig.rival::<Account>().delete("gone").unwrap())
        }),
        ("gone", |rig| {
            rig.rival::<Account>().delete("gone").unwrap();
            rig.rival().create(&account("gone")).unwrap();
        }),
        ("*", |rig| {
            drop(rig.rival().create(&account("new")).unwrap())
        }),
    ];
    for (read, interfere) in interferences {
        let spec = Account::spec("records").delete_mode(DeleteMode::Hard);
        let (rig, mut runs) = (Rig::new(side, spec, "ann: {}\nbob: {}\ngone: {}\n"), 0);
        let done = transact!(&rig.handle::<Account>(), |call| {
            call!(update("ann", |it| it.quota_mb += 1));
            match read {
                "*" => drop(call!(list())),
                key => drop(call!(get(key))),
            }
            runs += 1;
            if runs == 1 {
                interfere(&rig);
            }
            Ok(runs)
        });
        assert_eq!(done.unwrap().value, 2, "{read}");
        assert_eq!(
            rig.rival::<Account>().get("ann").unwrap().unwrap().quota_mb,
            501
        );
    }
}

#[allow(clippy::useless_conversion)]
fn a_failure_on_reads_that_never_held_together_does_not_count(side: Side) {
    let (rig, mut runs) = (with_accounts(side, "ann: {}\nbob: {}\n"), 0);
    let rival = Handle::Local(rig.rival());
    let done = transact!(&rig.handle::<Account>(), |call| {
        let ann = call!(get("ann")).unwrap();
        runs += 1;
        if runs == 1 {
            transfer(&rival, "ann", "bob", 100).unwrap();
        }
        match ann.quota_mb + call!(get("bob")).unwrap().quota_mb {
            1000 => Ok(runs),
            _ => Err(Error::new(ErrorCode::Conflict, "the sum is wrong").into()),
        }
    });
    assert_eq!(done.unwrap().value, 2);
}

fn concurrent_transfers_keep_their_sum(side: Side) {
    let (rig, keys) = (
        with_accounts(side, "a: {}\nb: {}\nc: {}\n"),
        ["a", "b", "c"],
    );
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let (accounts, from, to) = (rig.handle(), keys[writer], keys[(writer + 1) % 3]);
            scope.spawn(move || {
                (0..10)
                    .for_each(|_| drop(transfer(&accounts, from, to, writer as u32 + 1).unwrap()))
            });
        }
    });
    let quotas = rig
        .rival::<Account>()
        .list()
        .unwrap()
        .into_iter()
        .map(|it| it.quota_mb);
    assert_eq!(Vec::from_iter(quotas), [520, 490, 490]);
}
