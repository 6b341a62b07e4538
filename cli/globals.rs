//! The flags that every command takes, and the places that they name.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{env, fmt, fs};

use clap::{Args, ValueHint};
use mixprops::ServiceBuilder;
use mixprops_admin::StoredNamespace;
use mixprops_backends::Host;

use crate::failure::Failure;
use crate::render::word;

pub(crate) const STATE_DIR: &str = "MIXPROPS_STATE_DIR";
const SOCKET: &str = "MIXPROPS_SOCKET";
/// It has a folder for each service.
const SERVICES: &str = "/var/lib/cosmix";

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// The service's state folder [default: /var/lib/cosmix/<service>/properties]
    #[arg(long, global = true, env = STATE_DIR, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(crate) state_dir: Option<PathBuf>,

    /// The daemon's socket [default: /run/cosmix/<service>/props.sock for the default state folder,
    /// else props.sock in the state folder]
    #[arg(long, global = true, env = SOCKET, value_name = "PATH")]
    pub(crate) socket: Option<PathBuf>,

    /// Print replies and errors as JSON, one object a line
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

impl Globals {
    pub(crate) fn state_dir_of(&self, service: &str) -> PathBuf {
        (self.state_dir.clone()).unwrap_or_else(|| default_state_dir(service))
    }

    /// The state folder that was given, or else the default one of every service.
    pub(crate) fn state_dirs(&self) -> Vec<PathBuf> {
        let of_service =
            |entry: fs::DirEntry| default_state_dir(&entry.file_name().to_string_lossy());
        match &self.state_dir {
            Some(given) => vec![given.clone()],
            None => fs::read_dir(SERVICES)
                .into_iter()
                .flatten()
                .flatten()
                .map(of_service)
                .collect(),
        }
    }

    /// A namespace as a `service` file declares it, or else as its state folder has it.
    pub(crate) fn open_declared(
        &self,
        target: &Qualified,
        service: Option<&Path>,
    ) -> Result<StoredNamespace, Failure> {
        match service {
            Some(file) => ServiceBuilder::from_file(file, |name| self.state_dir_of(name))
                .and_then(|builder| builder.stored_namespace(&target.to_string()))
                .map_err(Failure::from),
            None => self.open(target).map_err(|failure| {
                failure.hint("--service FILE takes the schema from a service file")
            }),
        }
    }

    /// A namespace as its state folder has it.
    pub(crate) fn open(&self, target: &Qualified) -> Result<StoredNamespace, Failure> {
        let state_dir = self.state_dir_of(&target.service);
        Ok(StoredNamespace::open(
            &Host::real(),
            &state_dir,
            &target.to_string(),
        )?)
    }

    pub(crate) fn socket_of(&self, service: &str) -> PathBuf {
        match (&self.socket, &self.state_dir) {
            (Some(socket), _) => socket.clone(),
            (None, Some(given)) if *given != default_state_dir(service) => given.join("props.sock"),
            (None, _) => format!("/run/cosmix/{service}/props.sock").into(),
        }
    }

    /// `mixprops` with `arguments`, and the flags that it needs to reach the same service.
    pub(crate) fn suggest(&self, arguments: &str) -> String {
        let mut line = format!("mixprops {arguments}");
        let places = [
            ("state-dir", STATE_DIR, &self.state_dir),
            ("socket", SOCKET, &self.socket),
        ];
        for (flag, variable, path) in places {
            let is_in_environment =
                |path: &&PathBuf| env::var_os(variable).is_some_and(|value| value == **path);
            if let Some(path) = path.as_ref().filter(|path| !is_in_environment(path)) {
                line += &format!(" --{flag} {}", mixprops_reconcile::quoted(path));
            }
        }
        format!("`{line}`")
    }
}

fn default_state_dir(service: &str) -> PathBuf {
    format!("{SERVICES}/{service}/properties").into()
}

/// A namespace with its service, such as `maild.accounts`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Qualified {
    pub(crate) service: String,
    pub(crate) namespace: String,
}

impl Qualified {
    /// Whether this is `service.*`, which only `audit` takes.
    pub(crate) fn is_all(&self) -> bool {
        self.namespace == "*"
    }

    /// How to name a record of the namespace.
    pub(crate) fn record(&self, key: &str) -> String {
        format!("{self} {}", word(key))
            .trim_end_matches(" \"\"")
            .to_owned()
    }
}

impl FromStr for Qualified {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = |(service, namespace): &(&str, &str)| {
            mixprops_schema::is_service_name(service)
                && (*namespace == "*" || mixprops_schema::is_dotted_name(namespace))
        };
        let (service, namespace) = (text.split_once('.').filter(is_valid))
            .ok_or("write the service, a dot and the namespace, as in maild.accounts")?;
        Ok(Self {
            service: service.to_owned(),
            namespace: namespace.to_owned(),
        })
    }
}

impl fmt::Display for Qualified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.service, self.namespace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_socket_follows_a_state_folder_unless_that_is_the_default() {
        let mut globals = Globals::default();
        assert_eq!(
            globals.state_dir_of("maild"),
            Path::new("/var/lib/cosmix/maild/properties")
        );
        assert_eq!(
            globals.socket_of("maild"),
            Path::new("/run/cosmix/maild/props.sock")
        );
        globals.state_dir = Some("/var/lib/cosmix/maild/properties/".into());
        assert!(globals.socket_of("maild").starts_with("/run"));
        globals.state_dir = Some("state".into());
        assert_eq!(globals.socket_of("maild"), Path::new("state/props.sock"));
        globals.socket = Some("other.sock".into());
        assert_eq!(globals.socket_of("maild"), Path::new("other.sock"));
    }

    #[test]
    fn a_service_name_cannot_lead_out_of_its_folder() {
        for text in [
            "accounts",
            ".accounts",
            "maild.",
            "a/b.accounts",
            "maild../x",
        ] {
            text.parse::<Qualified>().unwrap_err();
        }
    }
}
