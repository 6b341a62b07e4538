//! Root works on the state of a daemon that runs as another user.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use super::Shop;

/// By convention `nobody`.
const OWNER: u32 = 65534;

fn tree(path: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(path).into_iter().flatten();
    let below = children.flat_map(|child| tree(&child.unwrap().path()));
    below.chain([path.to_owned()]).collect()
}

#[test]
#[ignore = "needs root"]
fn root_leaves_nothing_that_it_owns_and_runs_the_editor_as_itself() {
    for shop in ["mix", "toml", "sqlite"].map(Shop::new) {
        for path in tree(&shop.path("")) {
            lchown(path, Some(OWNER), Some(OWNER)).unwrap();
        }
        for lock in ["commit.lock", "owner.lock"] {
            fs::remove_file(shop.path("state/users.sidecar").join(lock)).unwrap();
        }
        for command in ["status", "log shop.users", "verify shop.users"] {
            shop.operate(command).succeeds();
        }
        if shop.storage != "sqlite" {
            let edit = |editor| shop.shell("mixprops edit shop.tills", editor);
            edit("sed -i s/100/x/").exits(1);
            edit("test $(id -u) = 0 && sed -i s/100/250/").succeeds();
            shop.operate("--acknowledge-reconcile shop.tills")
                .succeeds();
            assert!(
                shop.read("state/tills.sidecar/acknowledge.mix")
                    .contains("uid-0")
            );
            fs::remove_file(shop.path(&shop.file("users"))).unwrap();
            shop.operate("restore shop.users").succeeds();
        }
        for path in tree(&shop.path("state")) {
            let metadata = path.symlink_metadata().unwrap();
            assert_eq!((metadata.uid(), metadata.gid()), (OWNER, OWNER), "{path:?}");
        }
    }
}

#[test]
#[ignore = "needs root"]
fn a_draft_that_links_to_a_file_of_roots_is_not_read() {
    let shop = Shop::new("mix");
    shop.write("state/users.sidecar/copies/draft-000001.mix.base", "");
    for path in tree(&shop.path("")) {
        lchown(path, Some(OWNER), Some(OWNER)).unwrap();
    }
    shop.write("private", "for root");
    fs::set_permissions(shop.path("private"), fs::Permissions::from_mode(0o600)).unwrap();
    let draft = "state/users.sidecar/copies/draft-000001.mix";
    symlink(shop.path("private"), shop.path(draft)).unwrap();
    let refusal = shop.shell(
        &format!("mixprops edit shop.users --resume {draft}"),
        "touch",
    );
    assert!(refusal.exits(1).stderr.contains("Permission denied"));
}
