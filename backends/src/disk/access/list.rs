//! A POSIX access list, and how it changes when its file gets another owner or group.

use std::collections::BTreeMap;

/// Read, write and execute, as in one digit of a mode.
type Rights = u16;
const READ: Rights = 0o4;
const ALL: Rights = 0o7;

// The form in which Linux keeps a list in an attribute: the version, then for each entry a tag,
// its rights and an id, all little-endian and in the order of these tags.
const VERSION: [u8; 4] = 2u32.to_le_bytes();
const OWNER: u16 = 0x01;
const NAMED_USER: u16 = 0x02;
const GROUP: u16 = 0x04;
const NAMED_GROUP: u16 = 0x08;
const MASK: u16 = 0x10;
const OTHERS: u16 = 0x20;
const NO_ID: u32 = u32::MAX;

/// Who may do what with a file. A plain mode is a list with no mask and no named entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct AccessList {
    owner: Rights,
    users: BTreeMap<u32, Rights>,
    group: Rights,
    groups: BTreeMap<u32, Rights>,
    /// The most that the group and the named entries give.
    mask: Option<Rights>,
    others: Rights,
}

impl AccessList {
    pub(super) fn of_mode(mode: u32) -> Self {
        let digit = |shift: u32| (mode >> shift) as Rights & ALL;
        Self {
            owner: digit(6),
            group: digit(3),
            others: digit(0),
            ..Self::default()
        }
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (entries, []) = bytes.strip_prefix(&VERSION)?.as_chunks::<8>() else {
            return None;
        };
        let mut list = Self::default();
        for &[tag0, tag1, rights0, rights1, id @ ..] in entries {
            let id = u32::from_le_bytes(id);
            let entry = match u16::from_le_bytes([tag0, tag1]) {
                OWNER => &mut list.owner,
                NAMED_USER => list.users.entry(id).or_default(),
                GROUP => &mut list.group,
                NAMED_GROUP => list.groups.entry(id).or_default(),
                MASK => list.mask.insert(0),
                OTHERS => &mut list.others,
                _ => return None,
            };
            *entry = u16::from_le_bytes([rights0, rights1]) & ALL;
        }
        Some(list)
    }

    /// `None` if the mode says it all.
    pub(super) fn encode(&self) -> Option<Vec<u8>> {
        let mut entries = vec![(OWNER, self.owner, NO_ID)];
        entries.extend(self.users.iter().map(|(&id, &it)| (NAMED_USER, it, id)));
        entries.push((GROUP, self.group, NO_ID));
        entries.extend(self.groups.iter().map(|(&id, &it)| (NAMED_GROUP, it, id)));
        entries.extend([(MASK, self.mask?, NO_ID), (OTHERS, self.others, NO_ID)]);
        let mut bytes = VERSION.to_vec();
        for (tag, rights, id) in entries {
            bytes.extend([tag, rights].map(u16::to_le_bytes).as_flattened());
            bytes.extend(id.to_le_bytes());
        }
        Some(bytes)
    }

    /// The mode of a file that has this list.
    pub(super) fn mode(&self) -> u32 {
        (self.owner << 6 | self.mask.unwrap_or(self.group) << 3 | self.others).into()
    }

    pub(super) fn names_user(&self, uid: u32) -> bool {
        self.users.contains_key(&uid)
    }

    pub(super) fn names_group(&self, gid: u32) -> bool {
        self.groups.contains_key(&gid)
    }

    /// Gives the file to the user `new`, who has just read it and may change its mode anyway.
    pub(super) fn change_owner(&mut self, old: u32, new: u32) {
        self.apply_mask();
        // Root needs no entry.
        if old != 0 {
            self.users.insert(old, self.owner);
        }
        self.owner |= self.users.remove(&new).unwrap_or(READ);
        self.fit_mask();
    }

    /// Gives the file to the group `new`, whose members gain nothing by it.
    pub(super) fn change_group(&mut self, old: u32, new: u32) {
        self.apply_mask();
        if !self.groups.is_empty() || self.group != self.others {
            *self.groups.entry(old).or_default() |= self.group;
        }
        // A member may also be in a group that was given less than others were.
        let least = self.groups.values().fold(self.others, |all, it| all & it);
        self.group = self.groups.remove(&new).unwrap_or(least);
        self.fit_mask();
    }

