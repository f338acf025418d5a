//! The seats on which a thread runs its jobs, one job at a time.
//!
//! A gang is never freed, only reused, so workers may poll it at any time. It holds no policy: `job`
//! decides what runs on it, and `leasing` who sits in it.

use std::hint::spin_loop;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release as Releasing};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;

use super::class::Class;
use super::region::{OwnerId, Shared};
use crate::os::clock::Nanos;
use crate::os::stack::Stack;
use crate::os::{prefetch, prefetch_to_write};
use crate::protocol::lease::{Engagement, Place};
use crate::protocol::seat::{Door, Hints, Release, Round};
use crate::protocol::share::Share;
use crate::protocol::{Advert, Visit};
use crate::rules::Rule;

/// So many workers poll one line, and report through the first of them.
pub const GROUP: u32 = 8;
/// A caller can look at this many doors at once, so a narrower job has no groups that report.
pub const NARROW: u32 = 16;
/// How long the first of a group waits for the rest. Beside a longer wait, it is cheap for the caller
/// to look at each itself.
const POLLS_FOR_GROUP: u32 = 48;
/// A round's sleepers are handed to their wakers in at most so many parts, each of which moves one line.
const WAKE_BATCHES: u32 = 64;
const LINE: usize = 64;
/// A job that is larger than this has a large closure, of which a helper may read little.
const MOST_JOB_LINES: usize = 4;
/// In the roster.
const NOBODY: u32 = u32::MAX;

/// A job with its lifetime erased, which only `Gang::open` makes.
#[derive(Clone, Copy)]
struct JobRef(NonNull<dyn Shared>);

// SAFETY: it stands for a `&dyn Shared`, and `Shared` is `Sync`.
unsafe impl Send for JobRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for JobRef {}

#[derive(Default)]
#[repr(C, align(128))]
pub struct Seat {
    pub door: Door,
    pub share: Share,
    /// The serial number of the last round whose unit of this number has ended, if the job notes that.
    pub unit_ended_in: OwnLine,
}

/// Writing beside a door that the caller is polling would cost two transfers.
#[derive(Default)]
#[repr(align(64))]
pub struct OwnLine(pub AtomicU64);

/// What the caller writes in every job, and others seldom read.
#[derive(Default)]
pub struct Notice {
    pub engagement: Engagement,
    advert: Advert<JobRef>,
    /// When the job began, and afterwards when it ended.
    pub stamp: AtomicU64,
    /// That of the last round to be opened.
    pub last_width: AtomicU32,
    /// The seats whose workers have yet to be woken: the end above the start.
    unwoken: AtomicU32,
}

/// What idle workers read while the gang is on the board. It seldom changes.
#[derive(Default)]
pub struct Terms {
    owner: AtomicUsize,
    pub class: AtomicUsize,
    /// Its guests stay leased to it.
    pub is_leasing: AtomicBool,
    pub is_wanted: AtomicBool,
    /// Idle workers keep away until then.
    pub opens_at: AtomicU64,
    /// A worker has come or moved, so the seats may no longer follow the caches.
    pub is_unsorted: AtomicBool,
}

pub struct Gang {
    pub index: u32,
    releases: Box<[CachePadded<Release<JobRef>>]>,
    pub seats: Box<[Seat]>,
    /// Each seat's worker, by index. Only the caller writes it, between rounds.
    roster: Box<[AtomicU32]>,
    pub notice: CachePadded<Notice>,
    pub terms: CachePadded<Terms>,
}

impl Gang {
    pub fn new(index: u32, seats: u32) -> Self {
        Self {
            index,
            releases: (0..seats.div_ceil(GROUP)).map(|_| CachePadded::default()).collect(),
            seats: (0..seats).map(|_| Seat::default()).collect(),
            roster: (0..seats).map(|_| NOBODY.into()).collect(),
            notice: CachePadded::default(),
            terms: CachePadded::default(),
        }
    }

    #[inline]
    pub fn seat(&self, number: u32) -> &Seat {
        &self.seats[number as usize]
    }

    #[inline]
    pub fn place(&self, seat: u32) -> Place {
        Place { gang: self.index, seat }
    }

    /// The index of the worker that was last given `seat`. It may have left since.
    #[inline]
    pub fn listed(&self, seat: u32) -> Option<u32> {
        Some(self.roster[seat as usize].load(Relaxed)).filter(|&worker| worker != NOBODY)
    }

