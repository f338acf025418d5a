//! `target` and its data constructs, all on the host.

use std::ffi::c_void;
use std::{mem, ptr, slice};

use super::Outlined;
use super::task::GOMP_task;
use crate::environment::Icvs;
use crate::memory::{self, DEFAULT_ALLOCATOR};
use crate::target;

// In place of a device's number.
const DEFAULT_DEVICE: i32 = -1;
/// Also for `omp_initial_device`.
const IF_CLAUSE_IS_FALSE: i32 = -2;

const NOWAIT: u32 = 1;
/// `GOMP_task`'s flag.
const TASK_HAS_DEPEND: u32 = 8;
/// The low byte of a variable's kind. The high byte is the logarithm of its alignment.
const FIRSTPRIVATE: u16 = 12;
/// After a `firstprivate` array's data: the descriptor that must point to the copy.
const ATTACH: u16 = 80;

/// A region that is ready to run, and no longer needs the caller's stack.
struct Region {
    body: Outlined,
    addresses: Vec<*mut c_void>,
    /// Of the `firstprivate` variables that are not passed by value.
    copies: Vec<*mut c_void>,
    thread_limit: Option<u32>,
}

impl Region {
    unsafe fn run(mut self) {
        let data = self.addresses.as_mut_ptr().cast();
        // SAFETY: the caller's body takes these addresses.
        target::run(self.thread_limit, || unsafe { (self.body)(data) });
        // SAFETY: the copies came from `memory`, and the region is over.
        self.copies.into_iter().for_each(|copy| unsafe { memory::free(copy) });
    }
}

fn choose(device: i32) {
    match device {
        IF_CLAUSE_IS_FALSE => {}
        DEFAULT_DEVICE => target::fall_back_from(Icvs::current().default_device),
        _ => target::fall_back_from(device),
    }
}

/// Finds the `thread_limit` clause in a list that ends with 0. Each entry has a device type in bits 0
/// to 6 and a key in bits 8 to 15. Its value is above those, or with bit 7 in the next word.
unsafe fn thread_limit(mut entry: *const isize) -> Option<u32> {
    const FOR_ALL_DEVICES: isize = 2 << 8;
    const VALUE_FOLLOWS: isize = 1 << 7;
    // SAFETY: the caller's list is null or well formed.
    unsafe {
        while let Some(&head) = entry.as_ref().filter(|&&head| head != 0) {
            let value_follows = head & VALUE_FOLLOWS != 0;
            let value = if value_follows { *entry.add(1) } else { head >> 16 };
            if head & 0xFFFF & !VALUE_FOLLOWS == FOR_ALL_DEVICES && value > 0 {
                return Some(value.min(i32::MAX as isize) as u32);
            }
            entry = entry.add(1 + usize::from(value_follows));
        }
    }
    None
}

