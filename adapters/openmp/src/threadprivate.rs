//! `threadprivate` variables that the compiler has not made thread-local itself. The main thread uses
//! the original, and each other thread a copy that lasts as long as it does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::{iter, slice};

use crate::locks::Guarded;
use crate::memory::{self, DEFAULT_ALLOCATOR};
use crate::places::is_main_thread;

/// These get the length of an array. Those of a single object ignore it.
pub type Constructor = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
pub type Destructor = unsafe extern "C" fn(*mut c_void, usize);

/// The most that a copy keeps of its original's alignment, which the compiler does not pass.
const PAGE: usize = 4096;

/// Something known about a variable. Entries are only ever added, newest first.
struct Entry {
    original: usize,
    fact: Fact,
    next: Option<&'static Entry>,
}

enum Fact {
    Class(Option<Constructor>, Option<Destructor>, usize),
    /// Taken at the first use by any thread, so before the main thread can have changed it.
    InitialValue(Box<[MaybeUninit<u8>]>),
}

static ENTRIES: Guarded<Option<&'static Entry>> = Guarded::new(None);

fn facts(head: Option<&'static Entry>, original: usize) -> impl Iterator<Item = &'static Fact> {
    let entries = iter::successors(head, |entry| entry.next);
    entries.filter(move |entry| entry.original == original).map(|entry| &entry.fact)
}

fn add(head: &mut Option<&'static Entry>, original: usize, fact: Fact) {
    *head = Some(Box::leak(Box::new(Entry { original, fact, next: *head })));
}

/// One thread's instance of a variable.
struct Instance {
    address: *mut c_void,
    is_copy: bool,
    destructor: Option<Destructor>,
    length: usize,
}

impl Drop for Instance {
    fn drop(&mut self) {
        if self.is_copy {
            // SAFETY: the copy was constructed, and its thread is ending.
            unsafe {
                self.destructor.inspect(|destroy| destroy(self.address, self.length));
                memory::free(self.address);
            }
        }
    }
}

thread_local! {
    /// By the original's address.
    static INSTANCES: RefCell<BTreeMap<usize, Instance>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn register(
    original: *mut c_void,
    construct: Option<Constructor>,
    destroy: Option<Destructor>,
    length: usize,
) {
    ENTRIES.with(|head| add(head, original.addr(), Fact::Class(construct, destroy, length)));
}

/// The calling thread's instance.
///
/// # Safety
/// `original` has `size` bytes, and any functions registered for it suit it.
pub unsafe fn instance(original: *mut c_void, size: usize) -> *mut c_void {
    let known = INSTANCES.try_with(|all| all.borrow().get(&original.addr()).map(|own| own.address));
    if let Ok(Some(address)) = known {
        return address;
    }
    // SAFETY: by this function's contract.
    let new = unsafe { new_instance(original, size) };
    let (address, new) = (new.address, std::mem::ManuallyDrop::new(new));
    // A thread whose instances have been destroyed already keeps this one for good.
    _ = INSTANCES.try_with(|all| {
        all.borrow_mut().insert(original.addr(), std::mem::ManuallyDrop::into_inner(new))
    });
    address
}

#[cold]
unsafe fn new_instance(original: *mut c_void, size: usize) -> Instance {
    let key = original.addr();
    let head = ENTRIES.with(|head| {
        if !facts(*head, key).any(|fact| matches!(fact, Fact::InitialValue(_))) {
            // SAFETY: the caller's variable has `size` bytes, and nobody has its address yet.
            let bytes = unsafe { slice::from_raw_parts(original.cast(), size) };
            add(head, key, Fact::InitialValue(bytes.into()));
        }
        *head
    });
    if is_main_thread() {
        return Instance { address: original, is_copy: false, destructor: None, length: 1 };
    }
    let alignment = 1 << (key | PAGE).trailing_zeros();
    let (mut constructor, mut destructor, mut length) = (None, None, 1);
    // SAFETY: the copy has room for the bytes, and the constructor is the variable's own.
    unsafe {
        let address = memory::allocate_or_abort(alignment, size.max(1), DEFAULT_ALLOCATOR);
        for fact in facts(head, key) {
            match fact {
                Fact::Class(construct, destroy, count) => {
                    (constructor, destructor, length) = (*construct, *destroy, *count)
                }
                Fact::InitialValue(bytes) => {
                    address.copy_from_nonoverlapping(bytes.as_ptr().cast(), size.min(bytes.len()));
                }
            }
        }
        constructor.inspect(|construct| _ = construct(address, length));
        Instance { address, is_copy: true, destructor, length }
    }
}
