//! The local and the remote typed handle behind one blocking interface.

use std::fs;

use mixprops::{
    DeleteReply, Error, ErrorCode, NamespaceSpec, Property, Result, Service, SetReply, Typed,
    WriteOptions,
};
use mixprops_bus::{Client, ClientError, RemoteTyped};
use tokio::runtime::{Builder, Runtime};

use crate::support::Daemon;

/// Which of the two handles a test is given.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Local,
    Remote,
}

/// Makes each function of a [`Side`] into two tests.
macro_rules! on_both_sides {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn local() {
                super::$test(super::Side::Local);
            }

            #[test]
            fn remote() {
                super::$test(super::Side::Remote);
            }
        }
    )*};
}
pub(super) use on_both_sides;

/// A daemon with the one namespace `records`. It takes in hand edits only before a write.
pub(super) struct Rig {
    pub(super) daemon: Daemon,
    side: Side,
}

impl Rig {
    pub(super) fn new(side: Side, spec: NamespaceSpec, file: &str) -> Self {
        Self::upgraded(side, None, spec, file)
    }

    /// As `new`, in a folder where a release with the `earlier` spec has taken in the file.
    pub(super) fn upgraded(
        side: Side,
        earlier: Option<NamespaceSpec>,
        spec: NamespaceSpec,
        file: &str,
    ) -> Self {
        let daemon = Daemon::with(|folder| {
            fs::write(folder.join("records.mix"), file).unwrap();
            let builder = || Service::builder("maild", folder).live_edits(false);
            if let Some(earlier) = earlier {
                builder().register(earlier).open().unwrap().close();
            }
            builder().register(spec)
        });
        Self { daemon, side }
    }

    pub(super) fn open<T: Property>(&self, name: &str) -> Result<Handle<T>> {
        let Side::Remote = self.side else {
            return self.daemon.service.typed(name).map(Handle::Local);
        };
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(Client::connect(self.daemon.socket()));
        let typed = runtime.block_on(client.unwrap().namespace("maild", name).typed());
        Ok(Handle::Remote(typed.map_err(as_local)?, runtime))
    }

    pub(super) fn handle<T: Property>(&self) -> Handle<T> {
        self.open("records").unwrap()
    }

    /// The daemon's own handle, for the writes that get in a test's way.
    pub(super) fn rival<T: Property>(&self) -> Typed<T> {
        self.daemon.service.typed("records").unwrap()
    }

    /// The record file, without its revision line.
    pub(super) fn file(&self) -> String {
        let text = fs::read_to_string(self.daemon.path("records.mix")).unwrap();
        text.split_inclusive('\n')
            .filter(|line| !line.starts_with("# mixprops revision "))
            .collect()
    }

    pub(super) fn save(&self, text: &str) {
        fs::write(self.daemon.path("records.mix"), text).unwrap();
    }
}

pub(super) enum Handle<T> {
    Local(Typed<T>),
    Remote(RemoteTyped<T>, Runtime),
}

macro_rules! forward {
    ($($method:ident($($argument:ident: $type:ty),*) -> $reply:ty;)*) => {$(
        pub(super) fn $method(&self, $($argument: $type),*) -> Result<$reply> {
            match self {
                Self::Local(typed) => typed.$method($($argument),*),
                Self::Remote(typed, runtime) => {
                    runtime.block_on(typed.$method($($argument),*)).map_err(as_local)
                }
            }
        }
    )*};
}

impl<T: Property> Handle<T> {
    pub(super) fn with_cause(self, cause: &str) -> Self {
        match self {
            Self::Local(typed) => Self::Local(typed.with_cause(cause)),
            Self::Remote(typed, runtime) => Self::Remote(typed.with_cause(cause), runtime),
        }
    }

    forward! {
        get(key: &str) -> Option<T>;
        list() -> Vec<T>;
        set(record: &T) -> SetReply;
        set_with(record: &T, options: &WriteOptions) -> SetReply;
        update(key: &str, change: impl FnMut(&mut T)) -> SetReply;
        delete(key: &str) -> DeleteReply;
    }
}

/// What the client finds wrong by itself is a validation error to the local handle.
pub(super) fn as_local(error: ClientError) -> Error {
    match error {
        ClientError::Refused(refusal) => refusal,
        ClientError::Invalid(message) | ClientError::Protocol(message) => {
            Error::new(ErrorCode::ValidationError, message)
        }
        other => panic!("{other}"),
    }
}
