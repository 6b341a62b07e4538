use lsp_types::{Diagnostic, DiagnosticSeverity, Range};

use crate::buffer::Buffer;
use crate::document::Document;
use crate::live::Lag;

pub(crate) fn all(document: &mut Document) -> Vec<Diagnostic> {
    let buffer = &document.buffer;
    let lag = document
        .live
        .as_mut()
        .and_then(|live| live.lag(buffer.text()));
    let hint = lag.map(|lag| {
        let message = match lag {
            Lag::Mergeable => "this text lacks the latest writes to the file; mixprops will try to merge them into your save",
            Lag::LostLine => "this text lacks the file's revision line, so your save may undo the daemon's writes",
            Lag::Overwrites => "the file has changed since it was read; your save will replace those changes",
        };
        let first_line = buffer.text().find(['\r', '\n']).unwrap_or_default();
        ours(buffer.range(&(0..first_line)), DiagnosticSeverity::HINT, message.into())
    });
    let notice = document.unusable_source().map(|path| {
        let message = format!(
            "no schema is checked, as {} is missing or has errors",
            path.display()
        );
        ours(Range::default(), DiagnosticSeverity::WARNING, message)
    });
    let findings = document
        .findings()
        .iter()
        .map(|finding| of_finding(buffer, finding));
    hint.into_iter().chain(notice).chain(findings).collect()
}

pub(super) fn of_finding(buffer: &Buffer, finding: &mixprops_text::Diagnostic) -> Diagnostic {
    let severity = match finding.is_error() {
        true => DiagnosticSeverity::ERROR,
        false => DiagnosticSeverity::WARNING,
    };
    let mut message = finding.summary();
    message.extend(finding.hint.iter().map(|hint| format!("; {hint}")));
    ours(buffer.range(&finding.span), severity, message)
}

fn ours(range: Range, severity: DiagnosticSeverity, message: String) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity),
        source: Some("mixprops".into()),
        message,
        ..Diagnostic::default()
    }
}
