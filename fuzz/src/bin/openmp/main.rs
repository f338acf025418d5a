//! The input is the value of every variable that the OpenMP runtime reads.

#![no_main]
#![allow(dead_code, unused_imports, reason = "only the parsers of the included modules are used")]

#[path = "../../../../adapters/openmp/src/environment/mod.rs"]
mod environment;
#[path = "../../../../adapters/openmp/src/memory/mod.rs"]
mod memory;
mod places;
#[path = "../../../../adapters/openmp/src/pool.rs"]
mod pool;
mod region;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use environment::{Environment, syntax};
use places::{Binding, Place, list};
use pool::MAX_TEAM;
use syntax::MAX_INT;
use treadle_common::value;
use treadle_fuzz::assert_one_line;

const ALLOWED: [usize; 6] = [0, 1, 2, 5, 64, 8191];

fn check_places(places: &[Place]) {
    assert!(!places.is_empty());
    for place in places {
        assert!(!place.is_empty() && place.is_sorted_by(|a, b| a < b), "{place:?}");
        assert!(place.iter().all(|cpu| ALLOWED.contains(cpu)), "{place:?}");
    }
    // Written out in full, they mean the same.
    let text = format!("{places:?}").replace('[', "{").replace(']', "}");
    assert_eq!(list::places(&text[1..text.len() - 1], &ALLOWED).as_deref(), Ok(places));
}

fn check_numbers(text: &str) {
    let counts = value::counts(text, MAX_TEAM);
    // Loops and regions must agree on the count.
    let outermost = counts.as_ref().ok().map(|counts| counts.first().copied());
    assert_eq!(outermost, value::count(text, MAX_TEAM).ok().map(Some));
    assert!(counts.iter().flatten().all(|count| (1..=MAX_TEAM).contains(count)));
    for least in [0, 1] {
        let number = syntax::number(text, least);
        assert!(number.iter().all(|number| (least..=MAX_INT).contains(number)));
        if let Ok(plain) = text.parse::<u32>() {
            assert_eq!(number.ok(), (plain >= least).then(|| plain.min(MAX_INT)));
        }
    }
    assert!(syntax::schedule(text).iter().all(|schedule| schedule.chunk <= MAX_INT));
}

libfuzzer_sys::fuzz_target!(|raw: &[u8]| {
    let (read, warnings) = Environment::read(|_| Some(OsStr::from_bytes(raw).into()), &ALLOWED);
    warnings.iter().for_each(|warning| assert_one_line(warning));
    assert!(read.stack_size <= *value::STACK_SIZES.end());
    assert!(read.max_task_priority >= 0);
    assert_eq!(read.places_when_read.is_empty(), read.binding_at(0) == Binding::Off);

    let text = value::clean(raw);
    check_numbers(&text);
    for parse in [list::places, list::cpus] {
        parse(&text, &ALLOWED).iter().for_each(|places| check_places(places));
    }
});
