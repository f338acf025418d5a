//! The syntax of `KMP_AFFINITY`, turned into a policy and places.

use std::collections::BTreeMap;

use super::{Binding, Place, list};

/// A CPU's socket, its core within that socket, and its thread within that core.
type Position = [usize; 3];

/// These only steer messages or repeats, or choose a mask that is not the process's.
const WITHOUT_EFFECT: [&str; 10] = [
    "duplicates",
    "noduplicates",
    "verbose",
    "noverbose",
    "warnings",
    "nowarnings",
    "respect",
    "norespect",
    "reset",
    "noreset",
];
const TYPES: [&str; 6] = ["compact", "scatter", "balanced", "explicit", "none", "disabled"];

/// `None` if the text has only modifiers.
pub fn parse(text: &str, allowed: &[usize]) -> Result<Option<(Binding, Vec<Place>)>, String> {
    let text = text.to_ascii_lowercase();
    let brackets = text.split_once('[').and_then(|(a, b)| Some((a, b.split_once(']')?)));
    let (text, proclist) = match brackets {
        Some((before, (inside, after))) => (format!("{before}{after}"), Some(inside)),
        None => (text.clone(), None),
    };
    let (mut kind, mut grain, mut numbers) = (None, "cores", Vec::new());
    for word in text.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        match word.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            Some(("granularity" | "gran", value)) => grain = places_of_granularity(value)?,
            Some(("proclist", "")) => {}
            None if WITHOUT_EFFECT.contains(&word) => {}
            None if TYPES.contains(&word) => kind = kind.or(Some(word)),
            _ => numbers.push(word.parse().ok().filter(|_| kind.is_some()).ok_or_else(expected)?),
        }
    }
    let groups = |name| list::named(name, allowed).unwrap_or_default();
    let [permute, offset] = [0, 1].map(|index| numbers.get(index).copied().unwrap_or(0usize));
    let in_order = |promoted| order(&groups("sockets"), &groups("cores"), promoted, offset);
    let (binding, seeds) = match (kind, proclist) {
        (None, None) => return Ok(None),
        (Some("none" | "disabled"), _) => return Ok(Some((Binding::Off, Vec::new()))),
        (Some("compact"), _) => (Binding::InTurn, in_order(permute.min(2))),
        (Some("scatter"), _) => (Binding::InTurn, in_order(2usize.saturating_sub(permute))),
        (Some("balanced"), _) => (Binding::Spread, in_order(0)),
        (_, Some(proclist)) => (Binding::InTurn, explicit(proclist, allowed)?),
        (_, None) => return Err("explicit needs a proclist=[...]".to_owned()),
    };
    let grains = groups(grain);
    let grain_of: BTreeMap<_, _> =
        grains.iter().flat_map(|grain| grain.iter().map(move |&cpu| (cpu, grain))).collect();
    let widen = |seed: Place| {
        let mut place: Place = seed.iter().flat_map(|cpu| grain_of[cpu]).copied().collect();
        place.sort_unstable();
        place.dedup();
        place
    };
    Ok(Some((binding, seeds.into_iter().map(widen).collect())))
}

fn expected() -> String {
    format!("expected modifiers, one of {}, and up to two numbers", TYPES.join(", "))
}

fn places_of_granularity(name: &str) -> Result<&'static str, String> {
    match name {
        "fine" | "thread" => Ok("threads"),
        "core" => Ok("cores"),
        "ll_cache" | "l3_cache" => Ok("ll_caches"),
        "numa_domain" | "node" => Ok("numa_domains"),
        "socket" | "package" => Ok("sockets"),
        _ => {
            Err("expected a granularity of fine, core, ll_cache, numa_domain or socket".to_owned())
        }
    }
}

/// Each CPU by itself, sorted by position, with the innermost `promoted` levels counting most.
fn order(sockets: &[Place], cores: &[Place], promoted: usize, offset: usize) -> Vec<Place> {
    let mut cpus: Vec<(Position, usize)> = Vec::new();
    let mut cores_seen = vec![0; sockets.len() + 1];
    for core in cores {
        let socket = sockets.iter().take_while(|socket| !socket.contains(&core[0])).count();
        for (thread, &cpu) in core.iter().enumerate() {
            let mut position = [socket, cores_seen[socket], thread];
            position[3 - promoted..].reverse();
            position.rotate_right(promoted);
            cpus.push((position, cpu));
        }
        cores_seen[socket] += 1;
    }
    cpus.sort_unstable();
    let offset = offset.checked_rem(cpus.len()).unwrap_or(0);
    cpus.rotate_left(offset);
    cpus.into_iter().map(|(_, cpu)| vec![cpu]).collect()
}

/// CPUs, ranges of them and sets, as in `0,4-8:2,{1,3}`. Only a set makes a place of more than one.
fn explicit(proclist: &str, allowed: &[usize]) -> Result<Vec<Place>, String> {
    let (mut places, mut listed) = (Vec::new(), 0);
    for (index, part) in proclist.split(['{', '}']).enumerate() {
        let cpus = list::cpu_ranges(part)?;
        listed += cpus.len();
        if listed > super::mask::MAX_CPUS {
            return Err(list::too_large());
        }
        match index % 2 {
            0 => places.extend(cpus.into_iter().map(|cpu| vec![cpu])),
            _ => places.push(cpus),
        }
    }
    list::within(places, allowed)
}

#[test]
fn orders_on_two_sockets_of_two_cores_of_two_threads() {
    let sockets = [vec![0, 1, 4, 5], vec![2, 3, 6, 7]];
    let cores = [vec![0, 4], vec![1, 5], vec![2, 6], vec![3, 7]];
    let order = |promoted, offset| order(&sockets, &cores, promoted, offset).concat();
    assert_eq!(order(0, 0), [0, 4, 1, 5, 2, 6, 3, 7]);
    assert_eq!(order(1, 0), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(order(2, 0), [0, 2, 1, 3, 4, 6, 5, 7]);
    assert_eq!(order(1, 11), [3, 4, 5, 6, 7, 0, 1, 2]);
}
