//! From a request's headers and body to a verb's arguments. No message here quotes a value.

use std::str::FromStr;

use mixdata::{Map, Path, Value};
use mixprops::{
    ApplyOptions, ExportOptions, GetOptions, ListOptions, Result, TransactOptions, View,
    WriteOptions,
};
use mixprops_schema::MAX_RECORD_BYTES;
use serde::Deserialize;

use super::Message;
use super::reply::invalid;

const MAX_TRANSACTION_VALUES: usize = 8_000_000;

/// What a request is about.
pub(super) enum Target<'a> {
    Namespace(&'a str),
    Path(String),
    /// Neither header: the whole service.
    Everything,
}

pub(super) fn target<'a>(request: &'a Message) -> Result<Target<'a>> {
    let of_record = request.header("key").or(request.header("field_path"));
    match (request.header("namespace"), request.header("path")) {
        (Some(_), Some(_)) => Err(invalid("give either `namespace` or `path`, not both")),
        (Some(name), None) => Ok(Target::Namespace(name)),
        (None, _) if of_record.is_some() => {
            Err(invalid("`key` and `field_path` need a `namespace` header"))
        }
        (None, Some(path)) => Ok(Target::Path(path.into())),
        // Cosmix's own client sends it in the body.
        (None, None) => match body(request)?.as_ref().and_then(|body| body.get("path")) {
            None | Some(Value::Nil) => Ok(Target::Everything),
            Some(Value::String(path)) => Ok(Target::Path(path.clone())),
            Some(_) => Err(invalid("`path` must be a string")),
        },
    }
}

pub(super) fn key<'a>(request: &'a Message) -> &'a str {
    request.header("key").unwrap_or_default()
}