    /// The widest plain mode by which nobody gains, once the named entries are gone.
    pub(super) fn without_names(&self) -> Self {
        let mask = self.mask.unwrap_or(ALL);
        let least =
            |named: &BTreeMap<_, Rights>| named.values().fold(ALL, |all, it| all & it & mask);
        Self {
            owner: self.owner,
            group: self.group & mask & least(&self.users),
            others: self.others & least(&self.users) & least(&self.groups),
            ..Self::default()
        }
    }

    /// Cuts the entries down to what they give, so that a wider mask gives no more.
    fn apply_mask(&mut self) {
        let mask = self.mask.take().unwrap_or(ALL);
        let named = self.users.values_mut().chain(self.groups.values_mut());
        for rights in named.chain([&mut self.group]) {
            *rights &= mask;
        }
    }

    fn fit_mask(&mut self) {
        let named = self.users.values().chain(self.groups.values()).copied();
        // Linux ignores a list whose mask is empty, and whom it shuts out would count as others.
        let widest = named.reduce(|all, it| all | it);
        self.mask = widest.map(|named| named | self.group | self.others);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What Linux lets a user in these groups do with a file of this owner and group.
    fn rights(list: &AccessList, (owner, group): (u32, u32), uid: u32, gids: &[u32]) -> Rights {
        let mask = list.mask.unwrap_or(ALL);
        let of_group = |gid: &u32| {
            let named = list.groups.get(gid).copied().filter(|_| mask != 0);
            named
                .into_iter()
                .chain((*gid == group).then_some(list.group))
        };
        let by_group = gids.iter().flat_map(of_group).reduce(|all, it| all | it);
        let by_name = list.users.get(&uid).copied().filter(|_| mask != 0);
        match by_name.or(by_group) {
            _ if uid == owner => list.owner,
            Some(given) => given & mask,
            None => list.others,
        }
    }

    /// Every mode, plain and with entries for user 3 and for group 20 or 30.
    fn lists() -> impl Iterator<Item = AccessList> {
        (0..=0o777).map(AccessList::of_mode).flat_map(|plain| {
            let entries = [(20, 6, 4), (30, 0, 6), (30, 7, 2), (10, 2, 7)];
            let extended = entries.map(|(gid, given, mask)| AccessList {
                users: [(3, given)].into(),
                groups: [(gid, given)].into(),
                mask: Some(mask),
                ..plain.clone()
            });
            extended.into_iter().chain([plain])
        })
    }

    #[test]
    fn the_old_owner_and_group_keep_their_rights_and_only_the_new_owner_gains() {
        let memberships: [&[u32]; 7] = [&[], &[10], &[30], &[10, 30], &[20], &[10, 20], &[20, 30]];
        for old in lists() {
            let mut new = old.clone();
            new.change_group(10, 20);
            new.change_owner(1, 2);
            for (uid, gids) in [1, 3, 4]
                .iter()
                .flat_map(|&uid| memberships.map(|it| (uid, it)))
            {
                let had = rights(&old, (1, 10), uid, gids);
                let has = rights(&new, (2, 20), uid, gids);
                let is_exact = has == had || gids.contains(&20);
                assert!(has & !had == 0 && is_exact, "{uid} {gids:?} {old:?}");
                let by_mode = rights(&new.without_names(), (2, 20), uid, gids);
                assert_eq!(by_mode & !had, 0, "{uid} {gids:?} {old:?}");
            }
        }
    }

    #[test]
    fn a_file_that_two_users_take_turns_to_write_settles() {
        for mut list in lists() {
            let mut after_a_round = || {
                for (old, new) in [(1, 2), (2, 1)] {
                    list.change_group(old * 10, new * 10);
                    list.change_owner(old, new);
                }
                list.clone()
            };
            let [_, second, third] = [(); 3].map(|()| after_a_round());
            assert_eq!(second, third);
        }
    }

    #[test]
    fn a_file_of_roots_that_all_may_read_needs_no_list() {
        let mut list = AccessList::of_mode(0o644);
        list.change_group(0, 20);
        list.change_owner(0, 2);
        assert_eq!((list.encode(), list.mode()), (None, 0o644));
    }

    #[test]
    fn a_list_reads_back_and_a_cut_one_does_not() {
        for (bytes, list) in lists().filter_map(|list| Some((list.encode()?, list))) {
            assert_eq!(AccessList::decode(&bytes), Some(list));
            assert_eq!(AccessList::decode(&bytes[..bytes.len() - 1]), None);
        }
    }
}
