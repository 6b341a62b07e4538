//! The account records that every benchmark reads and writes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// About 280 bytes as indented text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub email: String,
    pub username: String,
    pub password_hash: String,
    pub quota_mb: u64,
    pub spam_enabled: bool,
    pub spam_threshold: f64,
    pub aliases: Vec<String>,
}

/// The account numbered `n`, which is the same in every run.
pub fn account(n: usize) -> Account {
    let mut random = fastrand::Rng::with_seed(n as u64);
    let mut letters = |count| {
        (0..count)
            .map(|_| random.alphanumeric())
            .collect::<String>()
    };
    Account {
        email: format!("user{n}@example.org"),
        username: format!("user{n}"),
        password_hash: format!(
            "$argon2id$v=19$m=19456,t=2,p=1${}${}",
            letters(11),
            letters(30)
        ),
        quota_mb: random.u64(1..=100) * 50,
        spam_enabled: random.bool(),
        spam_threshold: f64::from(random.u32(10..100)) / 10.0,
        aliases: vec![format!("u{n}@example.org"), format!("u{n}@example.net")],
    }
}

/// The accounts numbered from 0 to `count - 1`, by their email.
pub fn accounts(count: usize) -> BTreeMap<String, Account> {
    (0..count)
        .map(account)
        .map(|account| (account.email.clone(), account))
        .collect()
}
