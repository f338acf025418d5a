//! The syntax of `OMP_PLACES` and `GOMP_CPU_AFFINITY`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use treadle_common::cancellation;

use super::Place;
use super::mask::{MAX_CPUS, Mask};

/// Bounds every number and list, so that a slip of the hand cannot exhaust memory.
const LIMIT: i64 = MAX_CPUS as i64;
/// Bounds the CPUs of all places together, since counts multiply.
const LIMIT_IN_ALL: usize = 1 << 20;

/// Says which group a CPU's folder in sysfs belongs to.
type Grouping = fn(&Path) -> Option<String>;

const GROUPINGS: [(&str, Grouping); 4] = [
    ("cores", core),
    ("ll_caches", last_level_cache),
    ("numa_domains", |cpu| entries(cpu, "node").next()?.file_name()?.to_str().map(str::to_owned)),
    ("sockets", |cpu| fs::read_to_string(cpu.join("topology/core_siblings_list")).ok()),
];

pub fn places(text: &str, allowed: &[usize]) -> Result<Vec<Place>, String> {
    let text = text.to_ascii_lowercase();
    let mut parser = Parser { rest: text.trim_end_matches(','), listed: 0, is_too_large: false };
    match named(&text, allowed).or_else(|| parser.places()) {
        Some(places) => within(places, allowed),
        None if parser.is_too_large => Err(too_large()),
        None => {
            Err("expected threads, cores, ll_caches, numa_domains, sockets, or a list of places"
                .into())
        }
    }
}

pub(super) fn too_large() -> String {
    format!("too large: a list may have {LIMIT} entries, and all places {LIMIT_IN_ALL} CPUs")
}

/// CPUs and ranges of them, as in `0 3 8-14:2`. Each CPU is a place.
pub fn cpus(text: &str, allowed: &[usize]) -> Result<Vec<Place>, String> {
    within(cpu_ranges(text)?.into_iter().map(|cpu| vec![cpu]).collect(), allowed)
}

pub(super) fn cpu_ranges(text: &str) -> Result<Vec<usize>, String> {
    let range = |item: &str| {
        let (range, stride) = item.split_once(':').unwrap_or((item, "1"));
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last, stride] = [first, last, stride].map(|n| n.parse::<u16>().ok());
        let [first, last, stride] = [first?, last?, stride?].map(usize::from);
        (first <= last && stride > 0).then(|| (first..MAX_CPUS.min(last + 1)).step_by(stride))
    };
    let ranges: Option<Vec<_>> =
        text.split([' ', ',']).filter(|s| !s.is_empty()).map(range).collect();
    let ranges = ranges.ok_or("expected CPUs or ranges of them, as in 0 3 8-14:2")?;
    if ranges.iter().map(ExactSizeIterator::len).sum::<usize>() > LIMIT as usize {
        return Err(too_large());
    }
    Ok(ranges.into_iter().flatten().collect())
}

/// A place per CPU, with those of one core adjacent.
pub fn hardware_threads(allowed: &[usize]) -> Vec<Place> {
    groups(allowed, core).into_iter().flatten().map(|cpu| vec![cpu]).collect()
}

pub fn cores(allowed: &[usize]) -> Vec<Place> {
    groups(allowed, core)
}

pub(super) fn within(mut places: Vec<Place>, allowed: &[usize]) -> Result<Vec<Place>, String> {
    let allowed = Mask::of(allowed);
    for place in &mut places {
        place.retain(|&cpu| cpu < MAX_CPUS && allowed.has(cpu));
        place.shrink_to_fit();
    }
    places.retain(|place| !place.is_empty());
    if places.is_empty() {
        return Err("none of its CPUs is in the affinity mask".to_owned());
    }
    Ok(places)
}

/// `name` or `name(count)`
pub(super) fn named(text: &str, allowed: &[usize]) -> Option<Vec<Place>> {
    let (name, count) = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((name, count)) => (name.trim(), count.trim().parse().ok().filter(|&n| n > 0)?),
        None => (text, usize::MAX),
    };
    let mut places = match name {
        "threads" => hardware_threads(allowed),
        _ => groups(allowed, GROUPINGS.iter().find(|(known, _)| *known == name)?.1),
    };
    places.truncate(count);
    Some(places)
}

