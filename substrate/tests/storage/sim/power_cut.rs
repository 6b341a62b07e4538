//! What a power cut may leave of an image.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::image::{Entries, File, Folder, Image, Node, relink};

/// Far smaller than a real one, so that small writes tear too.
const SECTOR_BYTES: usize = 64;
/// Beyond this many combinations of losses, a seeded sample is taken.
const MOST_OUTCOMES: usize = 64;

impl File {
    /// The file on disk once its length, and the dirty bytes that are `chosen`, have arrived.
    pub(super) fn written_out(&self, mut chosen: impl FnMut(usize) -> bool) -> Vec<u8> {
        let mut bytes = self.durable.clone();
        if self.is_dirty() {
            bytes.truncate(self.cut.unwrap_or(usize::MAX));
            bytes.resize(self.cached.len(), 0);
        }
        for &(mut start, end) in &self.dirty {
            while start < end {
                let stop = end.min((start / SECTOR_BYTES + 1) * SECTOR_BYTES);
                if chosen(start) {
                    bytes[start..stop].copy_from_slice(&self.cached[start..stop]);
                }
                start = stop;
            }
        }
        bytes
    }

    /// All lost comes first.
    fn fates(&self, rng: &mut Rng) -> Vec<Vec<u8>> {
        let whole = self.written_out(|_| true);
        let mut fates = vec![self.durable.clone(), whole.clone()];
        let first = self.dirty.iter().map(|span| span.0).min();
        if let Some(first) = first.filter(|_| !self.never_torn) {
            let middle = first.midpoint(whole.len());
            let mut uncut = whole.clone();
            uncut.extend(self.durable.iter().skip(whole.len()));
            // Only a truncation makes a file shorter than it was.
            let least = self.durable.len().min(self.cut.unwrap_or(usize::MAX));
            fates.extend([
                uncut,
                whole[..middle.max(least)].to_vec(),
                whole[..whole.len().saturating_sub(1).max(least)].to_vec(),
                self.written_out(|_| false),
                self.written_out(|offset| offset < middle),
                self.written_out(|offset| offset >= middle),
                self.written_out(|_| rng.bool()),
            ]);
        }
        let mut seen = BTreeSet::new();
        fates.retain(|fate| seen.insert(fate.clone()));
        fates
    }
}

impl Folder {
    /// Changes arrive in any order, but for those that share a name. All lost comes first.
    fn fates(&self) -> Vec<Entries> {
        let mut fates = vec![(self.durable.clone(), BTreeSet::new())];
        for change in &self.pending {
            let names = || change.iter().map(|(name, _)| name);
            let mut arrived = fates.clone();
            arrived.retain(|(_, stuck)| !names().any(|name| stuck.contains(name)));
            (arrived.iter_mut()).for_each(|(entries, _)| relink(entries, change));
            (fates.iter_mut()).for_each(|(_, stuck)| stuck.extend(names()));
            fates.append(&mut arrived);
        }
        fates.into_iter().map(|(entries, _)| entries).collect()
    }
}

impl Node {
    fn fates(&self, rng: &mut Rng) -> Vec<Self> {
        let file = |mode, durable: Vec<u8>| {
            let mut file = File::default();
            (file.mode, file.cached, file.durable) = (mode, durable.clone(), durable);
            Self::File(file)
        };
        let folder = |durable: Entries| {
            let (cached, pending) = (durable.clone(), Vec::new());
            Self::Folder(Folder {
                cached,
                durable,
                pending,
            })
        };
        match self {
            Self::File(old) => {
                Vec::from_iter(old.fates(rng).into_iter().map(|b| file(old.mode, b)))
            }
            Self::Folder(old) => old.fates().into_iter().map(folder).collect(),
            Self::Link(_) => vec![self.clone()],
        }
    }

    fn is_durable(&self) -> bool {
        match self {
            Self::File(file) => !file.is_dirty() && !file.has_lost_pages(),
            Self::Folder(folder) => folder.pending.is_empty(),
            Self::Link(_) => true,
        }
    }
}

impl Image {
    /// The disks that may be found when the power is back, starting with the one that lost most.
    pub(crate) fn power_cuts(&self) -> Vec<Self> {
        let mut rng = Rng::with_seed(self.nodes.len() as u64);
        let mut drafts = self.files();
        drafts.retain(|path, file| path.contains("/.") && file.durable.is_empty());
        let drafts = Vec::from_iter(drafts.keys().map(|path| self.find(path).unwrap()));
        let unsettled = self.nodes.iter().enumerate();
        let mut fates = Vec::new();
        for (inode, node) in unsettled.filter(|(_, node)| !node.is_durable()) {
            let mut of_node = Vec::from_iter(node.fates(&mut rng).into_iter().map(Arc::new));
            // Any torn form of a dotfile that is still being written is as good as another.
            if drafts.contains(&inode) && of_node.len() > 2 {
                of_node.drain(1..of_node.len() - 1);
            }
            fates.push((inode, of_node));
        }
        let combinations: usize = fates.iter().map(|(_, fates)| fates.len()).product();
        let mut chosen = Vec::from_iter(0..combinations);
        if combinations > MOST_OUTCOMES {
            rng.shuffle(&mut chosen[1..]);
            chosen.truncate(MOST_OUTCOMES);
        }
        let outcomes = chosen.into_iter().map(|mut combination| {
            let mut image = self.clone();
            for (inode, fates) in &fates {
                image.nodes[*inode] = fates[combination % fates.len()].clone();
                combination /= fates.len();
            }
            image.without_orphans()
        });
        let mut seen = BTreeSet::new();
        outcomes
            .filter(|image| seen.insert(image.clone()))
            .collect()
    }

    /// Equal trees then compare equal, whatever became of the inodes that have no name.
    fn without_orphans(&self) -> Self {
        let (mut nodes, mut open) = (Vec::new(), vec![0]);
        let nothing = Arc::new(Node::File(File::default()));
        while let Some(inode) = open.pop() {
            nodes.resize(nodes.len().max(inode + 1), nothing.clone());
            nodes[inode] = self.nodes[inode].clone();
            if let Ok(folder) = self.folder(inode) {
                open.extend(folder.cached.values());
            }
        }
        Self { nodes }
    }
}

#[test]
fn a_file_survives_only_once_it_and_its_folder_are_synced() {
    let mut image = Image::new();
    let inode = image.create("/a", 0o600).unwrap();
    image.file_mut(inode).unwrap().write(&[7; 200], 0);
    let found = |image: &Image| {
        let cuts = image.power_cuts();
        BTreeSet::from_iter(cuts.iter().map(|cut| cut.read("/a").ok().map(Vec::from)))
    };
    let zeroed_start = [&[0; 128][..], &[7; 72]].concat();
    for fate in [vec![], vec![0; 200], vec![7; 100], zeroed_start] {
        assert!(found(&image).contains(&Some(fate)));
    }
    image.sync(inode);
    assert_eq!(found(&image), [None, Some(vec![7; 200])].into());
    image.sync(0);
    assert_eq!(found(&image), [Some(vec![7; 200])].into());

    let file = image.file_mut(inode).unwrap();
    file.write(&[8; 200], 0);
    file.forget_dirty_pages();
    image.sync(inode);
    assert_eq!(image.read("/a").unwrap(), [8; 200]);
    assert_eq!(found(&image), [Some(vec![7; 200])].into());
}
