//! Any bytes: no reader panics, they all agree, and what is valid survives formatting.

#![no_main]

#[expect(dead_code, reason = "shared with the other target")]
#[path = "../../mixdata/tests/mixdata/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match mixdata::decode_utf8(bytes) {
        Ok(text) => invariants::readers_agree(text),
        Err(error) => drop(error.render("f", &String::from_utf8_lossy(bytes))),
    }
});
