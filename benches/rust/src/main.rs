//! `scripts/bench rust`: the crate beside Rayon, each as its users would write it.
//!
//! Each measurement has a process of its own, so that one pool's spinning cannot disturb the other.

#![forbid(unsafe_code)]

use std::hint::black_box;
use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use rayon::prelude::*;

const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
enum Pool {
    None,
    /// Called from the program's own thread, which then sleeps.
    Rayon,
    /// With the whole benchmark on one of Rayon's workers, which is its best case.
    InsideRayon,
    Treadle,
}

const POOLS: [(&str, Pool); 4] = [
    ("1 thread", Pool::None),
    ("Rayon", Pool::Rayon),
    ("Inside Rayon", Pool::InsideRayon),
    ("Treadle", Pool::Treadle),
];

/// Gives the microseconds of one job.
type Row = fn(Pool) -> f64;

const ROWS: [(&str, Row); 9] = [
    ("Loop of 64 items of 20 steps", |pool| pool.time(|| pool.each(64, |_| compute(20)))),
    ("Of 200 steps", |pool| pool.time(|| pool.each(64, |_| compute(200)))),
    ("Of 10,000 steps", |pool| pool.time(|| pool.each(64, |_| compute(10_000)))),
    ("Skewed loop", |pool| pool.time(|| pool.each(64, |item| compute(item * item)))),
    ("Nested loops", |pool| pool.time(|| pool.each(3, |_| pool.each(64, |_| compute(500))))),
    ("Scaling 256 rows of 1,024 floats", scale_rows),
    ("Sum of 100,000 integers", sum),
    ("Loops of 4 callers", callers),
    ("Tree of 1,024 leaves of 1,000 steps", |pool| pool.time(|| pool.tree(10))),
];

/// Dependent operations of about a nanosecond each, with no memory traffic.
#[inline(never)]
fn compute(steps: usize) {
    let step = |value: u64, _| (value ^ (value >> 7)).wrapping_mul(6364136223846793005);
    black_box((0..steps).fold(black_box(3), step));
}

fn scale_rows(pool: Pool) -> f64 {
    let mut image = vec![1.0_f32; 256 * 1024];
    let scale = |row: &mut [f32]| row.iter_mut().for_each(|x| *x = *x * 0.5 + 1.0);
    pool.time(|| match pool {
        Pool::None => black_box(&mut image).chunks_mut(1024).for_each(scale),
        Pool::Rayon | Pool::InsideRayon => image.par_chunks_mut(1024).for_each(scale),
        Pool::Treadle => treadle::parallel_chunks_mut(&mut image, 1024, |_, row| scale(row)),
    })
}

fn sum(pool: Pool) -> f64 {
    let items: Vec<u64> = (0..100_000).collect();
    let part = |range: Range<usize>| black_box(&items)[range].iter().sum::<u64>();
    pool.time(|| {
        let sum = match pool {
            Pool::None => part(0..items.len()),
            Pool::Rayon | Pool::InsideRayon => items.par_iter().sum(),
            Pool::Treadle => treadle::parallel_reduce(0..items.len(), 1, 0, part, |a, b| a + b),
        };
        assert_eq!(sum, 4_999_950_000);
    })
}

/// Until the last has finished, or one that ran alone for a while would count as fast.
fn callers(pool: Pool) -> f64 {
    const LOOPS: u32 = 1500;
    let caller = || pool.repeat(LOOPS, || pool.each(64, |_| compute(500)));
    let all = || {
        let start = Instant::now();
        thread::scope(|threads| (0..4).for_each(|_| _ = threads.spawn(caller)));
        start.elapsed().as_secs_f64() * 1e6 / f64::from(4 * LOOPS)
    };
    all();
    all()
}

impl Pool {
    fn each(self, items: usize, body: impl Fn(usize) + Sync) {
        match self {
            Pool::None => (0..items).for_each(body),
            Pool::Rayon | Pool::InsideRayon => (0..items).into_par_iter().for_each(&body),
            Pool::Treadle => {
                treadle::parallel_for_dynamic(0..items, 1, |part| part.for_each(&body))
            }
        }
    }

    fn tree(self, depth: u32) {
        let half = || if depth == 1 { compute(1000) } else { self.tree(depth - 1) };
        match self {
            Pool::None => (half(), half()),
            Pool::Rayon | Pool::InsideRayon => rayon::join(half, half),
            Pool::Treadle => treadle::join(half, half),
        };
    }

    fn repeat(self, times: u32, mut job: impl FnMut() + Send) {
        match self {
            Pool::InsideRayon => rayon::scope(|_| (0..times).for_each(|_| job())),
            _ => (0..times).for_each(|_| job()),
        }
    }

    fn time(self, mut job: impl FnMut() + Send) -> f64 {
        let mut run_for = |millis| {
            let (start, mut jobs) = (Instant::now(), 0);
            while start.elapsed() < Duration::from_millis(millis) {
                self.repeat(256, &mut job);
                jobs += 256;
            }
            start.elapsed().as_secs_f64() * 1e6 / f64::from(jobs)
        };
        run_for(30);
        run_for(150)
    }
}

fn in_own_process(row: usize, pool: usize) -> f64 {
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.args([row.to_string(), pool.to_string()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().parse().unwrap()
}

fn main() {
    let cell: Vec<usize> =
        env::args().skip(1).map(|it| it.parse().expect("no arguments")).collect();
    if let [row, pool] = cell[..] {
        return print!("{}", ROWS[row].1(POOLS[pool].1));
    }
    println!("| Time, µs | {} |\n|---|--:|--:|--:|--:|", POOLS.map(|pool| pool.0).join(" | "));
    for (row, (title, _)) in ROWS.iter().enumerate() {
        let rounds = [(); ROUNDS].map(|()| [0, 1, 2, 3].map(|pool| in_own_process(row, pool)));
        let medians = [0, 1, 2, 3].map(|pool| {
            let mut times = rounds.map(|round| round[pool]);
            times.sort_by(f64::total_cmp);
            format!("{:.2}", times[ROUNDS / 2])
        });
        println!("| {title} | {} |", medians.join(" | "));
    }
}
