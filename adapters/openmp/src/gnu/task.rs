//! `task`, `taskwait`, `taskyield` and `taskgroup`.

use std::alloc::Layout;
use std::ffi::{c_int, c_long, c_uint, c_void};
use std::{ptr, slice};

use super::Outlined;
use crate::pool;
use crate::region::Task;
use crate::tasking::{self, Access, Body, Clauses, Dependence, Dependences, Draft};

pub(super) const FINAL: c_uint = 1 << 1;
const DEPEND: c_uint = 1 << 3;
const DETACH: c_uint = 1 << 13;

/// Makes a task's data from what its spawner captured, running any copy constructors.
pub(super) type CopyFn = unsafe extern "C" fn(to: *mut c_void, from: *mut c_void);

struct Call {
    body: Outlined,
    /// The body ends with the destructors of what was copied, so it runs even if cancelled.
    has_constructed: bool,
}

impl Body for Call {
    unsafe fn run(this: *mut Self, data: *mut u8, may_discard: bool) {
        // SAFETY: the compiler pairs the body with its data.
        unsafe {
            if !may_discard || (*this).has_constructed {
                ((*this).body)(data.cast());
            }
        }
    }
}

/// The first arguments of `GOMP_task` and `GOMP_taskloop`.
pub(super) struct Pattern {
    pub body: Outlined,
    pub data: *mut c_void,
    pub copy: Option<CopyFn>,
    pub size: c_long,
    pub align: c_long,
}

impl Pattern {
    #[inline]
    pub unsafe fn draft(&self) -> Draft {
        let Ok(layout) = Layout::from_size_align(self.size as usize, self.align.max(1) as usize)
        else {
            pool::fatal("GOMP_task: the data has an impossible size or alignment");
        };
        let call = Call { body: self.body, has_constructed: self.copy.is_some() };
        let draft = Draft::new(|_| call, layout);
        // SAFETY: the draft has the room that the compiler asked for.
        unsafe {
            match self.copy {
                Some(copy) => copy(draft.data().cast(), self.data),
                None if self.size == 0 => {}
                None => ptr::copy_nonoverlapping(self.data.cast(), draft.data(), layout.size()),
            }
        }
        draft
    }
}

/// Reads GCC's array, which may be null. It is `[count, writes, addresses...]`, or else
/// `[0, count, writes, mutexes, reads, addresses..., depend objects...]`, in the order of the counts.
unsafe fn dependences(array: *const usize) -> Dependences {
    let mut list = Dependences::new();
    if array.is_null() {
        return list;
    }
    // SAFETY: the array is as described, and a depend object is an address and a kind.
    unsafe {
        let (count, writes, reads, header) = match *array.cast::<[usize; 2]>() {
            [0, 0] => return list,
            [0, count] => (count, *array.add(2) + *array.add(3), *array.add(4), 5),
            [count, writes] => (count, writes, count - writes, 2),
        };
        for (index, &word) in slice::from_raw_parts(array.add(header), count).iter().enumerate() {
            let (address, access) = if index < writes + reads {
                (word, if index < writes { Access::Write } else { Access::Read })
            } else {
                match *ptr::with_exposed_provenance::<[usize; 2]>(word) {
                    [address, 1] => (address, Access::Read),
                    [address, 2..=4] => (address, Access::Write),
                    [address, 5] => (address, Access::WriteTogether),
                    _ => pool::fatal("a depend object is uninitialised or destroyed"),
                }
            };
            let is_all_memory = address == 0 && access == Access::Write;
            let access = if is_all_memory { Access::WriteAll } else { access };
            list.push(Dependence { address, access });
        }
    }
    list
}

/// Older compilers pass fewer arguments. Their flags say so, and a stray priority does no harm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_task(
    body: Outlined,
    data: *mut c_void,
    copy: Option<CopyFn>,
    size: c_long,
    align: c_long,
    may_defer: bool,
    flags: c_uint,
    depend: *const usize,
    priority: c_int,
    event: *mut usize,
) {
    let parent = Task::current();
    let clauses = Clauses { is_undeferred: !may_defer, is_final: flags & FINAL != 0, priority };
    if copy.is_some() && flags & DETACH == 0 && tasking::is_task_cancelled(parent) {
        return;
    }
    // SAFETY: the arguments are the compiler's. A detached task's data starts with its event.
    unsafe {
        // Most tasks have none, and moving an empty list would be much of their cost.
        let list;
        let dependences: &[Dependence] = if flags & DEPEND == 0 {
            &[]
        } else {
            list = dependences(depend);
            &list
        };
        let needs_draft = copy.is_some() || flags & DETACH != 0;
        if !needs_draft && tasking::prepare_to_include(parent, clauses, dependences) {
            return tasking::run_included(parent, clauses.is_final, |may_discard| {
                if !may_discard {
                    body(data);
                }
            });
        }
        let draft = Pattern { body, data, copy, size, align }.draft();
        if flags & DETACH != 0 {
            *event = draft.detach();
            if size as usize >= size_of::<usize>() {
                draft.data().cast::<usize>().write(*event);
            }
        }
        tasking::spawn(parent, draft, clauses, dependences);
    }
}

/// Runs `body` as a deferred child of the current task. `depend` is GCC's array, or null.
pub(crate) unsafe fn spawn_closure(depend: *const usize, body: impl FnOnce() + 'static) {
    // SAFETY: the array is the compiler's.
    unsafe { tasking::spawn_closure(Task::current(), &dependences(depend), body) }
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_taskwait() {
    Task::existing().inspect(|task| tasking::taskwait(task));
}

/// `depend` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_taskwait_depend(depend: *const usize) {
    // SAFETY: the array is the compiler's.
    tasking::wait_for_dependences(Task::current(), &unsafe { dependences(depend) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_taskwait_depend_nowait(depend: *const usize) {
    // SAFETY: the array is the compiler's.
    unsafe { spawn_closure(depend, || ()) }
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_taskyield() {
    Task::existing().inspect(|task| tasking::taskyield(task));
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_taskgroup_start() {
    tasking::begin_group(Task::current(), true);
}

#[unsafe(no_mangle)]
pub extern "C" fn GOMP_taskgroup_end() {
    tasking::end_group(Task::current());
}
