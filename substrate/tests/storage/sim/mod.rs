//! A simulated disk. A test sees each step before it is taken, and may make it fail.

mod clock;
mod image;
mod power_cut;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mixprops_backends::{Access, Disk, DiskFile, FileInfo, Host, Lock, LockKind, Rename};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

pub(crate) use clock::SimClock;
pub(crate) use image::{Image, Inode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    /// Anything that changes nothing.
    Read,
    /// Taking the commit lock.
    Lock,
    Create,
    /// Making a folder that turns out to exist.
    Recreate,
    Write,
    Truncate,
    Sync,
    Rename,
    Remove,
}

#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) op: Op,
    /// For a rename, the destination.
    pub(crate) path: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Proceed,
    /// It reports success and does nothing.
    Omit,
    Fail(Fault),
}

/// A failed write leaves half of its bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The pages of a failed sync have reached the disk even so.
    NoSpace,
    /// A failed sync loses its pages, though readers still see them, as on ext4 and XFS.
    Io,
    /// It loses them, and readers see the file as it is on disk again, as on Btrfs.
    IoAndEviction,
}

impl Fault {
    pub(crate) fn strikes(self, op: Op) -> bool {
        self != Self::NoSpace || matches!(op, Op::Create | Op::Write | Op::Sync | Op::Rename)
    }

    pub(crate) fn error(self) -> io::Error {
        const ENOSPC: i32 = 28;
        const EIO: i32 = 5;
        io::Error::from_raw_os_error(if self == Self::NoSpace { ENOSPC } else { EIO })
    }
}

type Hook = Arc<dyn Fn(&Step) -> Verdict + Send + Sync>;

#[derive(Clone)]
pub(crate) struct SimDisk(Arc<Mutex<Machine>>);

struct Machine {
    names_listed: usize,
    image: Image,
    clock: Arc<SimClock>,
    /// The kind of lock on each inode, and how many hold it.
    locked: BTreeMap<Inode, (LockKind, usize)>,
    hook: Option<Hook>,
    has_careful_renames: bool,
    has_leases: bool,
    has_ctimes: bool,
}

impl SimDisk {
    pub(crate) fn new(image: Image) -> Self {
        Self(Arc::new(Mutex::new(Machine {
            names_listed: 0,
            image,
            clock: Arc::default(),
            locked: BTreeMap::new(),
            hook: None,
            has_careful_renames: true,
            has_leases: true,
            has_ctimes: true,
        })))
    }

    /// The disk with its clock.
    pub(crate) fn host(&self) -> Host {
        Host {
            disk: Arc::new(self.clone()),
            clock: self.0.lock().clock.clone(),
        }
    }

    /// Leaves it unable to say who has a file open, as for another user's file.
    pub(crate) fn drop_leases(&self) {
        self.0.lock().has_leases = false;
    }

    /// Leaves metadata to show no change but of length, as within one tick of a coarse clock.
    pub(crate) fn drop_ctimes(&self) {
        self.0.lock().has_ctimes = false;
    }

    fn info_of(&self, inode: Inode) -> FileInfo {
        let machine = self.0.lock();
        let mut info = machine.image.info(inode);
        info.changed.0 *= i64::from(machine.has_ctimes);
        info
    }

    /// The disk as another process has it, whose steps are not shown.
    pub(crate) fn image(&self) -> MappedMutexGuard<'_, Image> {
        MutexGuard::map(self.0.lock(), |machine| &mut machine.image)
    }

    pub(crate) fn before_each_step(&self, hook: impl Fn(&Step) -> Verdict + Send + Sync + 'static) {
        self.0.lock().hook = Some(Arc::new(hook));
    }

    /// How many names all listings of folders have given.
    pub(crate) fn names_listed(&self) -> usize {
        self.0.lock().names_listed
    }

    pub(crate) fn unhook(&self) {
        let hook = self.0.lock().hook.take();
        drop(hook);
    }

    /// Leaves it with only the plain kind of rename, like NFS.
    pub(crate) fn drop_careful_renames(&self) {
        self.0.lock().has_careful_renames = false;
    }

    fn ask(&self, op: Op, path: &Path) -> Verdict {
        let hook = self.0.lock().hook.clone();
        let path = path.display().to_string();
        hook.map_or(Verdict::Proceed, |hook| hook(&Step { op, path }))
    }

    fn step(&self, op: Op, path: &Path) -> io::Result<MappedMutexGuard<'_, Image>> {
        match self.ask(op, path) {
            Verdict::Fail(fault) => Err(fault.error()),
            _ => Ok(self.image()),
        }
    }

    fn handle(&self, path: &Path, inode: Inode) -> Handle {
        let (disk, path) = (self.clone(), path.to_owned());
        Handle { disk, path, inode }
    }
}

