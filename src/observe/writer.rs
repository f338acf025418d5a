//! Moving a recording's spans to its file, as they come.

#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use super::destination::Destination;
use super::json::{self, Event, Named, Numbered};
use super::names::Namer;
use super::recording::{Kind, Label, Moment, News, Source, Span};
use crate::os::clock::Nanos;

/// About 1 MB of text.
const SPANS_PER_WRITE: usize = 8192;

pub(super) struct Writer {
    pub destination: Destination,
    pub written: usize,
    pub dropped: u64,
    namer: Namer,
    names: BTreeMap<Label, Box<str>>,
    /// The trace's beginning, and each time that spans were written.
    moments: Vec<Moment>,
}

impl Writer {
    pub(super) fn new(destination: Destination, began: Moment) -> Self {
        let (namer, names) = Default::default();
        Self { destination, written: 0, dropped: 0, namer, names, moments: vec![began] }
    }

    pub(super) fn write(&mut self, file: &File, news: News, is_last: bool) -> io::Result<()> {
        let News { mut spans, sources, threads, dropped } = news;
        if !spans.is_empty() {
            self.moments.push(Moment::now());
        }
        self.learn_names(sources);
        // A span that encloses another comes first, even if a coarse clock has them begin together.
        spans.sort_unstable_by_key(|span| (span.began, Reverse(span.ended)));
        (self.written, self.dropped) = (self.written + spans.len(), dropped);

        let (pid, names, moments) = (std::process::id(), &self.names, &self.moments);
        let tracks = threads.iter().map(|&(tid, ref name)| Event::Metadata {
            name: "thread_name",
            pid,
            tid,
            args: Named { name },
        });
        let event = |&Span { label, began, ended, thread, id, kind }: &Span| {
            let [began, ended] = [began, ended].map(|time| on_system_clock(time, moments));
            Event::Span {
                name: names.get(&label).map_or("(unnamed)", |name| name),
                cat: kind.name(),
                pid,
                tid: thread,
                ts: json::micros(began),
                dur: json::micros(ended.saturating_sub(began)),
                args: matches!(kind, Kind::Loop | Kind::Team).then_some(Numbered { id }),
            }
        };
        let spans = spans.chunks(SPANS_PER_WRITE).map(|spans| json::batch(spans.iter().map(event)));
        let batches = [json::batch(tracks)].into_iter().chain(spans);
        self.destination.extend(file, batches, json::tail(dropped, is_last))
    }

    fn learn_names(&mut self, sources: Vec<(Label, Source)>) {
        if !sources.is_empty() {
            self.namer.find_libraries();
        }
        self.names.extend(sources.into_iter().map(|(label, source)| match source {
            Source::Name(name) => (label, name),
            Source::Code(function, callers) => (label, self.namer.name(function, &callers).into()),
        }));
    }
}

/// The scheduler's clock is calibrated only roughly, so it is fitted between the nearest two moments.
fn on_system_clock(time: Nanos, moments: &[Moment]) -> Nanos {
    let next = moments.partition_point(|moment| moment.own < time).clamp(1, moments.len() - 1);
    let (first, last) = (moments[next - 1], moments[next]);
    let elapsed = u128::from(time.saturating_sub(first.own));
    let whole = u128::from(last.own.saturating_sub(first.own).max(1));
    first.system + (elapsed * u128::from(last.system - first.system) / whole) as Nanos
}