/// A CPU that sysfs says nothing about is a group of its own.
fn groups(allowed: &[usize], grouping: Grouping) -> Vec<Place> {
    let mut groups: Vec<(Option<String>, Place)> = Vec::new();
    for &cpu in allowed {
        let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
        let key = cancellation::held_off(|| grouping(Path::new(&folder)));
        match groups.iter_mut().find(|(known, _)| known.is_some() && *known == key) {
            Some((_, place)) => place.push(cpu),
            None => groups.push((key, vec![cpu])),
        }
    }
    groups.into_iter().map(|(_, place)| place).collect()
}

fn core(cpu: &Path) -> Option<String> {
    fs::read_to_string(cpu.join("topology/thread_siblings_list")).ok()
}

fn last_level_cache(cpu: &Path) -> Option<String> {
    let caches = entries(&cpu.join("cache"), "index");
    let last = caches.max_by_key(|cache| fs::read_to_string(cache.join("level")).ok())?;
    fs::read_to_string(last.join("shared_cpu_list")).ok()
}

fn entries(folder: &Path, prefix: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    entries.filter(move |e| e.file_name().to_string_lossy().starts_with(prefix)).map(|e| e.path())
}

/// Reads an explicit list of places.
struct Parser<'a> {
    rest: &'a str,
    /// How many CPUs the text so far stands for.
    listed: usize,
    is_too_large: bool,
}

impl Parser<'_> {
    fn places(&mut self) -> Option<Vec<Place>> {
        let shift = |place: &Place, by| place.iter().map(|&cpu| shifted(cpu, by)).collect();
        self.list(Self::place, Vec::len, shift).filter(|_| self.rest.trim().is_empty())
    }

    fn place(&mut self) -> Option<Place> {
        if !self.eat('{') {
            return Some(vec![self.cpu()?]);
        }
        let mut place = self.list(Self::cpu, |_| 1, |&cpu, by| shifted(cpu, by))?;
        place.sort_unstable();
        place.dedup();
        self.eat('}').then_some(place)
    }

    /// Places and their CPUs are listed alike: each entry is `item[:count[:stride]]` or `!item`.
    fn list<T: Ord>(
        &mut self,
        item: fn(&mut Self) -> Option<T>,
        cpus_in: fn(&T) -> usize,
        shift: fn(&T, i64) -> Option<T>,
    ) -> Option<Vec<T>> {
        let (mut items, mut excluded) = (Vec::new(), BTreeMap::new());
        loop {
            if self.eat('!') {
                *excluded.entry(item(self)?).or_insert(0) += 1;
            } else {
                let first = item(self)?;
                let count = if self.eat(':') { self.number().filter(|&n| n > 0)? } else { 1 };
                let stride = if self.eat(':') { self.number()? } else { 1 };
                self.listed += count as usize * cpus_in(&first);
                if items.len() as i64 + count > LIMIT || self.listed > LIMIT_IN_ALL {
                    self.is_too_large = true;
                    return None;
                }
                for step in 0..count {
                    items.push(shift(&first, step * stride)?);
                }
            }
            if !self.eat(',') {
                break;
            }
        }
        // Each exclusion removes one place, which may have been listed twice.
        items.retain(|item| excluded.get_mut(item).filter(|n| **n > 0).map(|n| *n -= 1).is_none());
        Some(items)
    }

    fn cpu(&mut self) -> Option<usize> {
        self.number()?.try_into().ok()
    }

    fn number(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        self.rest =
            text.trim_start_matches(['-', '+']).trim_start_matches(|c: char| c.is_ascii_digit());
        text[..text.len() - self.rest.len()].parse().ok().filter(|n| (-LIMIT..=LIMIT).contains(n))
    }

    fn eat(&mut self, token: char) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }
}

fn shifted(cpu: usize, by: i64) -> Option<usize> {
    (cpu as i64 + by).try_into().ok()
}
