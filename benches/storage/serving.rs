//! Durable writes as a client of `mixprops serve` sees them, the slow ones too.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use mixprops::Map;
use mixprops_bus::Client;
use mixprops_text::Format;

use crate::common::report::{Target, time_row};
use crate::common::timing::time;
use crate::fixture::{key, records};
use crate::peers::bare_replace;

const RECORDS: usize = 10_000;
const ROUNDS: usize = 5;
/// Enough that a turn outlasts the delays of the work that commits put off.
const WRITES: usize = 200;

const SERVICE: &str = r#"
service: "maild"
namespaces: { accounts: { key: "email", fields: {
  email: { type: "email" },
  username: { type: "string", regex: "^[a-z0-9_-]+$", unique: true },
  password_hash: { type: "string", secret: true },
  quota_mb: { type: "u64", default: 500, min: 1 },
  spam_enabled: { type: "bool", default: true },
  spam_threshold: { type: "f64", default: 5.0 },
  aliases: { type: "list<email>" },
} } }
"#;

struct Daemon(Child);

impl Daemon {
    fn start(folder: &Path, state_dir: &Path, socket: &Path) -> Self {
        let service = folder.join("maild.service.mix");
        fs::write(&service, SERVICE).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mixprops"));
        command.arg("serve").arg(service).stderr(Stdio::null());
        command.arg("--state-dir").arg(state_dir);
        Self(command.arg("--socket").arg(socket).spawn().unwrap())
    }

    async fn connect(&mut self, socket: &Path) -> Client {
        loop {
            match Client::connect(socket).await {
                Ok(client) => return client,
                Err(_) => assert_eq!(self.0.try_wait().unwrap(), None, "the daemon has ended"),
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) fn one_client() {
    let [state, peer] =
        [(); 2].map(|()| tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
    // The target folder's path may be too long for a socket.
    let folder = tempfile::tempdir().unwrap();
    let (socket, peer_file) = (
        folder.path().join("props.sock"),
        peer.path().join("accounts"),
    );
    let text = Format::Mix.write(&records(RECORDS)).unwrap();
    fs::write(state.path().join("accounts.mix"), &text).unwrap();
    let mut daemon = Daemon::start(folder.path(), state.path(), &socket);
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    let client = runtime.block_on(daemon.connect(&socket));
    let accounts = client.namespace("maild", "accounts");

    let (mut bare, mut ours) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        bare.extend((0..WRITES).map(|_| time(|| bare_replace(&peer_file, text.as_bytes()))));
        ours.extend((round * WRITES..).take(WRITES).map(|turn| {
            let (key, fields) = (key(turn * 7919 % RECORDS), [("quota_mb", 10_000 + turn)]);
            time(|| {
                runtime
                    .block_on(accounts.set(&key, Map::from(fields)))
                    .unwrap()
            })
        }));
    }
    let [bare, ours] = [bare, ours].map(|mut times| {
        times.sort();
        let mean = times.iter().sum::<Duration>() / times.len() as u32;
        [times[times.len() / 2], mean, times[times.len() * 99 / 100]]
    });
    let rows = [
        ("median", Target::AtMost(1.5)),
        ("mean", Target::None),
        ("99th percentile", Target::None),
    ];
    for (at, (name, target)) in rows.into_iter().enumerate() {
        let label = format!("{name}: bare replace");
        time_row(&label, bare[at], bare[at], Target::None);
        time_row(&format!("{name}: set"), ours[at], bare[at], target);
    }
}