impl Disk for SimDisk {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let bytes = self.step(Op::Read, path)?.read(path)?.to_vec();
        let fits = bytes.len() as u64 <= limit;
        fits.then_some(bytes).ok_or(ErrorKind::FileTooLarge.into())
    }

    fn scan(
        &self,
        path: &Path,
        bytes: usize,
        accepts: &mut dyn FnMut(&[u8]) -> bool,
    ) -> io::Result<Option<FileInfo>> {
        let image = self.step(Op::Read, path)?;
        let is_accepted = (image.read(path)).is_ok_and(|it| it.len() == bytes && accepts(it));
        let inode = image.find(path).ok().filter(|_| is_accepted);
        drop(image);
        Ok(inode.map(|inode| self.info_of(inode)))
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        let inode = self.step(Op::Read, path)?.find(path)?;
        Ok(self.info_of(inode))
    }

    fn has_writer(&self, path: &Path) -> Option<bool> {
        let has_leases = self.0.lock().has_leases;
        let image = self.step(Op::Read, path).ok()?;
        let file = image.find(path).and_then(|inode| image.file(inode));
        file.map_or(Some(false), |file| has_leases.then_some(file.has_writer))
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.step(Op::Read, path)?.read_link(path)
    }

    fn may_write(&self, _: &Path) -> bool {
        true
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let image = self.step(Op::Read, folder)?;
        let entries = &image.folder(image.find(folder)?)?.cached;
        let names = Vec::from_iter(entries.keys().cloned());
        drop(image);
        self.0.lock().names_listed += names.len();
        Ok(names)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        self.step(Op::Read, path)?.resolve(path)
    }

    fn create_folder(&self, path: &Path, _: u32) -> io::Result<()> {
        // A full disk does not keep `mkdir` from saying that the folder exists.
        let exists = self.image().find(path).is_ok();
        let op = if exists { Op::Recreate } else { Op::Create };
        self.step(op, path)?.create_folder(path)
    }

    fn create(&self, path: &Path, access: Access<'_>) -> io::Result<Box<dyn DiskFile>> {
        let mut image = self.step(Op::Create, path)?;
        let mode = match access {
            Access::Mode(mode) => mode,
            Access::Like(model) => image.file(image.find(model)?)?.mode,
        };
        Ok(Box::new(self.handle(path, image.create(path, mode)?)))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let inode = self.step(Op::Read, path)?.find(path)?;
        Ok(Box::new(self.handle(path, inode)))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        let inode = self.step(Op::Read, path)?.find(path)?;
        self.handle(path, inode).sync()
    }

    fn rename(&self, from: &Path, to: &Path, how: Rename) -> io::Result<()> {
        if how != Rename::Replace && !self.0.lock().has_careful_renames {
            return Err(ErrorKind::Unsupported.into());
        }
        let mut image = self.step(Op::Rename, to)?;
        let source = image.entry(from)?.ok_or(ErrorKind::NotFound)?;
        match (how, image.entry(to)?) {
            (Rename::NoReplace, Some(_)) => Err(ErrorKind::AlreadyExists.into()),
            (Rename::Exchange, None) => Err(ErrorKind::NotFound.into()),
            (Rename::Exchange, displaced) => image.relink(&[(from, displaced), (to, Some(source))]),
            _ => image.rename(from, to),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step(Op::Remove, path)?.remove(path)
    }

    fn try_lock(&self, path: &Path, kind: LockKind) -> io::Result<Option<Lock>> {
        let op = if path.ends_with("commit.lock") {
            Op::Lock
        } else {
            Op::Read
        };
        let inode = self.step(op, path)?.find(path)?;
        let locked = &mut self.0.lock().locked;
        let (held_as, holders) = locked.entry(inode).or_insert((kind, 0));
        if *holders > 0 && (*held_as, kind) != (LockKind::Shared, LockKind::Shared) {
            return Ok(None);
        }
        *holders += 1;
        Ok(Some(Lock {
            identity: (0, inode as u64),
            holder: Box::new(Held(self.clone(), inode)),
        }))
    }
}

struct Held(SimDisk, Inode);

impl Drop for Held {
    fn drop(&mut self) {
        let locked = &mut self.0.0.lock().locked;
        locked
            .entry(self.1)
            .and_modify(|(_, holders)| *holders -= 1);
        locked.retain(|_, (_, holders)| *holders > 0);
    }
}

struct Handle {
    disk: SimDisk,
    path: PathBuf,
    inode: Inode,
}

impl DiskFile for Handle {
    fn info(&self) -> io::Result<FileInfo> {
        drop(self.disk.step(Op::Read, &self.path)?);
        Ok(self.disk.info_of(self.inode))
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let image = self.disk.step(Op::Read, &self.path)?;
        let span = offset as usize..offset as usize + buffer.len();
        let bytes = image.file(self.inode)?.cached.get(span);
        buffer.copy_from_slice(bytes.ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (written, result) = match self.disk.ask(Op::Write, &self.path) {
            Verdict::Fail(fault) => (&bytes[..bytes.len() / 2], Err(fault.error())),
            _ => (bytes, Ok(())),
        };
        let mut image = self.disk.image();
        let file = image.file_mut(self.inode).unwrap();
        file.write(written, offset as usize);
        result
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut image = self.disk.step(Op::Truncate, &self.path)?;
        image.file_mut(self.inode).unwrap().truncate(size as usize);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let verdict = self.disk.ask(Op::Sync, &self.path);
        let mut image = self.disk.image();
        match verdict {
            Verdict::Proceed => image.sync(self.inode),
            Verdict::Omit => {}
            Verdict::Fail(fault) => {
                if let Some(file) = image.file_mut(self.inode) {
                    if fault == Fault::NoSpace {
                        file.durable = file.written_out(|_| true);
                    }
                    file.forget_dirty_pages();
                    if fault == Fault::IoAndEviction {
                        file.cached = file.durable.clone();
                    }
                }
                return Err(fault.error());
            }
        }
        Ok(())
    }

    fn sync_data(&self) -> io::Result<()> {
        self.sync()
    }
}
