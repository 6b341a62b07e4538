//! Spells a value in every way that the grammar allows, as a tape of random bytes directs.

use mixdata::{Path, Value};

pub(crate) struct Messy<'a> {
    tape: std::slice::Iter<'a, u8>,
    pub(crate) text: String,
    /// Each comment, with the container that it is in.
    pub(crate) comments: Vec<(String, Path)>,
    /// The comments that are set off by blank lines, which no entry owns.
    pub(crate) detached: Vec<String>,
}

impl<'a> Messy<'a> {
    pub(crate) fn spell(value: &Value, tape: &'a [u8]) -> Self {
        let mut messy = Self {
            tape: tape.iter(),
            text: String::new(),
            comments: Vec::new(),
            detached: Vec::new(),
        };
        let root = &Path::root();
        messy.one_of(&["", "", "\u{feff}"]);
        messy.space(root);
        match value {
            Value::Map(map) if messy.pick(3) > 0 => {
                for (position, (key, value)) in map.iter().enumerate() {
                    messy.key(key);
                    messy.one_of(&[":", " :", "\\\n:"]);
                    messy.entry_value(value, &root.clone().key(key));
                    if position + 1 < map.len() || messy.pick(2) == 0 {
                        messy.one_of(&["\n", "\n", ",", ",\n", "\n,"]);
                        messy.space(root);
                    }
                }
            }
            _ => messy.value(value, root),
        }
        messy.space(root);
        if messy.pick(4) == 1 {
            messy.text = messy.text.replace('\n', "\r\n");
        }
        messy
    }

    fn pick(&mut self, choices: usize) -> usize {
        self.tape
            .next()
            .map_or(0, |&byte| usize::from(byte) % choices)
    }

    fn one_of(&mut self, choices: &[&str]) {
        let choice = self.pick(choices.len());
        self.text.push_str(choices[choice]);
    }

    fn space(&mut self, container: &Path) {
        while self.pick(2) == 1 {
            let comment = format!("{} c{}.", ["#", "--"][self.pick(2)], self.comments.len());
            match self.pick(6) {
                0 => self.text += &format!(" {comment}\n"),
                1 => {
                    self.text += &format!("\n\n{comment}\n\n");
                    self.detached.push(comment.clone());
                }
                _ => {
                    self.one_of(&[" ", "\n", "\n  ", "\n\t", "\n\n", " \\\n"]);
                    continue;
                }
            }
            self.comments.push((comment, container.clone()));
        }
    }

    fn key(&mut self, key: &str) {
        if key.starts_with(char::is_alphabetic)
            && key.bytes().all(|b| b.is_ascii_alphanumeric())
            && self.pick(3) < 2
        {
            self.text += key;
        } else {
            self.text += &Value::from(key).to_string();
        }
    }

    fn entry_value(&mut self, value: &Value, path: &Path) {
        // A comment between a key and its value leaves with that entry.
        let detached = self.detached.len();
        self.space(path);
        self.detached.truncate(detached);
        self.value(value, path);
    }

    fn value(&mut self, value: &Value, path: &Path) {
        let printable = |text: &str| !text.contains(char::is_control);
        match (value, self.pick(4)) {
            (Value::Map(map), _) => self.container(
                ["{", "}"],
                map.iter().map(|(key, value)| (Some(key), value)),
                path,
            ),
            (Value::List(items), _) => {
                self.container(["[", "]"], items.iter().map(|item| (None, item)), path)
            }
            (Value::String(text), 1) if printable(text) => {
                self.text += &format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"));
            }
            (Value::String(text), 2) if printable(text) && text.trim() != "END" => {
                self.text += &format!(
                    "<<END\n{}\n END\n",
                    text.replace('\\', "\\\\").replace('$', "\\$")
                );
            }
            (Value::Number(number), 1) if !number.is_float() && number.as_u64().is_some() => {
                self.text += &format!("{:#x}", number.as_u64().unwrap());
            }
            _ => self.text += &value.to_string(),
        }
    }

    fn container<'v>(
        &mut self,
        [open, close]: [&str; 2],
        entries: impl ExactSizeIterator<Item = (Option<&'v str>, &'v Value)>,
        path: &Path,
    ) {
        let count = entries.len();
        self.text += open;
        for (index, (key, value)) in entries.enumerate() {
            self.space(path);
            match key {
                Some(key) => {
                    self.key(key);
                    self.one_of(&[":", " :", "\n:"]);
                    self.entry_value(value, &path.clone().key(key));
                }
                None => self.value(value, &path.clone().index(index)),
            }
            self.space(path);
            if index + 1 < count || self.pick(2) == 1 {
                self.text += ",";
            }
        }
        self.space(path);
        self.text += close;
    }
}