fn read<T>(
    request: &Message,
    name: &str,
    form: &str,
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>> {
    let read =
        |text| read(text).ok_or_else(|| invalid(format!("the header `{name}` must be {form}")));
    request.header(name).map(read).transpose()
}

pub(super) fn number<T: FromStr>(request: &Message, name: &str) -> Result<Option<T>> {
    read(request, name, "a whole number, 0 or more", |text| {
        text.parse().ok()
    })
}

fn flag(request: &Message, name: &str) -> Result<Option<bool>> {
    read(request, name, "`true` or `false`", |it| it.parse().ok())
}

pub(super) fn since(request: &Message) -> Result<Option<u64>> {
    number(request, "since_nseq")
}

fn field_path(request: &Message) -> Result<Option<Path>> {
    let form = r#"a JSON array of names and indexes, such as ["aliases", 0]"#;
    read(request, "field_path", form, |text| {
        serde_json::from_str(text).ok()
    })
}

pub(super) fn view(request: &Message) -> Result<View> {
    let view = read(request, "view", "`public` or `full`", |text| {
        View::deserialize(&Value::from(text)).ok()
    });
    Ok(view?.unwrap_or_default())
}

pub(super) fn write_options(request: &Message) -> Result<WriteOptions> {
    let mut options = WriteOptions::default();
    options.if_version = number(request, "if_version")?;
    options.read_at = number(request, "read_at")?;
    let replaces = read(
        request,
        "merge",
        "`true`, `false`, `patch` or `replace`",
        |word| match word {
            "true" | "patch" => Some(false),
            "false" | "replace" => Some(true),
            _ => None,
        },
    );
    options.replace = replaces? == Some(true);
    options.by_path = flag(request, "by_path")? == Some(true);
    options.field_path = field_path(request)?;
    options.cause = request.header("cause").map(str::to_owned);
    Ok(options)
}

pub(super) fn export_options(request: &Message) -> Result<ExportOptions> {
    if request.header("at").is_some() {
        return Err(invalid(
            "only the present records are served; for earlier ones, run `mixprops export --at`",
        ));
    }
    let mut options = ExportOptions::default();
    options.secrets = flag(request, "secrets")? == Some(true);
    options.defaults = flag(request, "defaults")? == Some(true);
    Ok(options)
}

pub(super) fn transact_options(request: &Message) -> Result<TransactOptions> {
    let mut options = TransactOptions::default();
    options.cause = request.header("cause").map(str::to_owned);
    options.if_nseq = number(request, "if_nseq")?;
    options.read_at = number(request, "read_at")?;
    options.dry_run = flag(request, "dry_run")? == Some(true);
    Ok(options)
}

pub(super) fn apply_options(request: &Message) -> Result<ApplyOptions> {
    let mut options = ApplyOptions::from(transact_options(request)?);
    options.prune = flag(request, "prune")? == Some(true);
    options.diff = flag(request, "diff")? == Some(true);
    Ok(options)
}

pub(super) fn get_options(request: &Message) -> Result<GetOptions> {
    let mut options = GetOptions::default();
    options.fields = fields(&mut query(request, &["fields"])?)?;
    options.field_path = field_path(request)?;
    options.defaults = flag(request, "defaults")? == Some(true);
    Ok(options)
}

pub(super) fn list_options(request: &Message) -> Result<ListOptions> {
    let mut query = query(request, &["filter", "fields"])?;
    let mut options = ListOptions::default();
    options.fields = fields(&mut query)?;
    options.filter = match query.remove("filter") {
        None | Some(Value::Nil) => None,
        Some(Value::Map(filter)) => Some(filter),
        Some(_) => return Err(invalid("`filter` must be an object")),
    };
    options.cursor = request.header("cursor").map(str::to_owned);
    options.limit = number(request, "limit")?;
    options.defaults = flag(request, "defaults")? == Some(true);
    Ok(options)
}

/// The body of a set or validate.
pub(super) fn written_value(request: &Message) -> Result<Value> {
    match body(request)? {
        Some(value) if value.as_map().is_some() || request.header("field_path").is_some() => {
            Ok(value)
        }
        Some(_) => Err(invalid(
            "the body must be an object of fields, unless there is a `field_path`",
        )),
        None => Err(invalid("the request needs a JSON body; `{}` sets no field")),
    }
}

/// The body of a transact or an apply.
pub(super) fn transaction_body(request: &Message) -> Result<Map> {
    if count_values(request.body()) > MAX_TRANSACTION_VALUES {
        return Err(invalid(format!(
            "the transaction has more than the limit of {MAX_TRANSACTION_VALUES} values"
        )));
    }
    match parse_body(request.body())? {
        Some(Value::Map(body)) => Ok(body),
        _ => Err(invalid("the body must be an object")),
    }
}

/// The body of a read. An unknown member is refused: a misspelt filter would list everything.
fn query(request: &Message, members: &[&str]) -> Result<Map> {
    let query = match body(request)? {
        None | Some(Value::Nil) => Map::new(),
        Some(Value::Map(query)) => query,
        Some(_) => return Err(invalid("the body must be an object")),
    };
    if let Some(unknown) = query.keys().find(|name| !members.contains(name)) {
        let unknown = &unknown[..unknown.floor_char_boundary(64)];
        let members = members.join("` and `");
        return Err(invalid(format!(
            "the body cannot have {unknown:?}, only `{members}`"
        )));
    }
    Ok(query)
}

fn fields(query: &mut Map) -> Result<Option<Vec<String>>> {
    let names = query.remove("fields").unwrap_or_default();
    Deserialize::deserialize(&names).map_err(|_| invalid("`fields` must be an array of names"))
}

/// A body about one record, which within the limit cannot have more values than bytes.
fn body(request: &Message) -> Result<Option<Value>> {
    if count_values(request.body()) > MAX_RECORD_BYTES {
        return Err(invalid(format!(
            "the body is larger than the limit of {MAX_RECORD_BYTES} bytes for a record"
        )));
    }
    parse_body(request.body())
}

/// Tiny values take many times their text in memory, so they are counted before any is read. The
/// punctuation inside strings counts too.
fn count_values(json: &str) -> usize {
    json.bytes()
        .filter(|byte| matches!(byte, b',' | b'[' | b'{'))
        .count()
}

fn parse_body(text: &str) -> Result<Option<Value>> {
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    serde_json::from_str(text).map(Some).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        invalid(match error.to_string() {
            // Well-formed JSON fails only so. The member's name may be part of a secret.
            _ if error.is_data() => {
                format!("the body has a repeated member at line {line} column {column}")
            }
            cause if cause.starts_with("recursion limit") => {
                "the body nests past the limit of 127 levels".into()
            }
            cause => format!("the body is not valid JSON: {cause}"),
        })
    })
}
