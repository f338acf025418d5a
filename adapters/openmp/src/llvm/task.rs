//! `task`, `taskloop`, `taskwait`, `taskyield` and `taskgroup`.

use std::alloc::Layout;
use std::ffi::c_void;
use std::{ptr, slice};

use super::{GLOBAL_THREAD, Location, task_reduction};
use crate::pool;
use crate::region::Task;
use crate::tasking::{self, Access, Body, Clauses, Dependence, Dependences, Division, Draft};

const FINAL: i32 = 1 << 1;
const DESTRUCTORS: i32 = 1 << 3;
const PROXY: i32 = 1 << 4;
const PRIORITY: i32 = 1 << 5;

type Routine = unsafe extern "C" fn(thread: i32, task: *mut Record) -> i32;
/// Finishes a copy of a `taskloop`'s record, running any copy constructors.
type Duplicate = unsafe extern "C" fn(to: *mut Record, from: *mut Record, is_last: i32);

/// A `kmp_task_t`. The private variables follow it, and then the addresses of the shared ones.
#[repr(C)]
pub struct Record {
    shareds: *mut u8,
    routine: Routine,
    part: i32,
    /// Each of these is there only if its flag is set.
    destructors: Routine,
    priority: i32,
}

/// The runtime's own, directly before the record.
struct Header {
    draft: Draft,
    flags: i32,
    size: usize,
    shareds_size: usize,
    has_started: bool,
    /// An untied task spawns itself at each scheduling point, and returns. It goes on at once.
    has_next_part: bool,
}

impl Header {
    unsafe fn of(record: *mut Record) -> *mut Self {
        // SAFETY: the record came from `allocate`.
        unsafe { record.cast::<Self>().sub(1) }
    }

    /// Runs the parts that are left, and the destructors.
    unsafe fn finish(record: *mut Record) {
        // SAFETY: the compiler has filled in the record.
        unsafe {
            let header = Self::of(record);
            while ptr::replace(&raw mut (*header).has_next_part, false) {
                ((*record).routine)(GLOBAL_THREAD, record);
            }
            if (*header).flags & DESTRUCTORS != 0 {
                ((*record).destructors)(GLOBAL_THREAD, record);
            }
        }
    }
}

impl Body for Header {
    unsafe fn run(this: *mut Self, data: *mut u8, may_discard: bool) {
        // SAFETY: the data is this header's record.
        unsafe {
            ((*this).has_started, (*this).has_next_part) = (true, !may_discard);
            Self::finish(data.cast());
        }
    }
}

#[inline]
fn allocate(flags: i32, size: usize, shareds_size: usize, routine: Routine) -> *mut Record {
    // The compiler does not pass the alignment, but the size is a multiple of it.
    let align = 1 << size.trailing_zeros().min(12);
    let shareds_offset = size.next_multiple_of(size_of::<usize>());
    let Ok(layout) = Layout::from_size_align(shareds_offset.saturating_add(shareds_size), align)
    else {
        pool::fatal("__kmpc_omp_task_alloc: the task has an impossible size");
    };
    let header = |draft| Header {
        draft,
        flags,
        size,
        shareds_size,
        has_started: false,
        has_next_part: false,
    };
    // SAFETY: the draft is new, and has room for the record and the addresses.
    unsafe {
        let data = Draft::new(header, layout).data();
        let record = data.cast::<Record>();
        (*record).shareds =
            if shareds_size == 0 { ptr::null_mut() } else { data.add(shareds_offset) };
        (*record).routine = routine;
        (*record).part = 0;
        record
    }
}

#[inline]
unsafe fn spawn(record: *mut Record, is_undeferred: bool, dependences: &[Dependence]) {
    // SAFETY: the compiler has filled in the record.
    unsafe {
        let header = Header::of(record);
        if (*header).has_started {
            return (*header).has_next_part = true;
        }
        let flags = (*header).flags;
        let priority = if flags & PRIORITY == 0 { 0 } else { (*record).priority };
        let clauses = Clauses { is_undeferred, is_final: flags & FINAL != 0, priority };
        tasking::spawn(Task::current(), (*header).draft, clauses, dependences);
    }
}

/// A `kmp_depend_info_t`.
#[repr(C)]
pub struct DependInfo {
    address: usize,
    _length: usize,
    flags: u8,
}

