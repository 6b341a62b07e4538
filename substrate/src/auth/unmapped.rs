//! In a user namespace, every user or group that has no mapping reads as one id, usually 65534.
//! That id then names nobody in particular, even if the namespace maps it too.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

const DEFAULT_OVERFLOW_ID: u32 = 65534;

pub(super) fn is_unmapped_user(uid: u32) -> bool {
    static OVERFLOW: LazyLock<Option<u32>> =
        LazyLock::new(|| overflow_id("uid_map", "overflowuid"));
    *OVERFLOW == Some(uid)
}

pub(super) fn is_unmapped_group(gid: u32) -> bool {
    static OVERFLOW: LazyLock<Option<u32>> =
        LazyLock::new(|| overflow_id("gid_map", "overflowgid"));
    *OVERFLOW == Some(gid)
}

/// `None` if every id is known to have a mapping.
fn overflow_id(map: &str, setting: &str) -> Option<u32> {
    let process = Path::new("/proc/self");
    let is_all_mapped = match fs::read_to_string(process.join(map)) {
        Ok(map) => maps_every_id(&map),
        // A kernel without user namespaces has no map. Without /proc there is no telling.
        Err(_) => !cfg!(target_os = "linux") || (process.exists() && !process.join(map).exists()),
    };
    let setting = fs::read_to_string(Path::new("/proc/sys/kernel").join(setting));
    let id = setting.ok().and_then(|text| text.trim().parse().ok());
    (!is_all_mapped).then(|| id.unwrap_or(DEFAULT_OVERFLOW_ID))
}

/// Each line is a range: its first id inside, its first id outside, and its length.
fn maps_every_id(map: &str) -> bool {
    let length = |line: &str| line.split_whitespace().nth(2)?.parse::<u64>().ok();
    map.lines().filter_map(length).sum::<u64>() == u64::from(u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_map_leaves_no_id_out() {
        assert!(maps_every_id("         0          0 4294967295\n"));
        assert!(maps_every_id("0 0 1000\n1000 1000 4294966295\n"));
        assert!(!maps_every_id("0 1000 1\n1 100000 65536\n"));
        assert!(!maps_every_id(""));
    }
}
