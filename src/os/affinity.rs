//! Which CPUs the process may use.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Enough for 8192 CPUs, the most that Linux supports; `cpu_set_t` stops at 1024.
const WORDS: usize = 128;

type Mask = [u64; WORDS];

static MASK_AT_LOAD: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];

/// All zero if the system will not say.
fn mask_of(thread: libc::pid_t) -> Mask {
    let mut mask = [0; WORDS];
    // SAFETY: the size is that of `mask`.
    unsafe { libc::sched_getaffinity(thread, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    mask
}

/// Runs before libc's own initialisers, so it may do no more than a system call.
pub fn save_mask_at_load() {
    // SAFETY: the size is that of the mask, which nobody reads yet.
    unsafe {
        libc::syscall(libc::SYS_sched_getaffinity, 0, size_of::<Mask>(), MASK_AT_LOAD.as_ptr())
    };
}

pub fn cpus_at_load() -> Vec<usize> {
    cpus_in(MASK_AT_LOAD.each_ref().map(|word| word.load(Relaxed))).collect()
}

/// The calling thread's CPUs, which are never none. If a stock OpenMP runtime has bound it, they are
/// those that it had before, and its place follows.
pub fn chosen_cpus() -> (Vec<usize>, Option<Vec<usize>>) {
    let mut cpus: Vec<_> = cpus_of(0).collect();
    if cpus.is_empty() {
        // SAFETY: no preconditions.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        cpus.extend(0..online.clamp(1, WORDS as i64 * 64) as usize);
    }
    match super::stock_binding::mask_before_binding(&cpus) {
        Some(before) => (before, Some(cpus)),
        None => (cpus, None),
    }
}

/// The CPUs of a thread, or of the calling one for 0, in order. None if the system will not say.
pub fn cpus_of(thread: libc::pid_t) -> impl Iterator<Item = usize> + Clone {
    cpus_in(mask_of(thread))
}

fn cpus_in(mask: Mask) -> impl Iterator<Item = usize> + Clone {
    let words = mask.into_iter().enumerate().filter(|&(_, bits)| bits != 0);
    words.flat_map(|(word, bits)| {
        (0..64).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| word * 64 + bit)
    })
}

/// Confines the calling thread to `cpus`. If the system refuses, the thread keeps its mask.
pub fn confine_this_thread(cpus: &[usize]) {
    let mut mask: Mask = [0; WORDS];
    cpus.iter().for_each(|cpu| mask[cpu / 64] |= 1 << (cpu % 64));
    if mask != mask_of(0) {
        // SAFETY: the size is that of `mask`.
        unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
    }
}

/// The CPU that this thread is on, or -1. Not a system call.
#[inline]
pub fn current_cpu() -> i32 {
    // SAFETY: no preconditions.
    unsafe { libc::sched_getcpu() }
}
