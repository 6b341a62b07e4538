//! Makes a file that the same people may use as the one that it is to replace.

mod list;
mod loss;

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, openat, unlinkat};

use super::platform::{attribute, attribute_names, remove_attribute, set_attribute};
use crate::paths::folder_of;
use list::AccessList;
pub use loss::Loss;

const ACCESS_LIST: &str = "system.posix_acl_access";

/// How the names begin of the attributes that are not copied.
const NOT_COPIED: [&str; 7] = [
    // Privileges and seals, which were given to the old content.
    "security.capability",
    "security.ima",
    "security.evm",
    // An overlay's notes on the old inode.
    "trusted.overlay.",
    "user.overlay.",
    // The access list, which is set apart, and what XFS also calls it.
    ACCESS_LIST,
    "trusted.SGI_ACL_",
];

const SET_UID: u32 = 0o4000;
const SET_GID: u32 = 0o2000;

/// Makes an empty file at `path` like `model`, which is in the same folder.
pub(super) fn create_like(model: &Path, path: &Path) -> io::Result<(File, Vec<Loss>)> {
    // One folder and no symlink, so that nobody can have us give a file to the owner of another.
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder_of(path), flags, Mode::empty())?;
    let [model, name] = [model, path].map(|path| path.file_name().unwrap_or_default());
    let open = |name, flags: OFlags| {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        openat(&folder, name, flags, Mode::RUSR | Mode::WUSR).map(File::from)
    };
    let model = open(model, OFlags::RDONLY | OFlags::NONBLOCK)?;
    let file = open(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    let losses = copy_access(&model, &file).inspect_err(|_| {
        let _ = unlinkat(&folder, name, AtFlags::empty());
    })?;
    Ok((file, losses))
}

fn copy_access(model: &File, file: &File) -> io::Result<Vec<Loss>> {
    let (old, own) = (model.metadata()?, file.metadata()?);
    let old_list = match attribute(model, ACCESS_LIST)? {
        Some(bytes) => AccessList::decode(&bytes).ok_or(ErrorKind::InvalidData)?,
        None => AccessList::of_mode(old.mode()),
    };
    let (mut list, mut special_bits) = (old_list.clone(), old.mode() & 0o7000);
    if old.gid() != own.gid() && fchown(file, None, Some(old.gid())).is_err() {
        list.change_group(old.gid(), own.gid());
        special_bits &= !SET_GID;
    }
    if old.uid() != own.uid() {
        special_bits &= !SET_UID;
    }
    // The new file may have inherited a list from its folder.
    remove_attribute(file, ACCESS_LIST)?;
    // Before the mode, which may not let us write them.
    let mut losses = copy_attributes(model, file)?;
    let mut may_have_list = false;
    let mut grant = |list: &AccessList| {
        let encoded = list.encode();
        may_have_list |= encoded.is_some();
        let is_whole = match encoded.map(|it| set_attribute(file, ACCESS_LIST, &it)) {
            Some(Err(error)) if is_refusal(&error) => false,
            // A file has only so much room for attributes, and the old list may have filled it.
            Some(Err(error)) if error.kind() == ErrorKind::StorageFull && *list != old_list => {
                false
            }
            Some(set) => set.map(|()| true)?,
            None if may_have_list => remove_attribute(file, ACCESS_LIST).map(|()| true)?,
            None => true,
        };
        let mode = if is_whole {
            list.mode()
        } else {
            remove_attribute(file, ACCESS_LIST)?;
            list.without_names().mode()
        };
        // A needless `chmod` would rewrite an NFSv4 access list, which is among the attributes.
        if file.metadata()?.mode() & 0o7777 != special_bits | mode {
            file.set_permissions(Permissions::from_mode(special_bits | mode))?;
        }
        io::Result::Ok(is_whole)
    };
    let mut is_whole = grant(&list)?;
    // Last, as who may give a file away need not be allowed to change it afterwards.
    if old.uid() != own.uid() && fchown(file, Some(old.uid()), None).is_err() {
        list.change_owner(old.uid(), own.uid());
        is_whole = grant(&list)?;
    }
    if !is_whole {
        losses.extend(list.names_user(old.uid()).then_some(Loss::Owner(old.uid())));
        losses.extend(
            list.names_group(old.gid())
                .then_some(Loss::Group(old.gid())),
        );
        losses.extend(old_list.encode().map(|_| Loss::AccessList));
    }
    Ok(losses)
}

fn copy_attributes(model: &File, file: &File) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    for name in attribute_names(model)? {
        let shown = name.to_string_lossy();
        if NOT_COPIED.iter().any(|start| shown.starts_with(start)) {
            continue;
        }
        let copy = || match attribute(model, &name)? {
            // A security label is mostly right already, and to set it takes a privilege.
            Some(value) if attribute(file, &name)?.as_ref() != Some(&value) => {
                set_attribute(file, &name, &value)
            }
            _ => Ok(()),
        };
        match copy() {
            Err(error) if is_refusal(&error) => losses.push(Loss::Attribute(shown.into_owned())),
            copied => copied?,
        }
    }
    Ok(losses)
}

/// Whether trying again is no use. A failing or full disk fails the write instead, and so costs
/// the file nothing.
fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{ArgumentListTooLong, InvalidInput, PermissionDenied, Unsupported};
    matches!(
        error.kind(),
        ArgumentListTooLong | InvalidInput | PermissionDenied | Unsupported
    )
}
