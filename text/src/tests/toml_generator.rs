//! Random values, and TOML texts in every layout that people use.

use fastrand::Rng;
use mixdata::{Map, Value};

/// Few, so that they collide.
pub(super) const KEYS: [&str; 5] = ["a", "b", "c", "d.é", ""];

pub(super) struct Generator(pub(super) Rng);

impl Generator {
    pub(super) fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    pub(super) fn value(&mut self, depth: usize) -> Value {
        match self.0.usize(..if depth == 0 { 4 } else { 9 }) {
            0 => self.0.i64(-1..3).into(),
            1 => [0.5, 1e300, -2e-9, 1e21][self.0.usize(..4)].into(),
            2 => self.0.bool().into(),
            3 => self
                .pick(&[
                    "",
                    "x",
                    "2001-02-03",
                    "07:32",
                    "\"\\\n\r\0\u{7f}\u{85}é",
                    "a text that is long enough for two of it to fill a whole line",
                ])
                .into(),
            4 => Value::List(
                (0..self.0.usize(..4))
                    .map(|_| self.value(depth - 1))
                    .collect(),
            ),
            5 => Value::List(
                (0..self.0.usize(..3))
                    .map(|_| self.map(depth - 1).into())
                    .collect(),
            ),
            _ => self.map(depth - 1).into(),
        }
    }

    pub(super) fn map(&mut self, depth: usize) -> Map {
        (0..self.0.usize(..4))
            .map(|_| (self.pick(&KEYS), self.value(depth)))
            .collect()
    }

    /// Changes a few places of `value`, at any depth.
    pub(super) fn mutate(&mut self, value: &mut Value) {
        match value {
            _ if self.0.u8(..12) == 0 => *value = self.value(2),
            Value::Map(map) => {
                map.retain(|_, value| {
                    self.mutate(value);
                    self.0.u8(..5) > 0
                });
                if self.0.u8(..3) == 0 {
                    map.extend(self.map(2));
                }
            }
            Value::List(items) => {
                items.retain_mut(|item| {
                    self.mutate(item);
                    self.0.u8(..5) > 0
                });
                while self.0.u8(..3) == 0 {
                    let is_tables = items.first().is_some_and(|item| item.as_map().is_some());
                    let item = if is_tables {
                        self.map(1).into()
                    } else {
                        self.value(1)
                    };
                    items.insert(self.0.usize(..=items.len()), item);
                }
            }
            _ => {}
        }
    }

    /// A text that is well formed, but may define something twice.
    pub(super) fn text(&mut self, keep_valid: bool) -> String {
        let mut text = String::new();
        for line in 0..self.0.usize(..14) {
            let mut next = self
                .pick(&[
                    "",
                    "",
                    "",
                    "\n",
                    "# above\n",
                    "\n# apart\n\n",
                    " \n  ",
                    "# k = 1\n",
                    "\n# [t]\n# k = 1\n",
                ])
                .to_owned();
            next += &match self.0.usize(..if line < 2 { 5 } else { 9 }) {
                0..5 => self.pair(2),
                5 | 6 => format!("[{}]", self.keys()),
                _ => format!("[[{}]]", self.keys()),
            };
            next += self.pick(&["\n", "\n", " # beside\n"]);
            if !keep_valid
                || crate::format::Format::Toml
                    .check((text.clone() + &next).as_bytes())
                    .is_empty()
            {
                text += &next;
            }
        }
        text += self.pick(&["", "", "\n", "# last\n", "# k = 1\n"]);
        match self.0.u8(..6) {
            0 => text.replace('\n', "\r\n"),
            1 => format!("\u{feff}{text}"),
            2 => text.trim_end().to_owned(),
            _ => text,
        }
    }

    fn keys(&mut self) -> String {
        let spellings = ["a", "a", "'a'", "b", "b", "c", "\"d.é\"", "''"];
        let keys: Vec<_> = (0..[1, 1, 2, 2, 3][self.0.usize(..5)])
            .map(|_| self.pick(&spellings))
            .collect();
        keys.join(self.pick(&[".", ".", " . "]))
    }

    fn pair(&mut self, depth: usize) -> String {
        self.keys() + self.pick(&[" = ", "="]) + &self.literal(depth)
    }

    fn literal(&mut self, depth: usize) -> String {
        match self.0.usize(..if depth == 0 { 1 } else { 4 }) {
            0 | 1 => self
                .pick(&[
                    "1",
                    "0x2",
                    "+0",
                    "5e-1",
                    "true",
                    "'x'",
                    "\"\\u0078\"",
                    "2001-02-03",
                    "'''\n# x'''",
                ])
                .to_owned(),
            2 => format!("[{}]", self.items(|this| this.literal(depth - 1))),
            _ => format!("{{{}}}", self.items(|this| this.pair(depth - 1))),
        }
    }

    fn items(&mut self, mut item: impl FnMut(&mut Self) -> String) -> String {
        let gaps = [
            "",
            " ",
            " ",
            "\n  ",
            "\n  ",
            " # beside\n",
            "\n  # above\n  ",
            "\n  # 1,\n  ",
        ];
        let mut text = self.pick(&gaps).to_owned();
        for left in (0..self.0.usize(..4)).rev() {
            text += &item(self);
            if left > 0 || self.0.bool() {
                text += self.pick(&[",", ",", ",", " ,", "\n  ,", " # odd\n,"]);
            }
            text += self.pick(&gaps);
        }
        text
    }
}
