//! Which copies are attached, and the callback that they share.

use std::ffi::{CString, c_int, c_long, c_void};
use std::ops::Range;

use once_cell::race::OnceBox;
use treadle_adapter::elf::Object;
use treadle_adapter::pool;

use crate::jobs::Jobs;
use crate::library::{Callback, Library, RunJob};
use crate::scratch::Scratch;
use crate::timeout;

/// A list that only grows, so that a fork strands no lock. An entry may outlive its copy.
static ATTACHMENTS: OnceBox<Attachment> = OnceBox::new();
/// One address for the function, to know it again by.
static CALLBACK: Callback = run_jobs;

struct Attachment {
    name: CString,
    addresses: Range<usize>,
    library: Library,
    scratch: Scratch,
    /// Why the copy was given back to its own workers, for good.
    detached: OnceBox<String>,
    next: OnceBox<Attachment>,
}

fn attachments() -> impl Iterator<Item = &'static Attachment> {
    std::iter::successors(ATTACHMENTS.get(), |attachment| attachment.next.get())
}

/// The latest, as a copy may have been loaded where another was.
fn attachment_at(address: usize) -> Option<&'static Attachment> {
    attachments().filter(|attachment| attachment.addresses.contains(&address)).last()
}

fn attachment_of(object: &Object) -> Option<&'static Attachment> {
    attachment_at(object.addresses().start).filter(|attachment| *attachment.name == *object.name())
}

/// An error is the reason to leave the copy alone.
fn examine(object: &Object) -> Result<Library, String> {
    pool::check_version()?;
    let library = Library::new(object)?;
    if let Some(reason) = attachment_of(object).and_then(|attachment| attachment.detached.get()) {
        return Err(reason.clone());
    }
    if !library.has_callback(None) && !library.has_callback(Some(CALLBACK)) {
        return Err(format!("{} has another callback already", library.config.version));
    }
    Ok(library)
}

/// The version of a copy that is attached, or else the reason why it is not.
pub fn verdict(object: &Object) -> Result<String, String> {
    let library = examine(object)?;
    let version = &library.config.version;
    match library.has_callback(Some(CALLBACK)) {
        true => Ok(version.clone()),
        false => Err(format!("{version} was loaded after the last treadle_openblas_attach")),
    }
}

/// For a visit of the loader's list, so one at a time.
pub fn attach(object: &Object) {
    let Ok(library) = examine(object) else { return };
    if !library.has_callback(None) {
        return;
    }
    let end = attachments().last().map_or(&ATTACHMENTS, |last| &last.next);
    let attachment = end.get_or_init(|| {
        Box::new(Attachment {
            name: object.name().into(),
            addresses: object.addresses(),
            scratch: Scratch::new(library.most_threads()),
            library,
            detached: OnceBox::new(),
            next: OnceBox::new(),
        })
    });
    attachment.library.replace_callback(None, Some(CALLBACK));
    timeout::shorten(object);
}

impl Attachment {
    #[cold]
    fn detach(&self, reason: String) {
        let message = format!("{:?} goes back to its own threads: {reason}", self.name);
        let is_first = self.detached.set(Box::new(reason)).is_ok();
        self.library.replace_callback(Some(CALLBACK), None);
        if is_first {
            pool::warn(&message);
        }
    }
}

/// OpenBLAS always waits for its jobs, and has no way to hear of a failure.
unsafe extern "C" fn run_jobs(
    _waits: c_int,
    run_job: RunJob,
    count: c_int,
    stride: usize,
    first: *mut c_void,
    data: c_int,
) {
    let Ok(count @ 1..) = usize::try_from(count) else { return };
    let jobs = Jobs { run_job, count, stride, first, data };
    let Some(attachment) = attachment_at(run_job as usize) else {
        // The loader has bound another copy's variables to those of an attached one. Then it takes that
        // one's workers for its own, and never starts any.
        // SAFETY: the jobs have not run.
        return unsafe { jobs.run_numbered_from_zero() }.unwrap_or_else(|error| {
            pool::warn(&format!("OpenBLAS's jobs cannot run: {error}"));
            std::process::abort()
        });
    };
    // SAFETY: `run_job` is private to the copy that made the jobs.
    if let Err(reason) = unsafe { jobs.run(&attachment.library, &attachment.scratch) } {
        attachment.detach(reason);
        // SAFETY: no job has run.
        unsafe { (attachment.library.execute)(count as c_long, first) };
    }
}
