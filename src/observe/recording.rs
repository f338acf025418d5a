//! The spans of one trace, in bounded memory.
//!
//! A thread's `Pen` gathers spans on its own track, under a lock that only the writer contends
//! for, and moves them to the shared log a batch at a time. A track is locked before the log.

#![forbid(unsafe_code)]

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;
use std::sync::{Arc, Mutex};

use arrayvec::ArrayVec;

use crate::os::clock::{self, Nanos};
use crate::os::code;
use crate::os::process;
use crate::per_process::lock;

/// 16 MiB of memory, and a file of about 70 MB, which Perfetto still opens quickly.
const MAX_SPANS: usize = 1 << 19;
const MAX_SOURCES: usize = 1 << 16;
/// Later sources go without their callers, and so are fewer.
const MAX_SOURCES_WITH_CALLERS: usize = MAX_SOURCES / 4;
const MAX_THREAD_NAMES: usize = 1 << 16;
/// In bytes.
const LONGEST_NAME: usize = 256;
const BATCH: usize = 128;
const REMEMBERED_LABELS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Loop,
    Team,
    Task,
    Node,
}

impl Kind {
    pub(super) const COUNT: usize = Self::Node as usize + 1;

    pub(super) fn name(self) -> &'static str {
        ["loop", "team", "task", "node"][self as usize]
    }
}

/// A hash that stands for a `Source`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label(u64);

impl Label {
    /// Of work that gets no span.
    pub const NONE: Self = Self(0);

    fn of(identity: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish().max(1))
    }
}

/// What a span will be named after.
pub(super) enum Source {
    Name(Box<str>),
    /// A function, and the return addresses that led to its job, innermost first.
    Code(usize, Box<[usize]>),
}

#[derive(Clone, Copy)]
pub struct OpenSpan {
    label: NonZeroU64,
    began: Nanos,
}

impl OpenSpan {
    #[cold]
    pub(super) fn new(label: Label) -> Option<Self> {
        NonZeroU64::new(label.0).map(|label| Self { label, began: clock::now() })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub label: Label,
    pub began: Nanos,
    pub ended: Nanos,
    pub thread: u32,
    /// A loop's seat or a team's member.
    pub id: u16,
    pub kind: Kind,
}

/// What has been recorded since the writer last asked.
#[derive(Default)]
pub(super) struct News {
    pub spans: Vec<Span>,
    pub sources: Vec<(Label, Source)>,
    /// Ids and names.
    pub threads: Vec<(u32, String)>,
    /// Since the trace began.
    pub dropped: u64,
}

#[derive(Default)]
struct Log {
    news: News,
    /// How many more spans are kept. They fit the capacity that the list starts with.
    room: usize,
    described: BTreeSet<Label>,
    named_threads: usize,
}

impl Log {
    fn take_in(&mut self, batch: &mut Batch) {
        let kept = batch.len().min(self.room);
        self.room -= kept;
        self.news.spans.extend_from_slice(&batch[..kept]);
        self.news.dropped += (batch.len() - kept) as u64;
        batch.clear();
    }
}

/// One moment, on the scheduler's clock and on the system's, which processes share.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub own: Nanos,
    pub system: Nanos,
}

impl Moment {
    pub(super) fn now() -> Self {
        clock::calibrate();
        // The tightest of a few tries, since one may be interrupted.
        let tries = [(); 3].map(|()| (clock::now(), process::monotonic_time(), clock::now()));
        let tightest = tries.into_iter().min_by_key(|&(own, _, after)| after.wrapping_sub(own));
        tightest.map(|(own, system, _)| Self { own, system }).expect("there were three tries")
    }
}

type Batch = ArrayVec<Span, BATCH>;

pub(super) struct Recording {
    pub number: u32,
    pub began: Moment,
    tracks: Mutex<Vec<Arc<Mutex<Batch>>>>,
    log: Mutex<Log>,
}

impl Recording {
    pub(super) fn new(number: u32) -> Self {
        let mut log = Log::default();
        // Pages cost nothing until they are used. If even this is refused, every span is dropped.
        log.room = log.news.spans.try_reserve_exact(MAX_SPANS).map_or(0, |()| MAX_SPANS);
        Self { number, began: Moment::now(), tracks: Mutex::default(), log: log.into() }
    }

