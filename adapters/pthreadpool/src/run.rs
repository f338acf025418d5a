//! The loop behind every entry point.

use std::ffi::c_void;
use std::iter;

use treadle_adapter::pool::{
    ItemsPlan, MAX_TEAM, fatal, treadle_internal_run_items, treadle_internal_take_items,
};

use crate::denormals::flushing_if;
use crate::grid::Grid;
use crate::pool::{Pool, threads_of};

/// The API's other flags say how long workers should spin, which the core learns for itself.
const FLAG_DISABLE_DENORMALS: u32 = 1;

/// What every entry point is given.
pub struct Call<'a> {
    pub name: &'static str,
    pub pool: Option<&'a Pool>,
    pub function: *const c_void,
    pub context: *mut c_void,
    pub flags: u32,
}

/// Whether one call of a task may cover several tiles.
pub struct Joins<const JOINS: bool>;

struct Job<const D: usize, const T: usize, F> {
    task: F,
    grid: Grid<D, T>,
}

/// Calls `task` with a thread's number and each tile's corner and size, as `Grid::walk` does.
///
/// # Safety
/// `task` may be called on several threads at once.
#[inline]
pub unsafe fn run<const D: usize, const T: usize, const JOINS: bool, F>(
    call: &Call,
    _: Joins<JOINS>,
    ranges: [usize; D],
    tiles: [usize; T],
    task: F,
) where
    F: Fn(usize, [usize; D], [usize; T]) + Copy,
{
    if ranges.contains(&0) {
        return;
    }
    let grid = Grid::new(ranges, tiles).unwrap_or_else(|fault| refuse(call, fault));
    if call.function.is_null() {
        refuse(call, "the function is null");
    }
    let threads = threads_of(call.pool).min(grid.tile_count).min(MAX_TEAM as usize);
    flushing_if(call.flags & FLAG_DISABLE_DENORMALS != 0, || {
        if threads == 1 {
            let all = iter::once(0..grid.tile_count);
            return grid.walk::<JOINS>(all, |corner, size| task(0, corner, size));
        }
        let job = Job { task, grid };
        let plan = ItemsPlan {
            count: grid.tile_count as u64,
            threads: threads as u32,
            in_batches: JOINS,
            body: take_part::<D, T, JOINS, F>,
            ctx: (&raw const job).cast_mut().cast(),
            code: call.function,
            data: call.context,
        };
        // SAFETY: the job is of the type that the body expects, and outlives the loop.
        unsafe { treadle_internal_run_items(&plan) }
    });
}

unsafe extern "C-unwind" fn take_part<const D: usize, const T: usize, const JOINS: bool, F>(
    job: *mut c_void,
    thread: u32,
    cursor: *mut c_void,
) where
    F: Fn(usize, [usize; D], [usize; T]) + Copy,
{
    // SAFETY: it is the job in `run`, which nobody writes.
    let Job { task, grid } = unsafe { job.cast::<Job<D, T, F>>().read() };
    let numbers = iter::from_fn(|| {
        // SAFETY: the cursor is this call's own.
        let items = unsafe { treadle_internal_take_items(cursor) };
        (items.begin < items.end).then_some(items.begin as usize..items.end as usize)
    });
    grid.walk::<JOINS>(numbers, |corner, size| task(thread as usize, corner, size));
}

#[cold]
fn refuse(call: &Call, fault: &str) -> ! {
    fatal(&format!("{}: {fault}", call.name))
}
