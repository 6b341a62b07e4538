//! Talking to a running daemon about one namespace.

mod applied;
mod assignments;
mod probe;
mod refusal;
mod stream;

use std::path::PathBuf;

use mixdata::{Map, Value};
use mixprops::{Description, OutageKind, View};
use mixprops_bus::{Client, ClientError, RemoteNamespace, Request};
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};

pub(crate) use assignments::WriteArguments;
pub(crate) use probe::ask_socket;
pub(crate) use stream::StreamArguments;

use crate::failure::Failure;
use crate::globals::{Globals, Qualified};
use crate::render::Output;

pub(crate) struct Daemon<'a> {
    globals: &'a Globals,
    target: &'a Qualified,
    socket: PathBuf,
    client: Client,
    runtime: Runtime,
}

impl<'a> Daemon<'a> {
    pub(crate) fn connect(globals: &'a Globals, target: &'a Qualified) -> Result<Self, Failure> {
        let runtime = runtime().map_err(Failure::new)?;
        let socket = globals.socket_of(&target.service);
        let client = runtime.block_on(Client::connect(&socket));
        let client = client.map_err(|error| refusal::unreachable(globals, &socket, error))?;
        Ok(Self {
            globals,
            target,
            socket,
            client,
            runtime,
        })
    }

    /// A request about the namespace, for a verb such as `get`.
    pub(crate) fn request(&self, verb: &str) -> Request {
        let Qualified { service, namespace } = self.target;
        Request::new(format!("{service}.props.{verb}")).header("namespace", namespace)
    }

    /// Sends a request that changes nothing.
    pub(crate) fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T, Failure> {
        self.send(request).map_err(|error| self.explain(error))
    }

    /// Sends a request that changes a record.
    pub(crate) fn write<T: DeserializeOwned>(&self, request: Request) -> Result<T, Failure> {
        self.send(request)
            .map_err(|error| self.explain_write(error))
    }

    /// Makes a call of the client's own on the namespace.
    pub(crate) fn call<T>(&self, call: impl AsyncFnOnce(RemoteNamespace) -> T) -> T {
        let Qualified { service, namespace } = self.target;
        self.runtime
            .block_on(call(self.client.namespace(service, namespace)))
    }

    /// The most of the schema that the caller may see.
    pub(crate) fn describe(&self) -> Result<Description, Failure> {
        let describe = |view: View| self.send(self.request("describe").header("view", view));
        let reply = describe(View::Full).or_else(|_| describe(View::Public));
        reply.map_err(|error| self.explain(error))
    }

    /// Warns if a get or list was answered from the last good state.
    pub(crate) fn warn_if_stale(&self, state: Option<OutageKind>, output: &mut Output) {
        if let Some(state) = state {
            let (target, status) = (self.target, self.suggest("status"));
            output.warn(&format!(
                "{target} is {state}, so this is its last good state; see {status}"
            ));
        }
    }

    fn send<T: DeserializeOwned>(&self, request: Request) -> Result<T, ClientError> {
        self.runtime.block_on(self.client.request(request))
    }

    /// The command line that runs `command` on this namespace.
    pub(crate) fn suggest(&self, command: &str) -> String {
        self.globals.suggest(&format!("{command} {}", self.target))
    }
}

fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// The body of a get or a list.
pub(crate) fn selection(fields: Option<&[String]>, filter: Option<Value>) -> Value {
    let fields = fields.map(|fields| ("fields", Value::from(fields.to_vec())));
    let members = fields
        .into_iter()
        .chain(filter.map(|filter| ("filter", filter)));
    members.collect::<Map>().into()
}
