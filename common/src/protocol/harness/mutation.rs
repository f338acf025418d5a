//! Spoils one operation of the shipped code while a model runs, for `scripts/test-mutations`.
//!
//! `TREADLE_MUTATION` holds `FILE FUNCTION OPERATION CHANGE`, as in `parker.rs park swap no-acquire`.
//! Where a function has several such operations, `swap#2` is the second.
//!
//! The primitives ask here before each operation, so one build serves every mutation. Each call site
//! that is changed is reported once on standard error, in a line that starts with `mutated:`.

use std::collections::HashMap;
use std::panic::Location;
use std::path::Path;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    NoAcquire,
    NoRelease,
    /// A read-modify-write becomes a load and a store.
    Split,
    /// A wake-up, a fence or a store is left out.
    Remove,
}

struct Mutation {
    file: String,
    function: String,
    operation: String,
    ordinal: Option<usize>,
    change: Change,
    /// Whether each site that has asked so far is the one.
    sites: Mutex<HashMap<Location<'static>, bool>>,
}

static MUTATION: LazyLock<Option<Mutation>> = LazyLock::new(|| {
    let text = env::var("TREADLE_MUTATION").ok()?;
    let [file, function, operation, change] = text.split_whitespace().collect::<Vec<_>>()[..]
    else {
        panic!("TREADLE_MUTATION must be FILE FUNCTION OPERATION CHANGE, not {text:?}");
    };
    let change = match change {
        "no-acquire" => Change::NoAcquire,
        "no-release" => Change::NoRelease,
        "split" => Change::Split,
        "remove" => Change::Remove,
        _ => panic!("a change is no-acquire, no-release, split or remove, not {change:?}"),
    };
    let (operation, ordinal) = operation.split_once('#').map_or((operation, None), |(name, n)| {
        (name, Some(n.parse().expect("a number follows the #")))
    });
    let [file, function, operation] = [file, function, operation].map(str::to_owned);
    Some(Mutation { file, function, operation, ordinal, change, sites: Mutex::default() })
});

impl Mutation {
    fn names(&self, site: &Location) -> bool {
        // Cargo gives paths from the workspace's root, which is where the script runs the models.
        let path = Path::new(site.file());
        if !(path.ends_with(&self.file) && path.parent().is_some_and(|it| it.ends_with("protocol")))
        {
            return false;
        }
        let source = fs::read_to_string(path).expect("the working directory is the project's root");
        let (function, body) = function_up_to(&source, site.line());
        let body = body.replace("fence_after_update(", "fence(");
        let call = format!("{}(", self.operation);
        let is_named = function == self.function
            && self.ordinal.is_none_or(|ordinal| body.matches(&call).count() == ordinal);
        if is_named {
            eprintln!("mutated: {site}");
        }
        is_named
    }
}

/// The name of the last function that begins by `line`, and its code up to there.
fn function_up_to(source: &str, line: u32) -> (String, String) {
    let lines = source.lines().take(line as usize);
    let code: Vec<_> = lines.filter(|it| !it.trim_start().starts_with("//")).collect();
    let code = code.join(" ");
    let (_, function) = code.rsplit_once(" fn ").expect("an operation is in a function");
    let (name, body) = function.split_once(['(', '<']).expect("a function has parameters");
    (name.to_owned(), body.to_owned())
}

/// Whether the caller's `operation` is to suffer `change`.
#[track_caller]
pub fn suffers(operation: &str, change: Change) -> bool {
    let site = Location::caller();
    let mutation = MUTATION.as_ref().filter(|it| it.change == change && it.operation == operation);
    mutation.is_some_and(|mutation| {
        *mutation.sites.lock().unwrap().entry(*site).or_insert_with(|| mutation.names(site))
    })
}

/// What is left of the caller's `order`.
#[track_caller]
pub fn weakened(operation: &str, order: Ordering) -> Ordering {
    match order {
        Acquire if suffers(operation, Change::NoAcquire) => Relaxed,
        Release if suffers(operation, Change::NoRelease) => Relaxed,
        AcqRel | SeqCst if suffers(operation, Change::NoAcquire) => Release,
        AcqRel | SeqCst if suffers(operation, Change::NoRelease) => Acquire,
        _ => order,
    }
}
