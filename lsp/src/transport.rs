//! Messages off the input. The library's reader would stop at the first bad one, quote it, and
//! allocate whatever length a header claims.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use lsp_server::Message;
use mixprops_backends::MAX_FILE_BYTES;

const MAX_HEADER_BYTES: u64 = 4096;

pub(crate) enum Incoming {
    Message(Message),
    /// It is not JSON-RPC.
    Malformed,
    /// It is larger than any record file, and was skipped.
    TooLarge,
}

/// Reads on a thread of its own, so that keystrokes gather while a text is checked.
pub(crate) fn listen(input: impl Read + Send + 'static) -> io::Result<Receiver<Incoming>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut input = BufReader::new(input);
        while let Ok(Some(incoming)) = next(&mut input)
            && sender.send(incoming).is_ok()
        {}
    })?;
    Ok(receiver)
}

fn next(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // What is left of a message with a wrong length may come before it.
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, number)), _) => length = number.trim().parse::<u64>().ok(),
            (None, Some(length)) if line.trim().is_empty() => return body(input, length).map(Some),
            _ => {}
        }
    }
}

fn body(input: &mut impl BufRead, length: u64) -> io::Result<Incoming> {
    let (mut body, mut bytes) = (input.take(length), Vec::new());
    if length > MAX_FILE_BYTES {
        return io::copy(&mut body, &mut io::sink()).map(|_| Incoming::TooLarge);
    }
    body.read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes).map_or(Incoming::Malformed, Incoming::Message))
}
