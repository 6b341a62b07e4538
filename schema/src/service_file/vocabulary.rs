//! What a service file may say at a place. The reader itself is asked, by giving it a wrong word
//! there, so that no second list of the settings can fall behind.

use mixdata::{Map, Path, Segment, Value};

use super::read_service;
use crate::Violation;
use crate::settings::Settings;

const WRONG: &str = "?";

/// The settings of the map at `path`, unless its keys are names of the author's choice.
pub fn setting_names(path: &Path) -> Vec<&'static str> {
    accepted_at(&path.clone().key(WRONG))
}

/// The values of the setting at `path`, if they are few.
pub fn setting_values(path: &Path) -> Vec<Value> {
    let value = |word: &str| {
        word.parse::<bool>()
            .map_or_else(|_| word.into(), Value::from)
    };
    let is_known = match path.segments() {
        [outer @ .., Segment::Key(name)] => {
            setting_names(&outer.iter().cloned().collect()).contains(&&**name)
        }
        _ => true,
    };
    accepted_at(path)
        .into_iter()
        .filter(|_| is_known)
        .map(value)
        .collect()
}

fn accepted_at(path: &Path) -> Vec<&'static str> {
    let first_item = |step: &Segment| match step {
        Segment::Index(_) => Segment::Index(0),
        key => key.clone(),
    };
    let path = Path::from_iter(path.segments().iter().map(first_item));
    let file = path
        .segments()
        .iter()
        .rfold(Value::from(WRONG), |inner, step| match step {
            Segment::Key(key) => Map::from([(key, inner)]).into(),
            Segment::Index(_) => Value::List(vec![inner]),
        });
    let faults = Settings::read(&file, read_service).1.into_iter();
    faults
        .filter(|fault| fault.field_path == path)
        .flat_map(Violation::into_accepted)
        .collect()
}
