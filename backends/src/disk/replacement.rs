//! A swap by a command, which has no journal to write its intent in. A small file beside the
//! staged one stands in: it is locked while the command lives, and has the hashes of both texts.
//! So whoever finds the pair later can tell a leftover copy from an operator's save.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::access::Loss;
use super::atomic::{beside, random_tag, sync_folder_of};
use super::interface::{Host, LockKind};
use super::swap::{Appends, Outcome, STAGED_SUFFIX, Swap, tag_of};
use crate::error::{IoContext, Result, StoreError};
use crate::paths::{folder_of, name_of};
use crate::timing::LINGER;

/// These end the tags of the two files. A daemon's own staged files have plain tags.
const TEXT: &str = ".text";
const INTENT: &str = ".intent";
/// Two hashes in hex, each on a line.
const INTENT_BYTES: usize = 2 * 65;

/// Durably keeps a displaced save, given the name that it was found under, and says where.
type Rescue<'a> = &'a dyn Fn(&str, &[u8]) -> Result<PathBuf>;

/// Replaces an operator's file from outside the daemon.
pub struct Replacement<'a> {
    /// The machine.
    pub host: &'a Host,
    /// The file, with every symlink followed.
    pub target: &'a Path,
    /// Where a save goes that cannot be put back; `None` leaves it beside the target.
    pub rescue: Option<Rescue<'a>>,
}

/// What else came of a replacement.
pub struct Replaced {
    /// The copies of the saves that it displaced.
    pub displaced: Vec<PathBuf>,
    /// What the file could not keep.
    pub losses: Vec<Loss>,
}

impl Replacement<'_> {
    /// Durably puts `new` in place of `old`, or with no `old` makes the file with `mode`. Fails
    /// with [`StoreError::Changed`] if the file has something else, or is saved meanwhile.
    pub fn swap(&self, old: Option<&[u8]>, new: &[u8], mode: u32) -> Result<Replaced> {
        let (disk, target, tag) = (&*self.host.disk, self.target, random_tag());
        let mut displaced = self.clear_abandoned()?;
        if disk.has_writer(target) == Some(true) {
            return Err(StoreError::OpenForWriting(target.to_owned()));
        }
        let (staged, intent_path) = (self.path(&tag, TEXT), self.path(&tag, INTENT));
        let swap = Swap {
            disk,
            target,
            staged,
            old,
            seen: None,
            new,
            appends: Appends::Yield,
        };
        let created = disk.create(&intent_path, swap.access(mode));
        let created = created.in_folder("stage a new", target);
        let intent = created.map_err(|error| swap.unless_vanished(error))?;
        let lock = disk.try_lock(&intent_path, LockKind::Exclusive);
        let _lock = match lock.if_present().at("lock", &intent_path)?.flatten() {
            Some(lock) if disk.is_in_place(&lock, &intent_path)? => lock,
            // Someone took it for abandoned in the moment before it was locked.
            _ => return Err(StoreError::Changed),
        };
        let attempt = || {
            let (losses, ()) = swap.stage(mode, || ())?;
            let hashes = [old.unwrap_or(new), new].map(hash_line).concat();
            let written = intent.write_at(hashes.as_bytes(), 0);
            written
                .and_then(|()| intent.sync())
                .at("write", &intent_path)?;
            sync_folder_of(disk, target)?;
            swap.exchange()?;
            let (outcome, _) = swap.confirm(|| disk.has_writer(&swap.staged) == Some(true))?;
            if old.is_some() && disk.has_writer(&swap.staged) != Some(false) {
                self.host.clock.sleep(LINGER);
            }
            Ok((outcome, losses))
        };
        let (outcome, cleared) = (attempt(), self.clear(&tag));
        match (outcome?, cleared?) {
            ((Outcome::Landed, losses), copy) => {
                displaced.extend(copy);
                Ok(Replaced { displaced, losses })
            }
            ((Outcome::Aborted, _), _) => Err(StoreError::Changed),
        }
    }

    /// Removes what killed commands left beside the target. Returns the copies of the saves that
    /// they had displaced.
    pub fn clear_abandoned(&self) -> Result<Vec<PathBuf>> {
        let (disk, folder) = (&*self.host.disk, folder_of(self.target));
        let mut rescued = Vec::new();
        let names = disk.list(folder).at("list", folder)?;
        let tags = names.iter().filter_map(|name| {
            let tag = tag_of(self.target, name)?;
            tag.strip_suffix(INTENT).or(tag.strip_suffix(TEXT))
        });
        for tag in BTreeSet::from_iter(tags) {
            let path = self.path(tag, INTENT);
            match disk.try_lock(&path, LockKind::Exclusive).if_present() {
                // A power cut before the exchange may leave the text with no intent.
                Ok(Some(Some(_)) | None) => rescued.extend(self.clear(tag)?),
                // Another user's command, whose next run clears it.
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                lock => drop(lock.at("lock", &path)?),
            }
        }
        Ok(rescued)
    }

    /// Removes the pair with this tag, unless someone is still writing to the displaced file.
    fn clear(&self, tag: &str) -> Result<Option<PathBuf>> {
        let disk = &*self.host.disk;
        let (staged, intent_path) = (self.path(tag, TEXT), self.path(tag, INTENT));
        if disk.has_writer(&staged) == Some(true) {
            return Ok(None);
        }
        let intent = disk.read_if_present(&intent_path)?.unwrap_or_default();
        // The exchange comes after the whole intent is durable.
        let may_have_swapped = intent.len() == INTENT_BYTES && !intent.contains(&0);
        let is_ours = |text: &[u8]| {
            let line = hash_line(text);
            intent
                .chunks(line.len())
                .any(|hash| hash == line.as_bytes())
        };
        let save = disk.read_if_present(&staged)?;
        let save = save.filter(|text| may_have_swapped && !is_ours(text));
        let copy = match (save, self.rescue) {
            (None, _) => None,
            (Some(save), Some(rescue)) => Some(rescue(&name_of(&staged), &save)?),
            (Some(_), None) => {
                let copy = self.target.with_added_extension(format!("conflict-{tag}"));
                let renamed = disk.rename(&staged, &copy, super::Rename::Replace);
                Some(renamed.at("keep", &copy).map(|()| copy)?)
            }
        };
        disk.remove(&staged).if_present().at("remove", &staged)?;
        // A staged file that outlasted its intent would stay for good.
        sync_folder_of(disk, self.target)?;
        let removed = disk.remove(&intent_path).if_present();
        removed.at("remove", &intent_path).map(|_| copy)
    }

    fn path(&self, tag: &str, part: &str) -> PathBuf {
        beside(self.target, &[tag, part].concat(), STAGED_SUFFIX)
    }
}

fn hash_line(text: &[u8]) -> String {
    format!("{}\n", blake3::hash(text).to_hex())
}
