//! A filesystem that tells what has been written from what has been synced.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_backends::FileInfo;

/// A position in [`Image::nodes`]. An open file keeps its inode whatever becomes of its name.
pub(crate) type Inode = usize;
pub(super) type Entries = BTreeMap<String, Inode>;
/// Names of one folder that change together or not at all.
pub(super) type Relink = Vec<(String, Option<Inode>)>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Image {
    /// The root folder comes first.
    pub(super) nodes: Vec<Arc<Node>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Node {
    File(File),
    Folder(Folder),
    Link(PathBuf),
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct File {
    pub(crate) mode: u32,
    /// What a reader gets.
    pub(crate) cached: Vec<u8>,
    pub(super) durable: Vec<u8>,
    /// The spans of `cached` that are yet to be written out.
    pub(super) dirty: Vec<(usize, usize)>,
    /// The least length that it has been cut to since the last sync.
    pub(super) cut: Option<usize>,
    /// An editor's save is lost whole or not at all: a torn one is just another invalid save.
    pub(crate) never_torn: bool,
    /// Whether an editor has it open for writing.
    pub(crate) has_writer: bool,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Folder {
    pub(super) cached: Entries,
    pub(super) durable: Entries,
    pub(super) pending: Vec<Relink>,
}

impl File {
    pub(crate) fn write(&mut self, bytes: &[u8], offset: usize) {
        let end = offset + bytes.len();
        self.cached.resize(self.cached.len().max(end), 0);
        self.cached[offset..end].copy_from_slice(bytes);
        self.dirty.push((offset, end));
    }

    pub(crate) fn truncate(&mut self, size: usize) {
        self.cached.resize(size, 0);
        self.cut = Some(self.cut.map_or(size, |cut| cut.min(size)));
        (self.dirty.iter_mut()).for_each(|span| *span = (span.0.min(size), span.1.min(size)));
    }

    pub(super) fn is_dirty(&self) -> bool {
        self.cut.is_some() || !self.dirty.is_empty()
    }

    /// As Linux does after a failed sync: the next one succeeds without writing these pages.
    pub(super) fn forget_dirty_pages(&mut self) {
        self.dirty.clear();
        self.cut = None;
    }

    /// Whether a reader is shown bytes that no sync will ever make durable.
    pub(crate) fn has_lost_pages(&self) -> bool {
        !self.is_dirty() && self.cached != self.durable
    }
}

pub(super) fn relink(entries: &mut Entries, change: &Relink) {
    for (name, inode) in change {
        match inode {
            Some(inode) => entries.insert(name.clone(), *inode),
            None => entries.remove(name),
        };
    }
}

fn split(path: &Path) -> (&Path, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (path.parent().unwrap_or(path), name.into_owned())
}

impl Image {
    pub(crate) fn new() -> Self {
        let nodes = vec![Arc::new(Node::Folder(Folder::default()))];
        Self { nodes }
    }

    /// The real path, and its inode if the last part exists.
    pub(super) fn walk(&self, path: &Path) -> io::Result<(PathBuf, Option<Inode>)> {
        let (mut real, mut inode) = (String::new(), Some(0));
        let parts = path.to_str().unwrap().split('/');
        for part in parts.filter(|part| !part.is_empty()) {
            let folder = self.folder(inode.ok_or(ErrorKind::NotFound)?)?;
            inode = folder.cached.get(part).copied();
            real.extend(["/", part]);
            if let Some(Node::Link(target)) = inode.map(|inode| &*self.nodes[inode]) {
                let (target, found) = self.walk(target)?;
                (real, inode) = (target.display().to_string(), found);
            }
        }
        Ok((
            if real.is_empty() {
                "/".into()
            } else {
                real.into()
            },
            inode,
        ))
    }

    pub(crate) fn find(&self, path: impl AsRef<Path>) -> io::Result<Inode> {
        Ok(self.walk(path.as_ref())?.1.ok_or(ErrorKind::NotFound)?)
    }

    /// Where an editor would save `path`.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        Ok(self.walk(path.as_ref())?.0)
    }

    pub(super) fn folder(&self, inode: Inode) -> io::Result<&Folder> {
        match &*self.nodes[inode] {
            Node::Folder(folder) => Ok(folder),
            _ => Err(ErrorKind::NotADirectory.into()),
        }
    }

    pub(crate) fn file(&self, inode: Inode) -> io::Result<&File> {
        match &*self.nodes[inode] {
            Node::File(file) => Ok(file),
            _ => Err(ErrorKind::InvalidInput.into()),
        }
    }

    pub(crate) fn file_mut(&mut self, inode: Inode) -> Option<&mut File> {
        match Arc::make_mut(&mut self.nodes[inode]) {
            Node::File(file) => Some(file),
            _ => None,
        }
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> io::Result<&[u8]> {
        Ok(&self.file(self.find(path)?)?.cached)
    }

    /// A checksum stands for the ctime, so that equal images stay equal.
    pub(super) fn info(&self, inode: Inode) -> FileInfo {
        let (bytes, mode) = self
            .file(inode)
            .map_or((&[][..], 0o700), |it| (&it.cached, it.mode));
        FileInfo {
            identity: (0, inode as u64),
            bytes: bytes.len() as u64,
            changed: (crc32fast::hash(bytes).into(), 0),
            mode,
            owner: (0, 0),
            other_links: 0,
        }
    }

    pub(super) fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        match self.entry(path)?.map(|inode| &*self.nodes[inode]) {
            Some(Node::Link(target)) => Ok(target.clone()),
            _ => Err(ErrorKind::InvalidInput.into()),
        }
    }

    /// The inode that has this very name, which may be a link's.
    pub(super) fn entry(&self, path: &Path) -> io::Result<Option<Inode>> {
        let (folder, name) = split(path);
        Ok(self.folder(self.find(folder)?)?.cached.get(&name).copied())
    }

    /// Changes names in one folder, in one step.
    pub(super) fn relink(&mut self, names: &[(&Path, Option<Inode>)]) -> io::Result<()> {
        let parent = split(names[0].0).0;
        assert!(names.iter().all(|(path, _)| split(path).0 == parent));
        let change = Relink::from_iter(names.iter().map(|(path, inode)| (split(path).1, *inode)));
        let parent = self.find(parent)?;
        if let Node::Folder(folder) = Arc::make_mut(&mut self.nodes[parent]) {
            relink(&mut folder.cached, &change);
            folder.pending.push(change);
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, node: Node) -> io::Result<Inode> {
        if path == Path::new("/") || self.entry(path)?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let inode = self.nodes.len();
        self.nodes.push(Arc::new(node));
        self.relink(&[(path, Some(inode))]).map(|()| inode)
    }

    pub(crate) fn create(&mut self, path: impl AsRef<Path>, mode: u32) -> io::Result<Inode> {
        let file = File {
            mode,
            ..File::default()
        };
        self.add(path.as_ref(), Node::File(file))
    }

    pub(crate) fn create_folder(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        (self.add(path.as_ref(), Node::Folder(Folder::default()))).map(drop)
    }

    pub(crate) fn symlink(&mut self, path: impl AsRef<Path>, target: impl Into<PathBuf>) {
        self.add(path.as_ref(), Node::Link(target.into())).unwrap();
    }

    pub(crate) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let inode = self.entry(from)?.ok_or(ErrorKind::NotFound)?;
        self.relink(&[(from, None), (to, Some(inode))])
    }

    pub(crate) fn remove(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        self.entry(path.as_ref())?.ok_or(ErrorKind::NotFound)?;
        self.relink(&[(path.as_ref(), None)])
    }

    /// Syncing a file does not make its name durable, nor syncing a folder its files.
    pub(crate) fn sync(&mut self, inode: Inode) {
        match Arc::make_mut(&mut self.nodes[inode]) {
            Node::File(file) => {
                file.durable = file.written_out(|_| true);
                file.forget_dirty_pages();
            }
            Node::Folder(folder) => {
                folder.durable = folder.cached.clone();
                folder.pending.clear();
            }
            Node::Link(_) => {}
        }
    }

    pub(crate) fn sync_all(&mut self) {
        (0..self.nodes.len()).for_each(|inode| self.sync(inode));
    }

    /// Durably gives a file, which it makes if need be, this content.
    pub(crate) fn put(&mut self, path: impl AsRef<Path>, bytes: &[u8]) {
        let path = self.resolve(path).unwrap();
        let inode = self.find(&path).or_else(|_| self.create(&path, 0o600));
        let (inode, folder) = (inode.unwrap(), self.find(split(&path).0).unwrap());
        let file = self.file_mut(inode).unwrap();
        file.forget_dirty_pages();
        (file.cached, file.durable) = (bytes.to_vec(), bytes.to_vec());
        self.sync(folder);
    }

    /// Every file that has a name, by its path.
    pub(crate) fn files(&self) -> BTreeMap<String, &File> {
        let (mut files, mut open) = (BTreeMap::new(), vec![(String::new(), 0)]);
        while let Some((path, inode)) = open.pop() {
            match &*self.nodes[inode] {
                Node::File(file) => drop(files.insert(path, file)),
                Node::Folder(Folder { cached, .. }) => {
                    open.extend((cached.iter()).map(|(name, at)| (format!("{path}/{name}"), *at)));
                }
                Node::Link(_) => {}
            }
        }
        files
    }
}
