//! Searching text for a class of bytes, with vector instructions.

use wide::u8x16;

/// Sixteen bytes of text, tested at once. A test sets every bit of the bytes that pass it.
#[derive(Clone, Copy)]
pub(crate) struct Chunk(u8x16);

impl Chunk {
    #[inline(always)]
    pub(crate) fn is(self, byte: u8) -> u8x16 {
        self.0.simd_eq(u8x16::splat(byte))
    }

    #[inline(always)]
    pub(crate) fn is_between(self, least: u8, most: u8) -> u8x16 {
        let above_least = self.0 - u8x16::splat(least);
        above_least
            .min(u8x16::splat(most - least))
            .simd_eq(above_least)
    }
}

/// The offset of the first byte from `at` on that `stops`.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], mut at: usize, stops: impl Fn(Chunk) -> u8x16) -> Option<usize> {
    let marks = |chunk: [u8; 16]| stops(Chunk(u8x16::from_array(chunk))).to_bitmask();
    while let Some(&chunk) = bytes[at..].first_chunk() {
        match marks(chunk) {
            0 => at += chunk.len(),
            marks => return Some(at + marks.trailing_zeros() as usize),
        }
    }
    let found = at + marks(padded(&bytes[at..])).trailing_zeros() as usize;
    (found < bytes.len()).then_some(found)
}

/// Whether any of the `bytes` `stops`. Pieces may overlap, so none needs padding.
#[inline(always)]
pub(crate) fn any(bytes: &[u8], stops: impl Fn(Chunk) -> u8x16) -> bool {
    let marks = |chunk: [u8; 16]| stops(Chunk(u8x16::from_array(chunk)));
    let halves = |low: u64, high: u64| (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
    let found = if let Some(&last) = bytes.last_chunk() {
        let (chunks, _) = bytes.as_chunks();
        chunks.iter().fold(marks(last), |all, &it| all | marks(it))
    } else if let Some((&head, &tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        marks(halves(u64::from_le_bytes(head), u64::from_le_bytes(tail)))
    } else if let Some((&head, &tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        let both = u64::from(u32::from_le_bytes(head)) << 32 | u64::from(u32::from_le_bytes(tail));
        marks(halves(both, both))
    } else {
        return bytes.iter().any(|&byte| marks([byte; 16]).any());
    };
    found.any()
}

#[inline(never)]
fn padded(tail: &[u8]) -> [u8; 16] {
    let mut chunk = [0; 16];
    chunk[..tail.len()].copy_from_slice(tail);
    chunk
}
