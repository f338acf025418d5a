#![forbid(unsafe_code)]

use std::panic::{self, AssertUnwindSafe, resume_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::Duration;

use treadle::{Graph, parallel_for, parallel_for_dynamic, parallel_reduce};

const THREADS: usize = 4;

fn on_four_threads() {
    treadle::set_num_threads(THREADS);
}

/// Without the hook's message.
fn fail<T>(text: &'static str) -> T {
    resume_unwind(Box::new(text))
}

fn panic_of<T>(work: impl FnOnce() -> T) -> &'static str {
    let payload = panic::catch_unwind(AssertUnwindSafe(work)).err().expect("a panic");
    *payload.downcast().unwrap()
}

#[test]
fn the_split_is_atens_for_every_usize() {
    on_four_threads();
    let parts = |range, grain| {
        let parts = Mutex::new(Vec::new());
        parallel_for(range, grain, |part| {
            parts.lock().unwrap().push((treadle::thread_num(), part.start, part.end));
        });
        let mut parts = parts.into_inner().unwrap();
        parts.sort();
        parts
    };
    assert_eq!(parts(0..10, 4), [(0, 0, 4), (1, 4, 8), (2, 8, 10)]);
    assert_eq!(parts(5..15, usize::MAX), [(0, 5, 15)]);
    assert_eq!(parts(std::ops::Range { start: 9, end: 3 }, 0), []);
    let q = 1 << 62;
    let quarters = [(0, 0, q), (1, q, 2 * q), (2, 2 * q, 3 * q), (3, 3 * q, usize::MAX)];
    assert_eq!(parts(0..usize::MAX, 0), quarters);
}

#[test]
fn nested_balanced_loops_cover_each_index_once() {
    on_four_threads();
    let visits: Vec<_> = (0..100 * 100).map(|_| AtomicUsize::new(0)).collect();
    parallel_for_dynamic(0..100, 1, |rows| {
        for row in rows {
            parallel_for_dynamic(100 * row..100 * (row + 1), 7, |cells| {
                visits[cells].iter().for_each(|count| _ = count.fetch_add(1, SeqCst));
            });
        }
    });
    assert!(visits.iter().all(|count| count.load(SeqCst) == 1));
}

#[test]
fn chunks_are_those_of_the_slice() {
    on_four_threads();
    for (length, size) in [(0, 3), (10, 3), (9, 3), (5, usize::MAX), (10_000, 1)] {
        let mut items = vec![usize::MAX; length];
        treadle::parallel_chunks_mut(&mut items, size, |index, chunk| chunk.fill(index));
        assert!(items.iter().enumerate().all(|(at, &index)| index == at / size));
    }
}

#[test]
fn a_helpers_panic_reaches_the_caller_after_the_other_parts() {
    on_four_threads();
    let (caller, running, helped) =
        (thread::current().id(), AtomicUsize::new(0), AtomicBool::new(false));
    let body = |_| {
        if thread::current().id() != caller && !helped.swap(true, SeqCst) {
            fail::<()>("in a helper");
        }
        running.fetch_add(1, SeqCst);
        thread::sleep(Duration::from_millis(5));
        running.fetch_sub(1, SeqCst);
    };
    for run in [parallel_for, parallel_for_dynamic] {
        helped.store(false, SeqCst);
        let until_helped = || (0..2000).for_each(|_| run(0..THREADS, 1, &body));
        assert_eq!(panic_of(until_helped), "in a helper");
        assert_eq!(running.load(SeqCst), 0);
    }
}

#[test]
fn reductions_keep_the_order_and_drop_every_value() {
    on_four_threads();
    let token = Arc::new(());
    for reproducible in [false, true] {
        for failing in ["", "map", "combine"] {
            let map = |range: std::ops::Range<usize>| match range.contains(&700) && failing == "map"
            {
                true => fail("map"),
                false => range.map(|index| (index, Arc::clone(&token))).collect::<Vec<_>>(),
            };
            let combine = |mut left: Vec<_>, right| {
                left.extend(right);
                if left.len() > 300 && failing == "combine" { fail("combine") } else { left }
            };
            let run = || match reproducible {
                false => parallel_reduce(0..1000, 3, Vec::new(), map, combine),
                true => treadle::parallel_reduce_reproducible(0..1000, 3, Vec::new(), map, combine),
            };
            match failing {
                "" => assert!(run().into_iter().map(|(index, _)| index).eq(0..1000)),
                _ => assert_eq!(panic_of(run), failing),
            }
            assert_eq!(Arc::strong_count(&token), 1);
        }
    }
    assert_eq!(parallel_reduce(3..3, 1, 7, |_| fail("empty"), |a, b| a * b), 7);
    parallel_reduce(0..9, 1, (), |_| (), |(), ()| ());
}

