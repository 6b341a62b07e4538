//! The verbs that have one reply. Each gives that reply's body.
//!
//! Arguments are read before the namespace is looked up, so that a faulty request cannot tell a
//! stranger which namespaces exist.

use mixprops::{Op, Result, Service};

use super::params::{self, Target, key};
use super::reply::{MAX_BROKER_REPLY_BYTES, MAX_REPLY_BODY_BYTES, invalid};
use super::{MAX_MESSAGE_BYTES, Message, json};

pub(super) fn get(service: &Service, request: &Message) -> Result<String> {
    Ok(match params::target(request)? {
        Target::Namespace(name) => {
            let options = params::get_options(request)?;
            json(&service.namespace(name)?.get_with(key(request), &options)?)
        }
        Target::Path(path) => json(&service.get_path(&path)?),
        Target::Everything => json(&service.get_path("")?),
    })
}

pub(super) fn list(service: &Service, request: &Message) -> Result<String> {
    Ok(match params::target(request)? {
        Target::Namespace(name) => {
            let options = params::list_options(request)?;
            json(&service.namespace(name)?.list(&options)?)
        }
        Target::Path(path) => json(&service.list_paths(&path)?),
        Target::Everything => json(&service.list_paths("")?),
    })
}

/// For callers who never ask for a second page: as many pages as fit in one message.
pub(super) fn list_whole(service: &Service, request: &Message) -> Result<String> {
    let (Target::Namespace(name), None) = (params::target(request)?, request.header("limit"))
    else {
        return list(service, request);
    };
    let (mut options, namespace) = (params::list_options(request)?, service.namespace(name)?);
    let mut whole = namespace.list(&options)?;
    let mut bytes = json(&whole).len();
    while whole.next_cursor.is_some() {
        options.cursor.clone_from(&whole.next_cursor);
        let page = namespace.list(&options)?;
        bytes += json(&page).len();
        if bytes + (4 << 10) > MAX_BROKER_REPLY_BYTES {
            break;
        }
        whole.records.extend(page.records);
        whole.next_cursor = page.next_cursor;
    }
    Ok(json(&whole))
}

pub(super) fn export(service: &Service, request: &Message) -> Result<String> {
    let (Target::Namespace(name), options) =
        (params::target(request)?, params::export_options(request)?)
    else {
        return Err(invalid("the request needs a `namespace` header"));
    };
    let body = json(&service.namespace(name)?.export(&options)?);
    if body.len() > MAX_REPLY_BODY_BYTES {
        return Err(invalid(format!(
            "the records would not fit in one message of {} MiB; page through them with `list`, or run `mixprops export`",
            MAX_MESSAGE_BYTES >> 20
        )));
    }
    Ok(body)
}

pub(super) fn describe(service: &Service, request: &Message) -> Result<String> {
    Ok(match params::target(request)? {
        Target::Namespace(name) => {
            let view = params::view(request)?;
            json(&service.namespace(name)?.describe(view)?)
        }
        Target::Path(path) => json(&service.describe_path(&path)?),
        Target::Everything => json(&service.describe_path("")?),
    })
}

pub(super) fn set(service: &Service, request: &Message) -> Result<String> {
    let (name, options) = (written_namespace(request)?, params::write_options(request)?);
    let value = params::written_value(request)?;
    let namespace = service.namespace(name)?;
    Ok(json(&namespace.set_with(key(request), value, &options)?))
}

pub(super) fn validate(service: &Service, request: &Message) -> Result<String> {
    let (name, options) = (written_namespace(request)?, params::write_options(request)?);
    let value = params::written_value(request)?;
    let namespace = service.namespace(name)?;
    Ok(json(&namespace.validate(key(request), value, &options)?))
}

pub(super) fn delete(service: &Service, request: &Message) -> Result<String> {
    let (name, options) = (written_namespace(request)?, params::write_options(request)?);
    let namespace = service.namespace(name)?;
    Ok(json(&namespace.delete_with(key(request), &options)?))
}

pub(super) fn transact(service: &Service, request: &Message) -> Result<String> {
    let (name, options) = (
        written_namespace(request)?,
        params::transact_options(request)?,
    );
    let ops = Op::of_body(params::transaction_body(request)?.into())?;
    Ok(json(
        &service.namespace(name)?.transact_with(ops, &options)?,
    ))
}

pub(super) fn apply(service: &Service, request: &Message) -> Result<String> {
    let (name, options) = (written_namespace(request)?, params::apply_options(request)?);
    let entries = params::transaction_body(request)?;
    Ok(json(&service.namespace(name)?.apply(entries, &options)?))
}

pub(super) fn written_namespace<'a>(request: &'a Message) -> Result<&'a str> {
    match params::target(request)? {
        Target::Namespace(name) => Ok(name),
        Target::Path(_) => Err(invalid(
            "flat_path_mutation_deferred: a path cannot be written; name its `namespace`",
        )),
        Target::Everything => Err(invalid("the request needs a `namespace` header")),
    }
}
