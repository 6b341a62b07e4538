//! Finding repeated keys without keeping the keys.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable};

use super::{Form, Reader, Stop};

/// Up to this many keys, comparing every pair is quicker than a table.
pub(crate) const PAIRWISE_LIMIT: usize = 16;

/// The hashes of the keys of every open map, outermost first.
#[derive(Default)]
pub(crate) struct KeyLog {
    hashes: Vec<u64>,
    hasher: DefaultHashBuilder,
    /// The field lists of the structs met so far, and whether each is all plain words.
    structs: Vec<(&'static [&'static str], bool)>,
}

/// Where a map begins, in the log and in the text.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    logged: usize,
    at: usize,
}

impl KeyLog {
    /// Starts on the map that `reader` has just opened.
    #[inline]
    pub(crate) fn open(&self, reader: &Reader<'_>) -> Mark {
        Mark {
            logged: self.hashes.len(),
            at: reader.at,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, key: &str) {
        self.hashes.push(self.hasher.hash_one(key));
    }

    /// Whether `fields` can be matched against the text byte for byte.
    #[inline]
    pub(crate) fn are_words(&mut self, fields: &'static [&'static str]) -> bool {
        if let Some(&(_, words)) = self
            .structs
            .iter()
            .find(|(known, _)| std::ptr::eq(*known, fields))
        {
            return words;
        }
        let words = fields.iter().all(|field| crate::spell::is_word(field));
        self.structs.push((fields, words));
        words
    }

    /// Ends the map that `reader` has just closed, and stops if it repeats a key.
    #[inline]
    pub(crate) fn close(
        &mut self,
        mark: Mark,
        form: Form,
        reader: &Reader<'_>,
    ) -> Result<(), Stop> {
        if self.hashes.len() == mark.logged {
            Ok(())
        } else {
            self.close_logged(mark, form, reader)
        }
    }

    fn close_logged(&mut self, mark: Mark, form: Form, reader: &Reader<'_>) -> Result<(), Stop> {
        let suspect = has_repeat(&self.hashes[mark.logged..]);
        self.hashes.truncate(mark.logged);
        if suspect {
            let depth = reader.depth + usize::from(form != Form::Body);
            return compare_keys(Reader::starting_at(reader.text, mark.at, depth), form);
        }
        Ok(())
    }
}

fn has_repeat(hashes: &[u64]) -> bool {
    if hashes.len() <= PAIRWISE_LIMIT {
        return (1..hashes.len()).any(|n| hashes[..n].contains(&hashes[n]));
    }
    let mut seen = HashTable::with_capacity(hashes.len());
    hashes.iter().any(|&hash| {
        let repeated = seen.find(hash, |&other| other == hash).is_some();
        seen.insert_unique(hash, hash, |&hash| hash);
        repeated
    })
}

/// Equal hashes all but prove a repeat. This settles it.
#[cold]
fn compare_keys(mut reader: Reader<'_>, form: Form) -> Result<(), Stop> {
    let mut seen = HashSet::new();
    while reader.more(form, seen.is_empty())? {
        if !seen.insert(reader.key()?) {
            return Err(Stop);
        }
        reader.colon()?;
        reader.pass_value()?;
    }
    Ok(())
}