    /// After the last call, spans are dropped.
    pub(super) fn take_news(&self, is_last: bool) -> News {
        let tracks = lock(&self.tracks).clone();
        tracks.iter().for_each(|track| self.take_in(&mut lock(track)));
        let Log { news, room, .. } = &mut *lock(&self.log);
        if is_last {
            *room = 0;
            return std::mem::take(news);
        }
        let (sources, threads) =
            (std::mem::take(&mut news.sources), std::mem::take(&mut news.threads));
        News { spans: news.spans.drain(..).collect(), sources, threads, dropped: news.dropped }
    }

    fn take_in(&self, batch: &mut Batch) {
        lock(&self.log).take_in(batch);
    }

    /// Returns whether `label` has a source now. It gets none once there are `most`.
    fn describe(&self, label: Label, most: usize, source: impl FnOnce() -> Source) -> bool {
        let log = lock(&self.log);
        let is_known = log.described.contains(&label);
        if is_known || log.described.len() >= most {
            return is_known;
        }
        // Walking the stack may take the loader's lock.
        drop(log);
        let source = source();
        let mut log = lock(&self.log);
        if log.described.insert(label) {
            log.news.sources.push((label, source));
        }
        true
    }
}

/// One thread's means of writing to a recording.
pub(super) struct Pen {
    recording: Arc<Recording>,
    track: Arc<Mutex<Batch>>,
    thread: u32,
    /// Labels that were asked for and those that were given, to spare the log's lock.
    remembered: Box<[(Label, Label)]>,
}

impl Pen {
    pub(super) fn new(recording: Arc<Recording>) -> Self {
        let (thread, track) = (process::thread_id(), Arc::default());
        lock(&recording.tracks).push(Arc::clone(&track));
        let mut log = lock(&recording.log);
        if log.named_threads < MAX_THREAD_NAMES {
            log.named_threads += 1;
            log.news.threads.push((thread, process::thread_name()));
        }
        drop(log);
        let remembered = vec![(Label::NONE, Label::NONE); REMEMBERED_LABELS].into();
        Self { recording, track, thread, remembered }
    }

    pub(super) fn trace_number(&self) -> u32 {
        self.recording.number
    }

    /// Walking the stack takes microseconds, so it is done once for each function and depth of stack,
    /// which nearly always tells one chain of callers from another.
    pub(super) fn label_call(&mut self, function: usize) -> Label {
        let depth = std::ptr::from_ref(&function).addr();
        self.remember(Label::of((function, depth)), |recording, label| {
            let source = || Source::Code(function, code::callers().into());
            match recording.describe(label, MAX_SOURCES_WITH_CALLERS, source) {
                true => label,
                false => describe_function(recording, function),
            }
        })
    }

    pub(super) fn label_work(&mut self, name: &str, function: usize) -> Label {
        if name.is_empty() {
            let describe = |recording: &Recording, _| describe_function(recording, function);
            return self.remember(Label::of(function), describe);
        }
        let end = (0..=LONGEST_NAME.min(name.len())).rfind(|&end| name.is_char_boundary(end));
        let name = &name[..end.unwrap_or(0)];
        self.remember(Label::of(name), |recording, label| {
            recording.describe(label, MAX_SOURCES, || Source::Name(name.into()));
            label
        })
    }

    fn remember(&mut self, asked: Label, give: impl FnOnce(&Recording, Label) -> Label) -> Label {
        let entry = &mut self.remembered[asked.0 as usize % REMEMBERED_LABELS];
        if entry.0 != asked {
            *entry = (asked, give(&self.recording, asked));
        }
        entry.1
    }

    pub(super) fn record(&self, OpenSpan { label, began }: OpenSpan, kind: Kind, id: u32) {
        // It may have been opened during an earlier trace.
        if began < self.recording.began.own {
            return;
        }
        let (label, ended) = (Label(label.get()), clock::now().max(began));
        let mut batch = lock(&self.track);
        batch.push(Span { label, began, ended, thread: self.thread, id: id as u16, kind });
        if batch.is_full() {
            self.recording.take_in(&mut batch);
        }
    }

    /// For a thread that is ending.
    pub(super) fn retire(&self) {
        self.recording.take_in(&mut lock(&self.track));
        lock(&self.recording.tracks).retain(|track| !Arc::ptr_eq(track, &self.track));
    }
}

fn describe_function(recording: &Recording, function: usize) -> Label {
    let label = Label::of(function);
    recording.describe(label, MAX_SOURCES, || Source::Code(function, Box::default()));
    label
}
