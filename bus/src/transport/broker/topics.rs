//! What the service publishes. Nothing is queued: each message is made when there is room for it.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use mixdata::Value;
use mixprops::ConformanceLevel::{self, L2, L3, L5};
use mixprops::{Result, Service, ServiceEvent, Watch};
use serde::Serialize;

use crate::protocol::{AUDIT_TOPIC, FLAT_TOPIC, Message, RECORD_TOPIC, json};

/// The broker's limit for a payload, less room for its headers.
const MAX_BODY_BYTES: usize = (1 << 20) - (8 << 10);

pub(super) struct Topics {
    service: Service,
    changes: BoxStream<'static, ServiceEvent>,
    audits: BoxStream<'static, mixprops::AuditEvent>,
    is_world_due: bool,
}

impl Topics {
    pub(super) fn follow(service: &Service) -> Self {
        Self {
            service: service.clone(),
            changes: endless(service, L2, Service::watch_all),
            audits: endless(service, L5, Service::audit_all),
            is_world_due: true,
        }
    }

    /// The request that publishes the next event. Cancelling loses nothing.
    pub(super) async fn next(&mut self) -> Message<'static> {
        let own = self.service.name();
        let of_records = |topic: &str, body| {
            let name = format!("{own}.props.{topic}");
            publication(name.clone(), Message::new().with("command", name), body)
                .with("retain", "false")
        };
        tokio::select! {
            Some(event) = self.audits.next() => of_records(AUDIT_TOPIC, event_body(&event)),
            Some(event) = self.changes.next() => match event {
                ServiceEvent::Path(event) => {
                    self.is_world_due = true;
                    let head = Message::new().with("command", "props.changed").with("path", event.path.clone());
                    let head = event.cause.iter().fold(head, |head, cause| head.with("cause", cause.clone()));
                    publication(format!("{own}.props.{FLAT_TOPIC}"), head, json(&event)).with("retain", "false")
                }
                record => of_records(RECORD_TOPIC, event_body(&record)),
            },
            else => std::future::pending().await,
        }
    }

    /// The request that publishes the flat tree, if it has changed since the last.
    pub(super) fn world(&mut self) -> Option<Message<'static>> {
        let is_due =
            std::mem::take(&mut self.is_world_due) && self.service.conformance_level() >= L3;
        let (own, tree) = (
            self.service.name(),
            is_due.then(|| self.service.get_path(""))?.ok()?,
        );
        Some(publication(
            format!("world.{own}"),
            Message::new().with("command", own.to_owned()),
            json(&tree),
        ))
    }
}

/// A watch that falls behind starts again from the present; subscribers see the gap in `nseq`.
fn endless<T: Send + Unpin + 'static>(
    service: &Service,
    needs: ConformanceLevel,
    start: fn(&Service) -> Result<Watch<T>>,
) -> BoxStream<'static, T> {
    let watch = start(service)
        .ok()
        .filter(|_| service.conformance_level() >= needs);
    let events = stream::unfold(
        (service.clone(), watch.map(Watch::into_stream)),
        move |(service, watch)| async move {
            let mut watch = watch?;
            loop {
                match watch.recv().await? {
                    Ok(event) => return Some((event, (service, Some(watch)))),
                    Err(_) => watch = start(&service).ok()?.into_stream(),
                }
            }
        },
    );
    events.fuse().boxed()
}

/// Too large a record is left out, and must be fetched.
fn event_body(event: &impl Serialize) -> String {
    let mut event = mixdata::to_value(event).unwrap_or_default();
    name_command(&mut event);
    let mut body = json(&event);
    for optional in ["fields", "paths_changed"] {
        if let Some(event) = event.as_map_mut().filter(|_| body.len() > MAX_BODY_BYTES) {
            event.remove(optional);
            body = json(event);
        }
    }
    body
}

/// MixOS calls an event's `verb` its `command`.
pub(super) fn name_command(event: &mut Value) {
    if let Some(verb) = event.get("verb").cloned() {
        event["command"] = verb;
    }
}

fn publication(topic: String, head: Message<'static>, body: String) -> Message<'static> {
    let inner = head.with("type", "event").with_body(body).text();
    Message::new()
        .with("command", "topic.publish")
        .with("name", topic)
        .with_body(inner)
}
