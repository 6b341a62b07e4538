//! Telling a setting that is commented out from a comment in prose.
//!
//! Prose above an entry describes it, and leaves with it. A commented-out setting is an entry in
//! its own right. Only the shape of a line can tell them apart, so a doubt counts as a setting:
//! that errs towards keeping text.

use crate::syntax::starts_comment;

/// What a comment line holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentLine {
    /// Words for a reader.
    Prose,
    /// An entry or a list item, or one of the lines of one.
    Setting,
    /// A TOML table header.
    Header,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Mix,
    Toml,
}

/// Reads one unbroken run of comment lines, from the top.
pub struct CommentRun<'a> {
    dialect: Dialect,
    /// What ends the many-line string that an earlier line began.
    string_end: Option<&'a str>,
}

impl<'a> CommentRun<'a> {
    /// For a run in a Mix text.
    pub fn mix() -> Self {
        Self::new(Dialect::Mix)
    }

    /// For a run in a TOML text.
    pub fn toml() -> Self {
        Self::new(Dialect::Toml)
    }

    fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            string_end: None,
        }
    }

    /// Takes the next line, with its comment mark.
    pub fn read(&mut self, line: &'a str) -> CommentLine {
        let line = line.trim();
        let unmarked = line.strip_prefix("--").unwrap_or(line);
        let body = unmarked.trim_start_matches(['#', ' ', '\t']);
        if let Some(end) = self.string_end {
            self.string_end = Some(end).filter(|end| !body.contains(end));
            CommentLine::Setting
        } else if self.dialect == Dialect::Toml && is_header(body) {
            CommentLine::Header
        } else if self.is_entry(body) || self.is_item(body) {
            CommentLine::Setting
        } else {
            CommentLine::Prose
        }
    }

    fn is_entry(&mut self, body: &'a str) -> bool {
        let is_mix = self.dialect == Dialect::Mix;
        let sign = if is_mix { ':' } else { '=' };
        let Some(value) = after_key(body).and_then(|rest| rest.strip_prefix(sign)) else {
            return false;
        };
        let value = value.trim_start();
        if value.starts_with(['{', '[']) || self.begins_string(value) {
            return true;
        }
        let is_capitalised = body.starts_with(|c: char| c.is_ascii_uppercase());
        let is_label = is_capitalised && body[1..].starts_with(|c: char| c.is_ascii_lowercase());
        match after_literal(value) {
            // `Default: 500` is prose.
            Some(rest) => rest.starts_with(',') || is_spent(rest) && !(is_mix && is_label),
            // So are `TODO: remove` and `0 = unlimited`, but not `level: info`.
            None if value.is_empty() => !is_mix,
            None if is_capitalised || body.starts_with(|c: char| c.is_ascii_digit()) => false,
            None => after_bare(value).is_some_and(is_spent),
        }
    }

    fn is_item(&mut self, body: &'a str) -> bool {
        if body.starts_with(['}', ']']) {
            return is_spent(body.trim_start_matches(['}', ']', ' ']));
        }
        if body.starts_with(['{', '[']) {
            let code = body.rsplit_once(" #").map_or(body, |(code, _)| code);
            return code.trim_end().ends_with(['{', '[', '}', ']', ',']);
        }
        match after_literal(body) {
            Some(rest) => is_spent(rest) || rest.strip_prefix(',').is_some_and(starts_literal),
            None => after_bare(body).is_some_and(|rest| rest.starts_with(',') && is_spent(rest)),
        }
    }

    fn begins_string(&mut self, value: &'a str) -> bool {
        if let Some(header) = value.strip_prefix("<<") {
            self.string_end =
                after_bare(header).map(|rest| header[..header.len() - rest.len()].trim());
            return self.string_end.is_some();
        }
        let quotes = ["\"\"\"", "'''"].into_iter().find(|q| value.starts_with(q));
        self.string_end = quotes.filter(|quotes| !value[quotes.len()..].contains(quotes));
        quotes.is_some()
    }
}

