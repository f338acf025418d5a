//! Running the jobs of one call as a team: they spin on each other.
//!
//! A job's *thread number* picks the mailbox of one of OpenBLAS's workers, which LU still uses, and a
//! buffer for a job that brings none. No numbering makes those buffers safe: a higher thread count
//! gives their numbers to new workers, and the first calls after a fork free them under running jobs.
//! So each job brings a buffer, and all take the last number, which never has a worker. The first job
//! needs no buffer, as OpenBLAS would run it on the caller with what it has.

use std::ffi::{c_int, c_long, c_void};

use treadle_adapter::pool;

use crate::library::{Library, RunJob};
use crate::scratch::Scratch;

/// The front of `blas_queue_t`.
#[repr(C)]
struct Job {
    routine: unsafe extern "C" fn(),
    position: c_long,
    assigned: c_long,
    arguments: *mut c_void,
    ranges: [*mut c_void; 2],
    /// OpenBLAS works the second out from the first, if it is null.
    buffers: [*mut c_void; 2],
    next: *mut Job,
}

/// The arguments of one call of the callback.
pub struct Jobs {
    pub run_job: RunJob,
    pub count: usize,
    pub stride: usize,
    pub first: *mut c_void,
    pub data: c_int,
}

// SAFETY: each job is run by one thread, which is what OpenBLAS hands them over for.
unsafe impl Sync for Jobs {}

impl Jobs {
    /// On an error, which says why, no job has run.
    ///
    /// # Safety
    /// `library` made these jobs, and they have not run.
    pub unsafe fn run(&self, library: &Library, scratch: &Scratch) -> Result<(), String> {
        if !self.have_known_layout() {
            return Err(format!("{} lays its jobs out in an unknown way", library.config.version));
        }
        // SAFETY: the layout is known, and no job is running.
        unsafe { self.forget_old_loans(scratch) };
        let (helpers, workers) = (self.count - 1, library.workers());
        if self.count.max(workers + 1) > library.most_threads() {
            return Err(format!("it has more than {} threads", library.most_threads()));
        }
        let number = library.config.max_threads as c_int - 1;

        // SAFETY: as above.
        let loan = scratch.borrow(library, helpers, || unsafe { self.prime(number) });
        let loan = loan.ok_or("there is no memory for a buffer")?;
        let run = |member: u32| {
            let buffer = member.checked_sub(1).map(|helper| loan.buffer(helper as usize));
            // SAFETY: each member has a job of its own, and the loan outlasts them all.
            unsafe { self.run_one(member as usize, number, buffer) }
        };
        if helpers == 0 {
            run(0);
            return Ok(());
        }
        pool::run_team(self.count as u32, self.job(1).cast(), &run)
    }

    /// Runs the jobs with the thread numbers 0 and up, which suits a copy that has no workers.
    ///
    /// # Safety
    /// The jobs have not run.
    pub unsafe fn run_numbered_from_zero(&self) -> Result<(), String> {
        pool::run_team(self.count as u32, self.first, &|member| {
            // SAFETY: each member has a job of its own.
            unsafe { (self.run_job)(member as c_int, self.job(member as usize).cast(), self.data) }
        })
    }

    /// # Safety
    /// The layout is known, and no other thread uses this job or `buffer`.
    unsafe fn run_one(&self, index: usize, number: c_int, buffer: Option<*mut c_void>) {
        let job = self.job(index);
        // SAFETY: as this function requires.
        unsafe {
            let [first, second] = (*job).buffers;
            if let Some(buffer) = buffer.filter(|_| first.is_null()) {
                (*job).buffers[0] = buffer;
            }
            (self.run_job)(number, job.cast(), self.data);
            if !second.is_null() {
                (*job).buffers[0] = first;
            }
        }
    }

    /// A wide product runs the same jobs several times. `run_one` cannot take its buffer out of a job,
    /// as banded products read their results from there, so it leaves the first pointer as a mark that
    /// both were lent.
    ///
    /// # Safety
    /// The layout is known, and no job is running.
    unsafe fn forget_old_loans(&self, scratch: &Scratch) {
        for index in 1..self.count {
            // SAFETY: as this function requires.
            let buffers = unsafe { &mut (*self.job(index)).buffers };
            if scratch.owns(buffers[0]) {
                *buffers = [std::ptr::null_mut(); 2];
            }
        }
    }

    fn job(&self, index: usize) -> *mut Job {
        self.first.wrapping_byte_add(index * self.stride).cast()
    }

    /// Fields on both sides of the buffers have values that can be foreseen.
    fn have_known_layout(&self) -> bool {
        self.stride >= size_of::<Job>()
            && (0..self.count).all(|index| {
                // SAFETY: the job is at least that long.
                let (position, next) =
                    unsafe { ((*self.job(index)).position, (*self.job(index)).next) };
                position == index as c_long
                    && (index + 1 == self.count || next == self.job(index + 1))
            })
    }

    /// Runs the first job with nothing to do. OpenBLAS allocates a number's buffer whenever it is
    /// missing, needed or not, and jobs that did so at once would each leak one.
    ///
    /// # Safety
    /// The layout is known, and no job is running.
    unsafe fn prime(&self, number: c_int) {
        extern "C" fn nothing() {}
        let job = self.job(0);
        // SAFETY: a C function may ignore its arguments, and the job is put back as it was.
        unsafe {
            let original = job.read();
            (*job).routine = nothing;
            (self.run_job)(number, job.cast(), self.data);
            job.write(original);
        }
    }
}
