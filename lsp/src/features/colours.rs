use lsp_types::{Position, SemanticToken, SemanticTokenType as Type};
use mixprops_text::Format;

use crate::document::Document;
use crate::outline::Role;

pub(crate) const LEGEND: [Type; 5] = [
    Type::PROPERTY,
    Type::STRING,
    Type::NUMBER,
    Type::KEYWORD,
    Type::COMMENT,
];

pub(crate) fn tokens(document: &Document) -> Option<Vec<SemanticToken>> {
    let outline = document
        .outline()
        .filter(|_| document.format == Format::Mix)?;
    let (mut tokens, mut last) = (Vec::new(), Position::default());
    for mark in &outline.marks {
        let written = &document.buffer.text()[mark.span.clone()];
        let kind = match (mark.role, written.as_bytes()) {
            (Role::Key(_), _) => Type::PROPERTY,
            (Role::Comment, _) => Type::COMMENT,
            (Role::Scalar(_), b"true" | b"false" | b"nil") => Type::KEYWORD,
            (Role::Scalar(_), [b'0'..=b'9' | b'-' | b'.', ..]) => Type::NUMBER,
            (Role::Scalar(_), _) => Type::STRING,
            _ => continue,
        };
        let token_type = LEGEND.iter().position(|it| *it == kind)? as u32;
        // Few clients take a token of several lines.
        let mut start = mark.span.start;
        for line in written.split(['\r', '\n']) {
            let range = document.buffer.range(&(start..start + line.len()));
            start += line.len() + 1;
            if !line.is_empty() {
                let delta_line = range.start.line - last.line;
                tokens.push(SemanticToken {
                    delta_line,
                    delta_start: range.start.character
                        - if delta_line == 0 { last.character } else { 0 },
                    length: range.end.character - range.start.character,
                    token_type,
                    token_modifiers_bitset: 0,
                });
                last = range.start;
            }
        }
    }
    Some(tokens)
}
