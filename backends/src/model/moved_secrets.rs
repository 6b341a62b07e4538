//! Finding the secrets of list items that have moved, in one pass over the record.

use std::collections::HashMap;

use mixdata::{Map, Segment, Value};
use mixprops_schema::steps_into;

use super::digest::{AuditKey, Digest};

/// The values of `fields` that are at one of `places`, or would be but for indexes, by their masks.
pub(super) fn secrets_by_mask<'v, 'p>(
    key: &str,
    audit_key: &AuditKey,
    fields: &'v Map,
    places: impl Iterator<Item = &'p [Segment]>,
) -> HashMap<Digest, &'v Value> {
    let mut root = Way::default();
    for place in places {
        let mut way = &mut root;
        for step in place {
            way = way.next.entry(any_index(step)).or_default();
        }
        way.is_end = true;
    }
    let mut search = Search {
        key,
        audit_key,
        steps: Vec::new(),
        found: HashMap::new(),
    };
    for (name, value) in fields {
        search.visit(&root, Segment::Key(name.into()), value);
    }
    search.found
}

/// The places that are wanted, as a tree.
#[derive(Default)]
struct Way {
    is_end: bool,
    next: HashMap<Segment, Way>,
}

fn any_index(step: &Segment) -> Segment {
    match step {
        Segment::Index(_) => Segment::Index(0),
        key => key.clone(),
    }
}

struct Search<'a, 'v> {
    key: &'a str,
    audit_key: &'a AuditKey,
    steps: Vec<Segment>,
    found: HashMap<Digest, &'v Value>,
}

impl<'v> Search<'_, 'v> {
    fn visit(&mut self, outer: &Way, step: Segment, value: &'v Value) {
        let Some(way) = outer.next.get(&any_index(&step)) else {
            return;
        };
        self.steps.push(step);
        if way.is_end {
            let place = self.steps.iter().cloned().collect();
            let mask = self.audit_key.of_secret(self.key, &place, value);
            self.found.insert(mask, value);
        }
        steps_into(value).for_each(|(step, part)| self.visit(way, step, part));
        self.steps.pop();
    }
}

#[cfg(test)]
mod tests {
    use mixdata::Path;

    use super::*;

    #[test]
    fn each_value_at_such_a_place_is_hashed_once_and_no_other() {
        let audit_key = AuditKey::generate().unwrap();
        let peer = |n: usize| Value::from(Map::from([("key", n), ("port", n + 100)]));
        let fields = Map::from([("peers", Value::List((0..50).map(peer).collect()))]);
        let places = Vec::from_iter((7..30).map(|n| Path::from("peers").index(n).key("key")));
        let found = secrets_by_mask("a", &audit_key, &fields, places.iter().map(Path::segments));
        assert_eq!(found.len(), 50);
        let mask = audit_key.of_secret("a", &places[0], &Value::from(49));
        assert_eq!(found[&mask], &Value::from(49));
    }
}
