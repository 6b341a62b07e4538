//! A config struct as it is, judged by its own `Deserialize`.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use mixprops::{
    FieldPath, GetOptions, Map, Namespace, NamespaceSpec, Service, Value, WriteOptions,
};
use mixprops_admin::{
    Restore, Source, Status, StoredNamespace, author, diff, log, restore, status,
};
use mixprops_backends::Host;
use serde::Deserialize;
use tempfile::TempDir;

#[derive(Debug, PartialEq, Deserialize)]
struct Config {
    server: Server,
    #[serde(default)]
    upstreams: BTreeMap<String, Upstream>,
    #[serde(flatten)]
    logging: Logging,
    plugins: Option<toml::Table>,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Server {
    listen: SocketAddr,
    #[serde(default)]
    workers: u8,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Upstream {
    Http {
        #[serde(alias = "key")]
        token: Option<Token>,
        replica: (String, u16),
    },
    Unix {
        path: PathBuf,
    },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Token(String);

impl TryFrom<String> for Token {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains(' ') {
            Err(format!("{text:?} has a space"))
        } else {
            Ok(Self(text))
        }
    }
}

#[derive(Debug, PartialEq, Deserialize)]
struct Logging {
    level: Option<String>,
}

const TEXT: &str = r#"# Tuned by hand
level = "info"
tokn = "hunter2-top"

[server]
listen = "127.0.0.1:80"  # behind the balancer

[upstreams.b]
kind = "http"
token = "hunter2-b"
replica = ["b.example", 5432]

[upstreams.a]
kind = "http"
key = "hunter2-a"
toke = "hunter2-misspelt"
replica = ["a.example", 5432]

[plugins]
anything = { goes = "here" }
"#;

struct Site(TempDir);

impl Site {
    fn new(text: &str) -> Self {
        let site = Self(TempDir::new().unwrap());
        site.save(text);
        site
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("proxyd.toml")
    }

    fn text(&self) -> String {
        fs::read_to_string(self.file()).unwrap()
    }

    fn save(&self, text: &str) {
        fs::write(self.file(), text).unwrap();
    }

    fn spec(&self) -> NamespaceSpec {
        NamespaceSpec::of::<Config>("config")
            .file(self.file())
            .secret("upstreams.*.token")
    }

    fn open(&self, spec: NamespaceSpec) -> (Service, Namespace) {
        let builder = Service::builder("proxyd", self.0.path().join("state"));
        let service = builder.register(spec).live_edits(false).open().unwrap();
        (service.clone(), service.namespace("config").unwrap())
    }

    fn stored(&self) -> StoredNamespace {
        StoredNamespace::open(&Host::real(), &self.0.path().join("state"), "proxyd.config").unwrap()
    }

    fn status(&self) -> Status {
        status(
            &Host::real(),
            &self.0.path().join("state"),
            None,
            Duration::ZERO,
        )
        .unwrap()
        .remove(0)
    }

    /// What `log` says of the last event.
    fn last_change(&self) -> String {
        log(&self.stored(), None, Default::default())
            .unwrap()
            .entries()
            .next()
            .unwrap()
            .fields
            .iter()
            .map(ToString::to_string)
            .collect()
    }
}

fn set(config: &Namespace, path: &str, value: impl Into<Value>) -> mixprops::Result<()> {
    config
        .set_with(
            "",
            Map::from([(path, value.into())]),
            &WriteOptions::default().by_path(),
        )
        .map(drop)
}

#[test]
fn it_reads_what_toml_reads_and_a_write_changes_one_value() {
    let site = Site::new(TEXT);
    let (service, config) = site.open(site.spec());
    let current = service.current::<Config>("config").unwrap();
    assert_eq!(
        (&*current.get(), site.text()),
        (&toml::from_str(TEXT).unwrap(), TEXT.to_owned())
    );

    set(&config, "server.listen", "127.0.0.1:81").unwrap();
    assert_eq!(current.get().server.listen.port(), 81);
    assert_eq!(
        site.text().split_once('\n').unwrap().1,
        TEXT.replace(":80", ":81")
    );
    assert_eq!(
        config.watch(Some(1)).unwrap().take_replayed()[0].paths_changed,
        ["server.listen"]
    );
    assert_eq!(
        site.last_change(),
        "\n    ~ server.listen: \"127.0.0.1:80\" -> \"127.0.0.1:81\""
    );
    assert!(
        set(&config, "server.workers", 300)
            .unwrap_err()
            .to_string()
            .contains("server.workers")
    );
}

#[test]
fn no_secret_alias_or_ignored_key_is_shown_or_journalled() {
    let site = Site::new(TEXT);
    let (service, config) = site.open(site.spec());
    set(&config, "upstreams.b.token", "hunter2-new").unwrap();
    assert_eq!(
        site.last_change(),
        "\n    ~ upstreams.b.token: (secret) changed"
    );
    assert!(set(&config, "upstreams.b.token", "***").is_err());
    let mut told = format!(
        "{:?}",
        set(&config, "upstreams.a.key", "hunter2 with a space").unwrap_err()
    );
    let fields = config.get("").unwrap().fields.unwrap();
    assert_eq!(
        Value::from(fields.clone()).at(&["upstreams", "b", "token"].into()),
        Some(&"***".into())
    );
    assert!(fields.contains_key("plugins"));
    let warnings = site.status().warnings.join("\n");
    assert!(
        warnings.contains("tokn: the daemon does not read")
            && warnings.contains("upstreams.a.toke: "),
        "{warnings}"
    );
    assert_eq!(warnings.matches("does not read").count(), 2, "{warnings}");

    let named = config.get_with(
        "",
        &GetOptions::default().field_path(FieldPath::from(["upstreams", "b", "token"])),
    );
    assert_eq!(named.unwrap().value, Some("hunter2-new".into()));
    told += &format!(
        "{:?}{:?}",
        config.get_with("", &GetOptions::default().fields(["upstreams", "tokn"])),
        config.watch(Some(0)).unwrap().take_replayed()
    );
    service.close();
    site.save(
        &site
            .text()
            .replace("hunter2-", "hunter2+")
            .replace("level = \"info\"", "level = \"warn\"\ntoken2 = \"hunter2\""),
    );
    let pending = serde_json::to_string(&diff(&site.stored()).unwrap()).unwrap();
    assert!(pending.contains("warn"), "{pending}");
    let journal = fs::read_to_string(
        site.0
            .path()
            .join("state/config.sidecar/history.journal.mix"),
    )
    .unwrap();
    let log = log(&site.stored(), None, Default::default())
        .unwrap()
        .entries()
        .collect::<Vec<_>>();
    for text in [
        told,
        format!("{fields:?}"),
        warnings,
        pending,
        journal,
        format!("{log:?}"),
    ] {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_stale_save_keeps_a_rotated_secret_and_a_restore_brings_the_old_one_back() {
    let site = Site::new(TEXT);
    let (service, config) = site.open(site.spec());
    set(&config, "upstreams.b.token", "hunter2-new").unwrap();
    set(&config, "upstreams.a.key", "hunter2-newer").unwrap();
    service.close();
    let saved = TEXT.replace("\"b.example\"", "\"c.example\"");
    site.save(&saved);
    let (service, _) = site.open(site.spec());
    let merged = saved
        .replace("hunter2-b", "hunter2-new")
        .replace("hunter2-a", "hunter2-newer");
    assert_eq!(site.text().split_once('\n').unwrap().1, merged);

    restore(
        &site.stored(),
        Restore {
            source: Source::Before(2),
            ..Restore::default()
        },
        &author(None).unwrap(),
    )
    .unwrap();
    service.settle();
    assert_eq!(
        *service.current::<Config>("config").unwrap().get(),
        toml::from_str(TEXT).unwrap()
    );
}

#[test]
fn a_mistake_has_its_place_for_the_daemon_for_status_and_for_a_check() {
    let site = Site::new(TEXT);
    let (service, config) = site.open(site.spec());
    assert_eq!(site.spec().check_file(site.file()).unwrap().len(), 2);
    for (mistake, place) in [
        (
            TEXT.replace("127.0.0.1:80", "nowhere"),
            "proxyd.toml:6:1: server.listen: ",
        ),
        ("# nothing\n".to_owned(), "`server`"),
    ] {
        site.save(&mistake);
        service.settle();
        let check = site.spec().check_file(site.file()).unwrap_err().to_string();
        for told in [
            config.outage().unwrap().message,
            site.status().message.unwrap(),
            check,
        ] {
            assert!(told.contains(place), "{told}");
        }
    }
}

#[test]
fn a_release_that_cannot_read_the_accepted_file_says_where() {
    #[derive(Deserialize)]
    struct Stricter {
        #[expect(dead_code, reason = "it only judges")]
        level: u8,
    }
    let site = Site::new(TEXT);
    site.open(site.spec()).0.close();
    let (service, config) = site.open(NamespaceSpec::of::<Stricter>("config").file(site.file()));
    assert!(
        config
            .outage()
            .unwrap()
            .message
            .contains("proxyd.toml:2:1: level: ")
    );
    assert!(
        site.status()
            .message
            .unwrap()
            .contains("proxyd.toml:2:1: level: ")
    );
    service.close();
    assert_eq!(site.open(site.spec()).1.outage(), None);
}

#[test]
fn overrides_supply_what_is_required_and_are_never_written() {
    let site = Site::new("[server]\nworkers = 2\n");
    let spec = site
        .spec()
        .secret("server.pasword")
        .overrides(Map::from([("server.listen", "[::1]:9")]));
    let (service, config) = site.open(spec);
    set(&config, "server.workers", 3).unwrap();
    let server = &service.current::<Config>("config").unwrap().get().server;
    assert_eq!((server.listen.port(), server.workers), (9, 3));
    assert!(site.text().ends_with("\n[server]\nworkers = 3\n"));
    let status = site.status();
    assert_eq!(status.overridden, ["server.listen"]);
    assert_eq!(
        status.warnings.concat().matches("matches nothing").count(),
        1,
        "{:?}",
        status.warnings
    );
}

#[test]
fn a_missing_file_is_named_and_not_made() {
    let site = Site(TempDir::new().unwrap());
    let (service, _) = site.open(site.spec());
    assert!(
        service
            .current::<Config>("config")
            .unwrap_err()
            .to_string()
            .contains("proxyd.toml is missing")
    );
    assert!(!site.file().exists());
}

#[test]
fn a_map_follows_the_file_when_it_is_reordered() {
    let site = Site::new(&format!("{TEXT}z = 1\ny = 2\n"));
    let (service, config) = site.open(site.spec());
    site.save(&format!("{TEXT}y = 2\nz = 1\n"));
    service.settle();
    let fields = config.get("").unwrap().fields.unwrap();
    let plugins = fields.get("plugins").and_then(Value::as_map).unwrap();
    assert_eq!(Vec::from_iter(plugins.keys()), ["anything", "y", "z"]);
}

#[test]
fn a_key_is_ignored_by_its_own_variant_and_not_by_its_neighbours() {
    let upstream = |name, kind| {
        format!("[upstreams.{name}]\nkind = '{kind}'\npath = '/'\nreplica = ['h', 1]\n")
    };
    let site = Site::new(
        &[
            "[server]\nlisten = '[::1]:9'\n",
            &upstream("a", "unix"),
            &upstream("b", "http"),
        ]
        .concat(),
    );
    let _open = site.open(site.spec().secret("upstreams.a.token"));
    let mut warnings = site.status().warnings;
    warnings.retain(|it| it.contains("the daemon"));
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    assert!(
        warnings[0].contains("upstreams.a.replica: ") && warnings[1].contains("upstreams.b.path: ")
    );
}

#[test]
fn an_override_lies_over_an_alias_which_stays_secret() {
    let site = Site::new(TEXT);
    let overrides = Map::from([
        ("upstreams.a.token", "from-the-environment"),
        ("level", "warn"),
    ]);
    let (service, config) = site.open(site.spec().overrides(overrides));
    let current = service.current::<Config>("config").unwrap().get();
    let Upstream::Http { token, .. } = &current.upstreams["a"] else {
        panic!("{current:?}");
    };
    assert_eq!(*token, Some(Token("from-the-environment".into())));
    assert!(!format!("{:?}", config.get("")).contains("hunter2"));
}