#[test]
fn a_scope_waits_for_tasks_of_tasks_even_after_a_panic() {
    let ended = AtomicUsize::new(0);
    let late = || {
        thread::sleep(Duration::from_millis(10));
        ended.fetch_add(1, SeqCst)
    };
    let spawn_and_fail = || {
        treadle::scope(|scope| {
            (0..3).for_each(|_| _ = scope.spawn(|| _ = scope.spawn(late)));
            std::mem::forget(scope.spawn(late));
            fail::<()>("the body")
        })
    };
    assert_eq!((panic_of(spawn_and_fail), ended.load(SeqCst)), ("the body", 4));
    assert_eq!(panic_of(|| treadle::join(|| fail::<()>("first"), late)), "first");
    assert_eq!(ended.load(SeqCst), 5);
}

#[test]
fn a_tasks_panic_reaches_its_joiner_or_else_the_scope() {
    treadle::scope(|scope| {
        let task = scope.spawn(|| fail::<()>("joined"));
        assert_eq!(panic_of(|| task.join()), "joined");
    });
    let unjoined = || treadle::scope(|scope| _ = scope.spawn(|| fail::<()>("unjoined")));
    assert_eq!(panic_of(unjoined), "unjoined");
    assert_eq!(panic_of(|| treadle::join(|| (), || fail::<()>("second"))), "second");

    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            fail("a destructor")
        }
    }
    assert_eq!(panic_of(|| treadle::scope(|scope| _ = scope.spawn(|| Bomb))), "a destructor");
}

#[test]
fn a_task_runs_though_nobody_waits() {
    let both = Barrier::new(2);
    let (first, second) = treadle::join(|| both.wait(), || both.wait());
    assert_ne!(first.is_leader(), second.is_leader());
}

#[test]
fn limits_nest_and_end_after_a_panic() {
    on_four_threads();
    let nested = |outer, inner| {
        treadle::with_limit(outer, || treadle::with_limit(inner, treadle::num_threads))
    };
    assert_eq!([nested(3, 2), nested(2, 3), nested(usize::MAX, 9)], [2, 2, THREADS]);
    panic_of(|| treadle::with_limit(1, || fail::<()>("limited")));
    assert_eq!(treadle::num_threads(), THREADS);
}

#[test]
fn a_graph_keeps_its_order_and_outlives_a_panic() {
    on_four_threads();
    let log = Mutex::new(String::new());
    let note = |letter| log.lock().unwrap().push(letter);
    let mut graph = Graph::new();
    graph.add("a", &[], &[1], |_| note('a')).unwrap();
    graph.add("b", &[1], &[2], |&fails| if fails { fail("b") } else { note('b') }).unwrap();
    let last = graph.add("d", &[2], &[], |_| note('d')).unwrap();
    let third = graph.add("c", &[2], &[], |_| note('c')).unwrap();
    graph.add_edge(third, last).unwrap();

    assert_eq!(panic_of(|| graph.run(&true)), "b");
    graph.run(&false).unwrap();
    assert_eq!(*log.lock().unwrap(), "aabcd");
    assert!(graph.add("late", &[], &[], |_| ()).unwrap_err().to_string().contains("is built"));
}

#[test]
fn a_graph_refuses_a_cycle_and_a_null_character() {
    let mut graph = Graph::new();
    let [hen, egg] = ["hen", "egg"].map(|name| graph.add(name, &[], &[], |()| ()).unwrap());
    assert!(graph.add("a\0b", &[], &[], |()| ()).is_err());
    graph.add_edge(hen, egg).and_then(|()| graph.add_edge(egg, hen)).unwrap();
    let message = graph.run(&()).unwrap_err().to_string();
    assert!(message.contains("hen") && message.contains("egg"), "{message}");
}
