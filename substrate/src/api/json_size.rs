//! How large a reply or an event is.

use std::io;

use serde::Serialize;

/// The length of `value` as compact JSON.
pub(crate) fn json_size(value: &impl Serialize) -> usize {
    let mut count = ByteCount(0);
    // Counting cannot fail.
    let _ = serde_json::to_writer(&mut count, value);
    count.0
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
