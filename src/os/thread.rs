//! Starting and ending threads.

use std::ffi::{CString, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{io, ptr};

use super::signals::SignalMask;
use super::{fork, tsan};

pub struct JoinHandle(libc::pthread_t);

impl JoinHandle {
    pub fn join(self) {
        if with_unjoined(|all| all.extract_if(.., |&mut thread| thread == self.0).count())
            == Some(0)
        {
            return;
        }
        // SAFETY: the thread is joinable, and `self` is consumed, so it is joined once.
        super::cancellation::held_off(|| unsafe { libc::pthread_join(self.0, ptr::null_mut()) });
    }

    /// Gives the handle back if the thread is still running, unless that is the calling one.
    pub fn try_join(self) -> Result<(), Self> {
        // SAFETY: the thread is joinable, and `self` is consumed if this joins it.
        let is_running = || unsafe {
            self.0 != libc::pthread_self()
                && libc::pthread_tryjoin_np(self.0, ptr::null_mut()) == libc::EBUSY
        };
        let is_still_listed = |all: &mut Vec<_>| {
            all.retain(|&thread| thread != self.0 || is_running());
            all.contains(&self.0)
        };
        if with_unjoined(is_still_listed).unwrap_or_else(is_running) { Err(self) } else { Ok(()) }
    }
}

/// Kept only under ThreadSanitizer. A fork may strand a lock, so each generation has its own list.
fn with_unjoined<R>(access: impl FnOnce(&mut Vec<libc::pthread_t>) -> R) -> Option<R> {
    static UNJOINED: [Mutex<Vec<libc::pthread_t>>; 8] = [const { Mutex::new(Vec::new()) }; 8];
    let list = UNJOINED.get(fork::generation() as usize).filter(|_| tsan::is_present())?;
    list.lock().ok().map(|mut threads| access(&mut threads))
}

/// A thread that has retired is joined by a later one. ThreadSanitizer would report the last as leaked.
pub fn at_exit() {
    for thread in with_unjoined(std::mem::take).unwrap_or_default() {
        // SAFETY: the thread is joinable, and `join` leaves alone what is not on the list.
        unsafe { libc::pthread_detach(thread) };
    }
}

struct Start {
    name: CString,
    main: Box<dyn FnMut() + Send>,
}

/// Starts a thread with the application's signals blocked, which `std::thread` cannot promise from the
/// first instruction. It frees nothing before `main` returns: its first call of the allocator would
/// reserve an arena of 64 MiB.
pub fn spawn(
    name: &str,
    stack_size: usize,
    main: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle> {
    extern "C" fn enter(start: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave up this box, to this thread alone.
        let Start { name, main } = &mut *unsafe { Box::from_raw(start.cast::<Start>()) };
        SignalMask::ASYNCHRONOUS.adopt();
        // SAFETY: `name` is a C string. One that is too long is only refused.
        unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
        main();
        ptr::null_mut()
    }

    let mut main = Some(main);
    let main = Box::new(move || main.take().expect("a thread starts once")());
    let start = Box::into_raw(Box::new(Start { name: CString::new(name)?, main }));
    let (mut thread, mut attributes) = (0, MaybeUninit::uninit());
    let callers_mask = SignalMask::ASYNCHRONOUS.block();
    // SAFETY: the attributes are initialised first and destroyed last.
    let status = unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_size);
        let status = libc::pthread_create(&mut thread, attributes.as_ptr(), enter, start.cast());
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        status
    };
    callers_mask.adopt();
    if status != 0 {
        // SAFETY: no thread started, so the box is still this one's.
        drop(unsafe { Box::from_raw(start) });
        return Err(io::Error::from_raw_os_error(status));
    }
    with_unjoined(|threads| threads.push(thread));
    Ok(JoinHandle(thread))
}

/// Calls a function when a thread ends. Unlike a `thread_local!` destructor, it can be armed again
/// by code that runs later in the thread's exit, and is not called at process exit.
pub struct ExitHook {
    key_plus_one: AtomicU64,
    hook: unsafe extern "C" fn(*mut c_void),
}

impl ExitHook {
    pub const fn new(hook: unsafe extern "C" fn(*mut c_void)) -> Self {
        Self { key_plus_one: AtomicU64::new(0), hook }
    }

    /// Has the hook called with `value`, unless the process has run out of keys.
    pub fn arm(&self, value: *mut c_void) {
        if let Some(key) = self.key() {
            // SAFETY: the key was created and is never deleted.
            unsafe { libc::pthread_setspecific(key, value) };
        }
    }

    fn key(&self) -> Option<libc::pthread_key_t> {
        if self.key_plus_one.load(Acquire) == 0 {
            let mut key = 0;
            // SAFETY: `key` may be written; a key that lost the race was never used.
            unsafe {
                if libc::pthread_key_create(&mut key, Some(self.hook)) == 0
                    && (self.key_plus_one)
                        .compare_exchange(0, u64::from(key) + 1, AcqRel, Acquire)
                        .is_err()
                {
                    libc::pthread_key_delete(key);
                }
            }
        }
        self.key_plus_one.load(Acquire).checked_sub(1).map(|key| key as libc::pthread_key_t)
    }
}

/// How often the kernel has given this thread's core to another while it could still run.
pub fn involuntary_switches() -> i64 {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: `usage` may be written, and is valid when all zero.
    unsafe {
        libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
        usage.assume_init().ru_nivcsw
    }
}

/// The kernel's number for a thread.
pub type ThreadId = libc::pid_t;

pub fn id() -> ThreadId {
    // SAFETY: no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as ThreadId }
}

/// A thread's scheduling policy and nice value, as numbers that are only compared.
pub fn priority_of(thread: ThreadId) -> [i32; 2] {
    // SAFETY: no preconditions. A failure gives -1 for every thread alike.
    unsafe {
        [libc::sched_getscheduler(thread), libc::getpriority(libc::PRIO_PROCESS, thread as _)]
    }
}

pub fn yield_core() {
    std::thread::yield_now();
}