fn is_header(body: &str) -> bool {
    let rest = body.strip_prefix("[[").or(body.strip_prefix('['));
    let rest = rest.and_then(|rest| after_key(rest.trim_start())?.strip_prefix(']'));
    let rest = rest.map(|rest| rest.trim_start_matches([']', ' ', '\t']));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
}

/// Whether no more than a comma and a comment is left.
fn is_spent(rest: &str) -> bool {
    let rest = rest.trim_start_matches([',', ' ', '\t']);
    rest.is_empty() || starts_comment(rest)
}

fn starts_literal(text: &str) -> bool {
    after_literal(text.trim_start()).is_some()
}

/// What follows a key, which may be dotted.
fn after_key(mut text: &str) -> Option<&str> {
    loop {
        text = after_quoted(text).or_else(|| after_run(text, "_-"))?;
        match text.strip_prefix('.') {
            Some(rest) => text = rest.trim_start(),
            None => return Some(text),
        }
    }
}

/// What follows a scalar that prose would not be taken for.
fn after_literal(text: &str) -> Option<&str> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return after_run(unsigned, "_.:+-");
    }
    let mut keywords = ["true", "false", "nil"].into_iter();
    after_quoted(text).or_else(|| Some(keywords.find_map(|w| text.strip_prefix(w))?.trim_start()))
}

fn after_bare(text: &str) -> Option<&str> {
    after_run(text, "_.-@/").filter(|_| !text.starts_with("//"))
}

/// What follows letters, digits and `punctuation`, of which there must be some.
fn after_run<'t>(text: &'t str, punctuation: &str) -> Option<&'t str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    let rest = text.trim_start_matches(is_part);
    (rest.len() < text.len()).then(|| rest.trim_start())
}

fn after_quoted(text: &str) -> Option<&str> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let mut chars = text[1..].chars();
    while let Some(c) = chars.next() {
        if c == quote {
            return Some(chars.as_str().trim_start());
        }
        // A literal string of TOML may end in a backslash.
        if c == '\\' && chars.as_str().matches(quote).nth(1).is_some() {
            chars.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::CommentLine::{Header, Prose, Setting};
    use super::*;

    #[track_caller]
    fn assert_each(run: fn() -> CommentRun<'static>, lines: &'static str, expected: CommentLine) {
        for line in lines.lines() {
            assert_eq!(run().read(line), expected, "{line}");
        }
    }

    #[test]
    fn settings_are_told_from_prose_in_mix() {
        let settings = r#"# port: 25
            #port:25,
            -- level: info  -- or debug
            ## "a@b.org": { quota: 1 }
            # PATH: "/bin"
            # tls: {
            # },
            # 'a', 'b',
            # spare,
            # { host: "a" },
            # pattern: '^\d\'+'"#;
        assert_each(CommentRun::mix, settings, Setting);
        let prose = r#"# The port
            #
            # -----
            # Note: this is slow
            # note: this is slow
            # TODO: remove
            # Default: 500
            # https://example.org/docs
            # for example:
            # options:
            # 25 is the usual one
            # "fast" skips the check
            # [sic] as it was given
            # token: option<string>, secret
            # é: ü"#;
        assert_each(CommentRun::mix, prose, Prose);
    }

    #[test]
    fn settings_and_headers_are_told_from_prose_in_toml() {
        let settings =
            "#a=1\n# a.'b c' = \"x\" # why\n# on = 2001-02-03\n# dir = 'C:\\'\n# key =\n# ]";
        assert_each(CommentRun::toml, settings, Setting);
        assert_each(CommentRun::toml, "# [a]\n#[[a.\"b\"]] # why", Header);
        let prose = "# 0 = unlimited\n# size = width times height\n# port: 25\n# =====";
        assert_each(CommentRun::toml, prose, Prose);
    }

    #[test]
    fn a_string_of_many_lines_is_one_setting() {
        for (mut run, lines) in [
            (
                CommentRun::mix(),
                ["# a: <<END", "# Hi you", "# END", "# Hi"],
            ),
            (
                CommentRun::toml(),
                ["# a = '''", "# Hi you", "# all'''", "# Hi"],
            ),
        ] {
            let read = lines.map(|line| run.read(line));
            assert_eq!(read, [Setting, Setting, Setting, Prose]);
        }
    }
}
