//! Where a broker listens.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use tokio_tungstenite::tungstenite::http::Uri;

/// `ws://HOST:PORT/ws` or `unix:PATH`, made by [`str::parse`].
#[derive(Clone, Debug)]
pub struct BrokerAddress(pub(super) Place);

#[derive(Clone, Debug)]
pub(super) enum Place {
    Tcp { url: Uri, host_and_port: String },
    Unix(PathBuf),
}

impl FromStr for BrokerAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let tcp = || {
            let url = text
                .parse::<Uri>()
                .ok()
                .filter(|url| url.scheme_str() == Some("ws"))?;
            let host_and_port = format!("{}:{}", url.host()?, url.port_u16()?);
            // A password in it would end up in the log.
            (*url.authority()? == *host_and_port).then_some(Place::Tcp { url, host_and_port })
        };
        let place = match text.strip_prefix("unix:") {
            Some(path) => (!path.is_empty()).then(|| Place::Unix(path.into())),
            None => tcp(),
        };
        place
            .map(Self)
            .ok_or("write it as ws://HOST:PORT/ws or unix:PATH")
    }
}

impl fmt::Display for BrokerAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Tcp { url, .. } => write!(f, "{url}"),
            Place::Unix(path) => write!(f, "unix:{}", path.display()),
        }
    }
}