/// Runs `work` as a target task: deferred with `nowait`, and after its dependences if it has any.
unsafe fn as_task<F: FnOnce()>(flags: u32, depend: *const usize, work: F) {
    unsafe extern "C" fn run<F: FnOnce()>(work: *mut c_void) {
        // SAFETY: it is the task's copy of the closure below, and a task runs once.
        unsafe { work.cast::<F>().read()() }
    }
    let is_deferred = flags & NOWAIT != 0;
    if !is_deferred && depend.is_null() {
        return work();
    }
    let mut work = mem::ManuallyDrop::new(work);
    let (size, alignment) = (size_of::<F>() as _, align_of::<F>() as _);
    let flags = if depend.is_null() { 0 } else { TASK_HAS_DEPEND };
    let data = (&raw mut work).cast();
    // SAFETY: the task takes over the closure's bytes, and the caller's dependences are well formed.
    unsafe {
        GOMP_task(
            run::<F>,
            data,
            None,
            size,
            alignment,
            is_deferred,
            flags,
            depend,
            0,
            ptr::null_mut(),
        );
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_target_ext(
    device: i32,
    body: Outlined,
    count: usize,
    addresses: *const *mut c_void,
    sizes: *const usize,
    kinds: *const u16,
    flags: u32,
    mut depend: *const usize,
    arguments: *const isize,
) {
    choose(device);
    // SAFETY: the compiler gives `count` variables, each with an address, a size and a kind, and pairs
    // them with the body.
    unsafe {
        if flags & NOWAIT == 0 && !depend.is_null() {
            // The tasks waited for may still change what is about to be copied.
            as_task(flags, mem::replace(&mut depend, ptr::null()), || ());
        }
        let originals = if count == 0 { &[] } else { slice::from_raw_parts(addresses, count) };
        let (addresses, thread_limit) = (originals.to_vec(), thread_limit(arguments));
        let mut region = Region { body, addresses, copies: Vec::new(), thread_limit };
        for (index, &original) in originals.iter().enumerate() {
            let (size, kind) = (*sizes.add(index), *kinds.add(index));
            // An absent optional argument has no address.
            if kind & 0xFF != FIRSTPRIVATE || original.is_null() || size == 0 {
                continue;
            }
            let copy = memory::allocate_or_abort(1 << (kind >> 8), size, DEFAULT_ALLOCATOR);
            copy.copy_from_nonoverlapping(original, size);
            region.addresses[index] = copy;
            region.copies.push(copy);
            if index + 1 < count && *kinds.add(index + 1) & 0xFF == ATTACH {
                // Its address is that of the descriptor's entry in the caller's array.
                let entry = originals[index + 1].cast::<*mut c_void>();
                let position = originals.iter().position(|other| ptr::eq(other, entry));
                let descriptor = position.map_or_else(|| *entry, |at| region.addresses[at]);
                descriptor.byte_add(*sizes.add(index + 1)).cast::<*mut c_void>().write(copy);
            }
        }
        as_task(flags, depend, move || region.run());
    }
}

/// GCC 4.9 and 5 had neither `firstprivate` nor `nowait` here.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_target(
    device: i32,
    body: Outlined,
    _unused: *const c_void,
    _count: usize,
    addresses: *mut c_void,
) {
    choose(device);
    // SAFETY: the compiler pairs the body with its addresses.
    target::run(None, || unsafe { body(addresses) });
}

/// The host has nothing to interoperate with, so objects that are made or destroyed become none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_interop(
    device: i32,
    made_count: i32,
    made: *const *mut usize,
    _kinds: *const i32,
    _preferences: *const c_void,
    _used_count: i32,
    _used: *const c_void,
    destroyed_count: i32,
    destroyed: *const *mut usize,
    flags: u32,
    depend: *const usize,
) {
    if made_count > 0 {
        choose(device);
    }
    // SAFETY: the compiler passes each list with its length, and well-formed dependences.
    unsafe {
        if !depend.is_null() {
            as_task(flags, depend, || ());
        }
        for (count, objects) in [(made_count, made), (destroyed_count, destroyed)] {
            (0..count as usize).for_each(|index| objects.add(index).read().write(0));
        }
    }
}

/// On the host, a function that a target region calls through a pointer is itself.
#[unsafe(no_mangle)]
pub extern "C" fn GOMP_target_map_indirect_ptr(function: *mut c_void) -> *mut c_void {
    function
}

/// Nothing moves, but such a construct still orders the tasks around it.
macro_rules! transfers {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            device: i32,
            _count: usize,
            _addresses: *const c_void,
            _sizes: *const usize,
            _kinds: *const u16,
            flags: u32,
            depend: *const usize,
        ) {
            choose(device);
            if !depend.is_null() {
                // SAFETY: the compiler's dependences are well formed.
                unsafe { as_task(flags, depend, || ()) }
            }
        }
    )*};
}

transfers!(GOMP_target_update_ext GOMP_target_enter_exit_data);

/// The arguments after the device describe data, which stays where it is.
macro_rules! mappings {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(device: i32) {
            choose(device);
        }
    )*};
}

mappings!(GOMP_target_data GOMP_target_data_ext GOMP_target_update);

/// Code for other devices is never loaded, so it need not be recorded.
macro_rules! nothing_to_do {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() {}
    )*};
}

nothing_to_do! {
    GOMP_target_end_data
    GOMP_offload_register GOMP_offload_register_ver
    GOMP_offload_unregister GOMP_offload_unregister_ver
}
