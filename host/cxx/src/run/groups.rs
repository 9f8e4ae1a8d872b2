//! Which communicator a group's name stands for.
//!
//! Each name has a communicator of its own. The first name in a launch's group 0 or 1 that spans all ranks gets the one
//! that a launch without names has there.

use hccl_sched_core::tiling::TilingSet;
use hccl_sched_sim::guest::Request;
use rustc_hash::{FxHashMap, FxHashSet};

use super::actor::Caller;
use crate::fault::{Judged, refused};

/// The names of a launch's groups 0 and 1.
pub(super) type Names = [Option<String>; 2];

#[derive(Default)]
pub(super) struct Groups {
    named: FxHashMap<String, Group>,
    /// The names in each tiling, by its address.
    tilings: FxHashMap<u64, Names>,
    /// The tiling that each rank has made since its last launch.
    fresh: FxHashMap<u32, u64>,
    /// The groups that each rank has declared itself a member of, in that order.
    joined: FxHashMap<u32, Vec<String>>,
}

#[derive(Default)]
struct Group {
    /// `None` for all ranks in their order.
    members: Option<Vec<u32>>,
    /// Known from its first use on.
    communicator: Option<u32>,
}

fn with<T>(caller: Caller, work: impl FnOnce(&mut Groups) -> T) -> T {
    work(&mut caller.program().hosts.borrow_mut().groups)
}

/// `Rank::Tiling`.
pub(super) fn tiling(caller: Caller, bytes: &[u8]) -> u64 {
    let address = caller.ask(Request::Tiling(bytes));
    let names = names_in(caller, bytes);
    with(caller, |groups| {
        groups.tilings.insert(address, names);
        groups.fresh.insert(caller.me().rank, address);
    });
    address
}

pub(super) fn names_in(caller: Caller, tiling: &[u8]) -> Names {
    let set = TilingSet::parse(tiling, caller.me().platform).unwrap_or_default();
    [0, 1].map(|group| set.group_name(tiling, group).map(|name| String::from_utf8_lossy(name).into_owned()))
}

/// The names in the tiling that is among a launch's arguments, or else in the one that was made for it. Where that
/// has none, the rank's declared groups stand in.
pub(super) fn names_for(caller: Caller, arguments: &[u8]) -> Names {
    with(caller, |groups| {
        let words = arguments.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let mut candidates = words.chain(groups.fresh.remove(&caller.me().rank));
        let names = candidates.find_map(|address| groups.tilings.get(&address)).cloned().unwrap_or_default();
        let joined = groups.joined.get(&caller.me().rank).into_iter().flatten();
        let mut spare = joined.filter(|&name| !names.iter().flatten().any(|named| named == name)).cloned();
        names.clone().map(|name| name.or_else(|| spare.next()))
    })
}

/// `Rank::Group`.
pub(super) fn declare(caller: Caller, name: &str, members: Vec<u32>) -> Judged<()> {
    let (me, mut seen) = (caller.me(), FxHashSet::default());
    if let Some(stranger) = members.iter().find(|&&member| member >= me.ranks) {
        return refused!("the group `{name}` lists rank {}, and the check has {} ranks", *stranger as i32, me.ranks);
    }
    if let Some(twice) = members.iter().find(|&&member| !seen.insert(member)) {
        return refused!("the group `{name}` lists rank {twice} twice");
    }
    if members.is_empty() {
        return refused!("the group `{name}` has no members");
    }
    let members = Some(members).filter(|members| !members.iter().copied().eq(0..me.ranks));
    with(caller, |groups| {
        let group =
            groups.named.entry(name.into()).or_insert_with(|| Group { members: members.clone(), ..Group::default() });
        let joined = groups.joined.entry(me.rank).or_default();
        if seen.contains(&me.rank) && !joined.iter().any(|earlier| earlier == name) {
            joined.push(name.into());
        }
        if group.members == members {
            return Ok(());
        }
        let [here, there] = [&members, &group.members]
            .map(|members| members.as_ref().map_or("all ranks".into(), |members| format!("the ranks {members:?}")));
        refused!("the group `{name}` spans {here} here, but {there} where it was named before; {OWN_NAME}")
    })
}

/// How many ranks a name spans, unless that is all of them.
pub(super) fn size(caller: Caller, name: &str) -> Option<usize> {
    with(caller, |groups| groups.named.get(name)?.members.as_ref().map(Vec::len))
}

const OWN_NAME: &str = "each member calls Group before it uses the name, and each set of ranks needs a name of its own";

/// The communicator of a name that a launch has at this position.
pub(super) fn communicator(caller: Caller, name: &str, position: u32) -> Judged<u32> {
    let me = caller.me();
    let (known, members) = with(caller, |groups| {
        let is_free = groups.named.values().all(|group| group.communicator != Some(position));
        let group = groups.named.entry(name.into()).or_default();
        match &group.members {
            Some(members) if !members.contains(&me.rank) => {
                return refused!("rank {} uses the group `{name}`, which spans the ranks {members:?}", me.rank);
            }
            Some(_) if !groups.joined.get(&me.rank).is_some_and(|joined| joined.iter().any(|own| own == name)) => {
                return refused!("rank {} uses the group `{name}` without Group; {OWN_NAME}", me.rank);
            }
            None if is_free => _ = group.communicator.get_or_insert(position),
            _ => {}
        }
        Ok((group.communicator, group.members.clone()))
    })?;
    Ok(known.unwrap_or_else(|| {
        let members = members.unwrap_or_else(|| (0..me.ranks).collect());
        let made = caller.ask(Request::Communicator { name, members: &members }) as u32;
        with(caller, |groups| *groups.named.entry(name.into()).or_default().communicator.get_or_insert(made))
    }))
}

pub(super) fn communicators(caller: Caller, [first, second]: &Names) -> Judged<[u32; 2]> {
    let first = first.as_ref().map_or(Ok(0), |name| communicator(caller, name, 0))?;
    Ok([first, second.as_ref().map_or(Ok((first != 1).into()), |name| communicator(caller, name, 1))?])
}
