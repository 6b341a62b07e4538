//! Where a save of the record file comes from.

use std::collections::{BTreeMap, HashMap, HashSet};

use mixprops_text::Revision;

use super::content::Content;
use super::event::Change;
use super::lineage::Former;
use super::undo::Undo;

/// What the history knows of the text that a save was made from.
#[derive(Clone, Debug, Default)]
pub struct Ancestry {
    /// The save's revision line, if this history issued it.
    pub line: Option<Revision>,
    /// What that line, or the lack of one, says.
    pub descent: Descent,
    /// That text. If there is none, this has only the writes that the history still knows of.
    pub base: Base,
}

/// How a save stands to the accepted text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Descent {
    /// It has the same line, or like that text none.
    #[default]
    Current,
    /// It has a line, though the history has accepted nothing yet.
    Orphan,
    /// It has an earlier line.
    Earlier,
    /// It has an earlier line, whose base is no longer kept.
    Forgotten,
    /// It has no line. Its base is the last text that had none.
    Unlined,
    /// It has no line and no base, or the namespace takes every save whole.
    Replacement,
    /// It was written to the displaced file with this name.
    Late(String),
}

/// The records of an earlier text, as far as they are not the present ones.
#[derive(Clone, Debug, Default)]
pub struct Base {
    /// By key.
    pub records: BTreeMap<String, Former>,
    /// The present records at those keys, with every secret that can be found.
    pub present: BTreeMap<String, Content>,
    /// The writes since, newest first.
    pub writes: Vec<Undo>,
    /// The renames among the earlier writes that it lacks, as in [`renames`](Self::renames).
    pub earlier_renames: BTreeMap<String, String>,
    /// How many earlier writes the text lacks as well.
    pub earlier_writes: usize,
}

impl Base {
    /// The present key of each record of the text that has been renamed, with its key there.
    pub fn renames(&self) -> HashMap<&str, &str> {
        let earlier = self
            .earlier_renames
            .iter()
            .map(|(key, former)| (&**key, &**former));
        let (mut renames, mut last_removed) = (HashMap::from_iter(earlier.clone()), None);
        let mut made_since = HashSet::<_>::from_iter(earlier.flat_map(<[&str; 2]>::from));
        for write in self.writes.iter().rev() {
            let key = &*write.key;
            match write.change {
                Change::Deleted if made_since.contains(key) => last_removed = renames.remove(key),
                Change::Deleted => last_removed = Some(key),
                Change::Created => {
                    made_since.insert(key);
                    let source = last_removed.filter(|_| write.renamed_from.is_some());
                    renames.extend(source.map(|source| (key, source)));
                }
                Change::Updated => {}
            }
        }
        renames
    }
}