    pub fn list(&self, seat: u32, worker: Option<u32>) {
        self.roster[seat as usize].store(worker.unwrap_or(NOBODY), Relaxed);
    }

    #[inline]
    pub fn is_engaged(&self, seat: u32) -> bool {
        self.notice.engagement.covers(seat, &self.seat(seat).door)
    }

    #[inline]
    pub fn owner(&self) -> OwnerId {
        OwnerId(self.terms.owner.load(Relaxed))
    }

    #[inline]
    pub fn is_of(&self, class: &Class) -> bool {
        self.terms.class.load(Relaxed) == ptr::from_ref(class).addr()
    }

    /// For the caller: begins a round, for which it may then lease up to `width` threads.
    #[inline]
    pub fn engage(
        &self,
        owner: OwnerId,
        class: &Class,
        is_leasing: bool,
        width: u32,
        now: Nanos,
    ) -> Round {
        let Terms { owner: old_owner, class: old_class, is_leasing: was_leasing, .. } =
            &*self.terms;
        if (self.owner(), self.is_of(class), was_leasing.load(Relaxed)) != (owner, true, is_leasing)
        {
            old_owner.store(owner.0, Relaxed);
            old_class.store(ptr::from_ref(class).addr(), Relaxed);
            was_leasing.store(is_leasing, Relaxed);
        }
        let last = self.notice.engagement.round();
        let round = last.next().with(width, false);
        if round.tag() == 1 {
            for Seat { door, share, .. } in &self.seats {
                door.reset(last);
                share.wipe();
            }
        }
        self.notice.stamp.store(now, Relaxed);
        self.notice.engagement.announce(round);
        round
    }

    /// Ends the round that `engage` began, whether or not it was opened.
    #[inline]
    pub fn disengage(&self, round: Round, now: Nanos) {
        self.notice.stamp.store(now, Relaxed);
        self.notice.engagement.narrow(round.with(0, false));
    }

    /// Lets in the workers of `round`'s seats, and guests. Returns the lines that they will read.
    ///
    /// # Safety
    /// The calling thread has the gang to itself. `job` stays alive and in place until each of those
    /// seats' doors has been left or closed, and `try_close` has succeeded.
    #[inline]
    pub unsafe fn open(&self, job: &dyn Shared, round: Round, data: [usize; 2]) -> Footprint {
        let first = ptr::from_ref(job).addr() / LINE * LINE;
        let lines = job.region().end_of_what_helpers_read().wrapping_sub(first).div_ceil(LINE);
        let hints = [first + lines.min(MOST_JOB_LINES), data[0], data[1]];
        // SAFETY: only the lifetime changes, which this function's contract covers.
        let job = JobRef(unsafe {
            std::mem::transmute::<NonNull<dyn Shared + '_>, NonNull<dyn Shared>>(job.into())
        });
        self.notice.engagement.narrow(round);
        self.notice.last_width.store(round.width(), Relaxed);
        if round.has_sleepers() {
            self.notice.unwoken.store(round.width() << 16 | 1, Releasing);
        }
        // SAFETY: the last job has ended in the same way.
        unsafe {
            self.notice.advert.open(job);
            if round.width() > 1 {
                // The far groups first.
                self.releases_of(round).iter().rev().for_each(|it| it.start(round, job, hints));
            }
        }
        Footprint(hints)
    }

    #[inline]
    fn releases_of(&self, round: Round) -> &[CachePadded<Release<JobRef>>] {
        &self.releases[..round.width().div_ceil(GROUP) as usize]
    }

    /// For the caller. Fails while the job has a visitor.
    #[inline]
    pub fn try_close(&self) -> bool {
        self.notice.advert.try_close()
    }

    /// For the caller: asks to be unparked by the last visitor. False if there is none.
    pub fn watch_visitors(&self) -> bool {
        self.notice.advert.watch()
    }

    /// The last round that was announced to `seat`'s group.
    #[inline]
    pub fn round_for(&self, seat: u32) -> Round {
        self.releases[(seat / GROUP) as usize].round()
    }

    /// For a thread inside `round`: asks the workers that have left it to come back.
    pub fn recall(&self, round: Round) {
        if round.width() > 1 {
            self.releases_of(round).iter().for_each(|release| release.recall());
            self.notice.unwoken.store(round.width() << 16 | 1, Releasing);
        }
    }

