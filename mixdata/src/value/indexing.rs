//! `value["key"]` and `value[0]`, by the rules of `serde_json`.

use std::ops::{Index, IndexMut};

use super::{Map, Value};

static NIL: Value = Value::Nil;

/// What is not there is nil.
impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NIL)
    }
}

/// What is not there is nil.
impl Index<usize> for Value {
    type Output = Value;

    fn index(&self, index: usize) -> &Value {
        self.as_list()
            .and_then(|items| items.get(index))
            .unwrap_or(&NIL)
    }
}

/// What is not there is nil.
impl Index<&str> for Map {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&NIL)
    }
}

/// Adds a missing key, and turns nil into a map. Panics on any other value than those.
impl IndexMut<&str> for Value {
    #[track_caller]
    fn index_mut(&mut self, key: &str) -> &mut Value {
        if self.is_nil() {
            *self = Map::new().into();
        }
        match self {
            Self::Map(map) => &mut map[key],
            other => panic!("a {} has no keys", other.type_name()),
        }
    }
}

/// Panics unless this is a list that has the item.
impl IndexMut<usize> for Value {
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut Value {
        match self {
            Self::List(items) => &mut items[index],
            other => panic!("a {} has no items", other.type_name()),
        }
    }
}

/// Adds a missing key.
impl IndexMut<&str> for Map {
    fn index_mut(&mut self, key: &str) -> &mut Value {
        if !self.contains_key(key) {
            self.insert(key, Value::Nil);
        }
        self.get_mut(key).expect("it was just added")
    }
}
