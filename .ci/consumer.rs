//! The `main.rs` of the crate that `.ci/install` makes: the main job, through the library alone.

use mixprops::{EventKind, Property, Service};
use serde::{Deserialize, Serialize};

#[derive(Property, Serialize, Deserialize)]
struct Account {
    #[property(primary_key)]
    name: String,
    quota_mb: u32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let open = || {
        Service::builder("maild", "state")
            .register(Account::spec("accounts"))
            .open()
    };
    let ann = Account {
        name: "ann".into(),
        quota_mb: 500,
    };
    open()?.typed("accounts")?.create(&ann)?;

    let file = "state/accounts.mix";
    let edited = std::fs::read_to_string(file)?.replace(": 500", ": 900") + "# by hand\n";
    std::fs::write(file, &edited)?;

    let accounts = open()?.typed::<Account>("accounts")?;
    let edit = accounts.untyped().watch(Some(1))?.take_replayed().remove(0);
    assert_eq!((edit.kind, edit.version), (EventKind::Reconciled, 2));
    accounts.update("ann", |ann| ann.quota_mb += 1)?;
    let below_revision = |text: &str| text.split_once('\n').map(|(_, rest)| rest.to_owned());
    assert_eq!(
        below_revision(&std::fs::read_to_string(file)?),
        below_revision(&edited.replace(": 900", ": 901"))
    );
    Ok(())
}