    /// Seats whose workers are to be woken. Everyone who is awake takes from here, so their number
    /// doubles and doubles.
    #[inline]
    pub fn next_to_wake(&self) -> Option<Range<u32>> {
        let left = |seats: u32| Some(seats & 0xffff..seats >> 16).filter(|left| !left.is_empty());
        let batch = left(self.notice.unwoken.load(Relaxed))?.end.div_ceil(WAKE_BATCHES);
        // A compare-and-swap would be retried by every waker for each other one.
        let left = left(self.notice.unwoken.fetch_add(batch, Acquire))?;
        Some(left.start..left.end.min(left.start + batch))
    }

    /// For the worker that is leased to `seat`: calls `serve` with the job of the round that
    /// `round_for` gave, unless it is too late. `serve` says whether the core can be spared for a moment.
    #[inline]
    pub fn enter(&self, seat: u32, round: Round, serve: impl FnOnce(&dyn Shared) -> bool) {
        let (release, door) = (&self.releases[(seat / GROUP) as usize], &self.seat(seat).door);
        // These misses overlap. Reading the door before writing it would cost two.
        prefetch_to_write(ptr::from_ref(door).addr());
        Footprint(release.hints()).for_each_line(prefetch);
        // The second look makes the round one that was acquired here.
        if seat >= round.width() || release.round().before_recalls() != round || !door.enter(round)
        {
            return;
        }
        // SAFETY: this thread is inside the round, so the caller is keeping the job alive.
        let job = unsafe { release.job().0.as_ref() };
        let (caller, may_linger) = (job.region().caller, serve(job));
        let group_has_left =
            may_linger && is_first_of_group(seat, round) && self.await_group(seat, round);
        if door.leave(round, group_has_left) {
            caller.parker.unpark();
        }
    }

    #[inline(never)]
    fn await_group(&self, first: u32, round: Round) -> bool {
        let mut rest = &self.seats[first as usize + 1..round.width().min(first + GROUP) as usize];
        for _ in 0..POLLS_FOR_GROUP {
            rest.iter().for_each(Seat::prefetch);
            rest = &rest
                [rest.iter().take_while(|seat| seat.door.presence(round).has_left()).count()..];
            if rest.is_empty() {
                return true;
            }
            spin_loop();
        }
        false
    }

    /// Keeps the job alive, if there is one, until the visitor is dropped.
    pub fn visit(&self) -> Option<Visitor<'_>> {
        self.notice.advert.visit().map(|(job, visit)| Visitor {
            gang: self,
            job,
            visit: Some(visit),
        })
    }
}

/// Whether the worker of `seat` may report for its whole group.
#[inline]
pub fn is_first_of_group(seat: u32, round: Round) -> bool {
    round.width() > NARROW && seat.is_multiple_of(GROUP) && Rule::Groups.applies()
}

impl Seat {
    #[inline]
    pub fn prefetch(&self) {
        prefetch(ptr::from_ref(self).addr());
    }
}

pub struct Visitor<'a> {
    pub gang: &'a Gang,
    job: JobRef,
    visit: Option<Visit<'a, JobRef>>,
}

impl Visitor<'_> {
    pub fn job(&self) -> &dyn Shared {
        // SAFETY: the caller keeps the job alive while it has a visitor.
        unsafe { self.job.0.as_ref() }
    }
}

impl Drop for Visitor<'_> {
    fn drop(&mut self) {
        let caller = self.job().region().caller;
        if self.visit.take().is_some_and(Visit::leave) {
            caller.parker.unpark();
        }
    }
}

/// The lines that every helper reads: the job's first, plus their number; and the callback's own data.
/// Each would cost a trip of its own if it were fetched when first touched. Together they cost one.
#[derive(Clone, Copy)]
pub struct Footprint(Hints);

impl Footprint {
    #[inline]
    fn for_each_line(self, visit: impl Fn(usize)) {
        let [job, data, more_data] = self.0;
        (0..job % LINE).for_each(|line| visit(job + line * LINE));
        [data, data.wrapping_add(LINE), more_data].into_iter().for_each(visit);
    }

    /// For the caller, once its helpers have left: it will soon overwrite the job, the lines of its own
    /// stack, and an open team's context.
    #[inline]
    pub fn reclaim(self, stack: Stack) {
        let is_open_team = !stack.holds(self.0[0]);
        self.for_each_line(|line| {
            if stack.holds(line) || (is_open_team && line != self.0[2]) {
                prefetch_to_write(line);
            }
        });
    }
}