unsafe fn dependences(lists: [(i32, *const DependInfo); 2]) -> Dependences {
    let lists = lists.into_iter().filter(|&(count, _)| count > 0);
    // SAFETY: the compiler passes each list with its length.
    let infos = lists.flat_map(|(count, list)| unsafe { slice::from_raw_parts(list, count as _) });
    let convert = |info: &DependInfo| {
        let access = match info.flags & 0x8f {
            0x80.. => Access::WriteAll,
            1 => Access::Read,
            8 => Access::WriteTogether,
            _ => Access::Write,
        };
        Dependence { address: info.address, access }
    };
    infos.map(convert).collect()
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_task_alloc(
    _: Location,
    _thread: i32,
    flags: i32,
    size: usize,
    shareds_size: usize,
    routine: Routine,
) -> *mut Record {
    if flags & PROXY != 0 {
        pool::fatal("__kmpc_omp_task_alloc: proxy tasks are not supported");
    }
    allocate(flags, size, shareds_size, routine)
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_target_task_alloc(
    location: Location,
    thread: i32,
    flags: i32,
    size: usize,
    shareds_size: usize,
    routine: Routine,
    _device: i64,
) -> *mut Record {
    __kmpc_omp_task_alloc(location, thread, flags, size, shareds_size, routine)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_task_allow_completion_event(
    _: Location,
    _thread: i32,
    record: *mut Record,
) -> usize {
    // SAFETY: the task has not been spawned yet.
    unsafe { (*Header::of(record)).draft.detach() }
}

/// The `affinity` clause is a hint.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_reg_task_with_affinity(
    _: Location,
    _thread: i32,
    _record: *mut Record,
    _count: i32,
    _list: *const c_void,
) -> i32 {
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_task(_: Location, _thread: i32, record: *mut Record) -> i32 {
    // SAFETY: the record is the compiler's.
    unsafe { spawn(record, false, &[]) };
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_task_with_deps(
    _: Location,
    _thread: i32,
    record: *mut Record,
    count: i32,
    list: *const DependInfo,
    unaliased_count: i32,
    unaliased: *const DependInfo,
) -> i32 {
    // SAFETY: the arguments are the compiler's.
    unsafe { spawn(record, false, &dependences([(count, list), (unaliased_count, unaliased)])) };
    0
}

/// The compiler calls the routine itself, between this and `__kmpc_omp_task_complete_if0`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_task_begin_if0(_: Location, _thread: i32, record: *mut Record) {
    // SAFETY: the record is the compiler's.
    unsafe {
        let header = &mut *Header::of(record);
        header.has_started = true;
        tasking::begin_included(Task::current(), header.draft, header.flags & FINAL != 0);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_task_complete_if0(
    _: Location,
    _thread: i32,
    record: *mut Record,
) {
    // SAFETY: the compiler pairs this call with a beginning.
    unsafe {
        Header::finish(record);
        tasking::end_included((*Header::of(record)).draft);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_taskwait_deps_51(
    _: Location,
    _thread: i32,
    count: i32,
    list: *const DependInfo,
    unaliased_count: i32,
    unaliased: *const DependInfo,
    no_wait: i32,
) {
    // SAFETY: the lists are the compiler's, and the closure is empty.
    unsafe {
        let dependences = dependences([(count, list), (unaliased_count, unaliased)]);
        match no_wait {
            0 => tasking::wait_for_dependences(Task::current(), &dependences),
            _ => tasking::spawn_closure(Task::current(), &dependences, || ()),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_omp_wait_deps(
    location: Location,
    thread: i32,
    count: i32,
    list: *const DependInfo,
    unaliased_count: i32,
    unaliased: *const DependInfo,
) {
    // SAFETY: the lists are the compiler's.
    unsafe {
        __kmpc_omp_taskwait_deps_51(location, thread, count, list, unaliased_count, unaliased, 0);
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_taskwait(_: Location, _thread: i32) -> i32 {
    Task::existing().inspect(|task| tasking::taskwait(task));
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_omp_taskyield(_: Location, _thread: i32, _end_part: i32) -> i32 {
    Task::existing().inspect(|task| tasking::taskyield(task));
    0
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_taskgroup(_: Location, _thread: i32) {
    tasking::begin_group(Task::current(), true);
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_end_taskgroup(_: Location, _thread: i32) {
    task_reduction::end_group(Task::current());
}

/// Spawns copies of `pattern`, in which `first` and `last` lie, and then destroys it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_taskloop_5(
    _: Location,
    _thread: i32,
    pattern: *mut Record,
    may_defer: i32,
    first: *mut u64,
    last: *mut u64,
    step: i64,
    no_group: i32,
    schedule: i32,
    amount: u64,
    is_strict: i32,
    duplicate: Option<Duplicate>,
) {
    let parent = Task::current();
    let division = match schedule {
        1 if is_strict != 0 => Division::StrictGrainsize(amount),
        1 => Division::Grainsize(amount),
        2 => Division::Tasks(amount),
        _ => Division::Unspecified,
    };
    if no_group == 0 {
        tasking::begin_group(parent, true);
    }
    // SAFETY: the arguments are the compiler's, and each copy is laid out as the pattern is.
    unsafe {
        let Header { draft, flags, size, shareds_size, .. } = *Header::of(pattern);
        // The bounds of an empty loop cross.
        let span = ((*last).wrapping_sub(*first) as i64).wrapping_mul(step.signum());
        let count = u64::try_from(span).map_or(0, |span| span / step.unsigned_abs() + 1);
        let index = |n: u64| (*first).wrapping_add(n.wrapping_mul(step as u64));
        for share in tasking::shares(count, division, parent.member().team().size) {
            if tasking::is_task_cancelled(parent) {
                break;
            }
            let copy = allocate(flags, size, shareds_size, (*pattern).routine);
            let shareds = (*copy).shareds;
            ptr::copy_nonoverlapping(pattern.cast::<u8>(), copy.cast(), size);
            ptr::copy_nonoverlapping((*pattern).shareds, shareds, shareds_size);
            (*copy).shareds = shareds;
            *copy.byte_offset(first.byte_offset_from(pattern)).cast() = index(share.start);
            *copy.byte_offset(last.byte_offset_from(pattern)).cast() = index(share.end - 1);
            duplicate.inspect(|duplicate| duplicate(copy, pattern, (share.end == count).into()));
            spawn(copy, may_defer == 0, &[]);
        }
        Header::finish(pattern);
        draft.free();
    }
    if no_group == 0 {
        tasking::end_group(parent);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __kmpc_taskloop(
    location: Location,
    thread: i32,
    pattern: *mut Record,
    may_defer: i32,
    first: *mut u64,
    last: *mut u64,
    step: i64,
    no_group: i32,
    schedule: i32,
    amount: u64,
    duplicate: Option<Duplicate>,
) {
    // SAFETY: the arguments are the compiler's.
    unsafe {
        __kmpc_taskloop_5(
            location, thread, pattern, may_defer, first, last, step, no_group, schedule, amount, 0,
            duplicate,
        );
    }
}
