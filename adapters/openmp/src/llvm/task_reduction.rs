//! Task reductions. The runtime makes each member's private copy on first use, and combines them all
//! at the end of the taskgroup.
//!
//! Under the `task` modifier each member has a group of its own, which reduces into that member's
//! private variable. The construct's ordinary reduction then combines those.

use std::alloc::{self, Layout};
use std::slice;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::Location;
use crate::pool;
use crate::region::Task;
use crate::tasking::{self, Group};

type Binary = unsafe extern "C" fn(to: *mut u8, from: *mut u8);
type Destroy = unsafe extern "C" fn(copy: *mut u8);

/// A `kmp_taskred_input_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Input {
    shared: *mut u8,
    original: *mut u8,
    size: usize,
    initialise: Option<Binary>,
    destroy: Option<Destroy>,
    combine: Binary,
    _flags: u32,
}

/// A `kmp_task_red_input_t`, from before Clang 11. Its initialiser ignores the second argument.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct OldInput {
    shared: *mut u8,
    size: usize,
    initialise: Option<Binary>,
    destroy: Option<Destroy>,
    combine: Binary,
    _flags: u32,
}

impl From<OldInput> for Input {
    fn from(OldInput { shared, size, initialise, destroy, combine, _flags }: OldInput) -> Self {
        Self { shared, original: shared, size, initialise, destroy, combine, _flags }
    }
}

struct Variable {
    input: Input,
    layout: Layout,
    /// Only a member writes its own. Others compare it with an address that reached them through
    /// the spawning of a task, or read it after the group has ended.
    copies: Box<[AtomicPtr<u8>]>,
}

impl Variable {
    fn new(mut input: Input, members: u32) -> Self {
        if input.original.is_null() {
            input.original = input.shared;
        }
        // The size is a multiple of the type's alignment. No two copies share a cache line.
        let align = 1 << input.size.trailing_zeros().clamp(6, 12);
        let Ok(layout) = Layout::from_size_align(input.size.max(1), align) else {
            pool::fatal("a task reduction's variable has an impossible size");
        };
        let copies = (0..members).map(|_| AtomicPtr::default()).collect();
        Self { input, layout: layout.pad_to_align(), copies }
    }

    fn copies(&self) -> impl Iterator<Item = *mut u8> {
        self.copies.iter().map(|copy| copy.load(Relaxed)).filter(|copy| !copy.is_null())
    }

    fn is_at(&self, address: *mut u8) -> bool {
        [self.input.shared, self.input.original].contains(&address)
            || self.copies().any(|copy| copy == address)
    }

    fn copy_for(&self, number: u32) -> *mut u8 {
        let slot = &self.copies[number as usize];
        if slot.load(Relaxed).is_null() {
            // SAFETY: the size is not zero, and is the one that the initialiser expects.
            unsafe {
                let copy = alloc::alloc_zeroed(self.layout);
                if copy.is_null() {
                    pool::fatal("there is no memory for a task reduction");
                }
                self.input.initialise.inspect(|initialise| initialise(copy, self.input.original));
                slot.store(copy, Relaxed);
            }
        }
        slot.load(Relaxed)
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        for copy in self.copies() {
            // SAFETY: `copy_for` made it, and the group's tasks have ended.
            unsafe {
                self.input.destroy.inspect(|destroy| destroy(copy));
                alloc::dealloc(copy, self.layout);
            }
        }
    }
}

fn variables(group: &Group) -> &[Variable] {
    group.reductions::<Vec<Variable>>().map_or(&[], Vec::as_slice)
}

pub(super) fn end_group(task: &Task) {
    for variable in variables(&tasking::end_group(task)) {
        for copy in variable.copies() {
            // SAFETY: the compiler pairs the function with the variable.
            unsafe { (variable.input.combine)(variable.input.shared, copy) };
        }
    }
}

macro_rules! initialisers {
    ($($input:ty: $of_group:ident, $of_modifier:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $of_group(
            _thread: i32,
            count: i32,
            inputs: *const $input,
        ) -> *const Group {
            let task = Task::current();
            let variable = |&input: &$input| Variable::new(input.into(), task.member().team().size);
            // SAFETY: the compiler passes the list with its length.
            let inputs = unsafe { slice::from_raw_parts(inputs, count as usize) };
            Group::register(task, inputs.iter().map(variable).collect::<Vec<_>>())
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $of_modifier(
            _: Location,
            thread: i32,
            _is_worksharing: i32,
            count: i32,
            inputs: *const $input,
        ) -> *const Group {
            tasking::begin_group(Task::current(), false);
            // SAFETY: the arguments are the compiler's.
            unsafe { $of_group(thread, count, inputs) }
        }
    )*};
}

initialisers! {
    Input: __kmpc_taskred_init, __kmpc_taskred_modifier_init;
    OldInput: __kmpc_task_reduction_init, __kmpc_task_reduction_modifier_init;
}

#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_task_reduction_modifier_fini(
    _: Location,
    _thread: i32,
    _is_worksharing: i32,
) {
    end_group(Task::current());
}

/// The running member's copy of the variable at `address`. The compiler may name the group, but the
/// innermost one that has the variable is the same.
#[unsafe(no_mangle)]
pub extern "C" fn __kmpc_task_reduction_get_th_data(
    _thread: i32,
    _group: *const Group,
    address: *mut u8,
) -> *mut u8 {
    let task = Task::current();
    match Group::around(task).flat_map(variables).find(|variable| variable.is_at(address)) {
        Some(variable) => variable.copy_for(task.member().number),
        None => pool::fatal(
            "__kmpc_task_reduction_get_th_data: no enclosing construct reduces this variable",
        ),
    }
}
