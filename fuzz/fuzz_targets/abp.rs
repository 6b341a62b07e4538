//! Any text: the ABP parser does not panic, and what is written reads back the same.

#![no_main]

// The file alone, which spares building the whole daemon with instrumentation.
#[expect(dead_code, reason = "the rest of the bus uses more of it")]
#[path = "../../bus/src/message.rs"]
mod message;

use message::Message;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(message) = Message::parse(text) {
        assert_reads_back(&message);
    }
    let (name, value) = text.split_once(':').unwrap_or(("key", text));
    assert_reads_back(&Message::new().with(name, value).with_body(text));
});

fn assert_reads_back(message: &Message) {
    let text = message.to_string();
    let read = Message::parse(&text).unwrap();
    assert_eq!(read.body(), message.body());
    assert_eq!(read.headers().count(), message.headers().count());
    for (name, value) in message.headers() {
        assert_eq!(read.header(name), Some(value));
    }
}
