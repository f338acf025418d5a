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

fn cpus_in(word: impl Fn(usize) -> u64) -> Vec<usize> {
    (0..WORDS * 64).filter(|cpu| word(cpu / 64) >> (cpu % 64) & 1 == 1).collect()
}

pub fn cpus_at_load() -> Vec<usize> {
    cpus_in(|word| MASK_AT_LOAD[word].load(Relaxed))
}

/// The main thread's CPUs and the caller's together, since either alone may have been pinned. Never
/// empty.
pub fn allowed_cpus() -> Vec<usize> {
    let (main, own) = (mask_of(std::process::id() as libc::pid_t), mask_of(0));
    let cpus = cpus_in(|word| main[word] | own[word]);
    let mut cpus = super::stock_binding::mask_before_binding(&cpus).unwrap_or(cpus);
    if cpus.is_empty() {
        // SAFETY: no preconditions.
        let online = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) };
        cpus.extend(0..online.clamp(1, WORDS as i64 * 64) as usize);
    }
    cpus
}

/// Confines the calling thread to `cpus`. If the system refuses, the thread keeps its mask.
pub fn confine_this_thread(cpus: &[usize]) {
    let mut mask: Mask = [0; WORDS];
    cpus.iter().for_each(|cpu| mask[cpu / 64] |= 1 << (cpu % 64));
    if mask != mask_of(0) {
        set_own_mask(&mask);
    }
}

/// Moves the calling thread to another of its CPUs, if it has one, and leaves its mask as it was.
#[cold]
pub fn leave_this_cpu() {
    let Ok(cpu) = usize::try_from(current_cpu()) else { return };
    let own = mask_of(0);
    let mut others = own;
    others[cpu / 64] &= !(1 << (cpu % 64));
    if others != [0; WORDS] {
        set_own_mask(&others);
        set_own_mask(&own);
    }
}

fn set_own_mask(mask: &Mask) {
    // SAFETY: the size is that of `mask`.
    unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
}

/// The CPU that this thread is on, or -1. Not a system call.
#[inline]
pub fn current_cpu() -> i32 {
    // SAFETY: no preconditions.
    unsafe { libc::sched_getcpu() }
}
