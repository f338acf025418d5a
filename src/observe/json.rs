//! Chrome's Trace Event Format, which Perfetto opens. A file is a head, events, and a tail. Each event
//! has a line.

#![forbid(unsafe_code)]

use serde::{Deserialize, Serialize};

use crate::os::clock::Nanos;
use crate::os::process;

#[derive(Serialize, Deserialize)]
pub(super) struct Head {
    pub run: u64,
    pub writer: u32,
}

#[derive(Serialize)]
#[serde(tag = "ph")]
pub(super) enum Event<'a> {
    #[serde(rename = "M")]
    Metadata { name: &'a str, pid: u32, tid: u32, args: Named<'a> },
    #[serde(rename = "X")]
    Span {
        name: &'a str,
        cat: &'a str,
        pid: u32,
        tid: u32,
        ts: f64,
        dur: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        args: Option<Numbered>,
    },
}

#[derive(Serialize)]
pub(super) struct Named<'a> {
    pub name: &'a str,
}

#[derive(Serialize)]
pub(super) struct Numbered {
    pub id: u16,
}

#[derive(Serialize)]
struct OtherData {
    treadle: &'static str,
    dropped_spans: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    unfinished: Option<&'static str>,
}

const BEFORE_HEAD: &str = r#"{"treadle":"#;

pub(super) fn micros(time: Nanos) -> f64 {
    time as f64 / 1000.0
}

fn add(out: &mut Vec<u8>, before: &str, value: &impl Serialize) {
    out.extend(before.as_bytes());
    serde_json::to_writer(out, value).expect("these types have JSON, and a vector takes it");
}

/// Up to the first event, which names the process.
pub(super) fn head(head: Head) -> Vec<u8> {
    let (mut out, pid, name) = (Vec::new(), head.writer, &process::program_name());
    add(&mut out, BEFORE_HEAD, &head);
    let event = Event::Metadata { name: "process_name", pid, tid: pid, args: Named { name } };
    add(&mut out, ",\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", &event);
    out
}

/// `None` if these are not the first bytes of a trace.
pub(super) fn parse_head(start: &[u8]) -> Option<Head> {
    let head = start.strip_prefix(BEFORE_HEAD.as_bytes())?;
    serde_json::Deserializer::from_slice(head).into_iter().next()?.ok()
}

pub(super) fn batch<'a>(events: impl Iterator<Item = Event<'a>>) -> Vec<u8> {
    let mut out = Vec::new();
    events.for_each(|event| add(&mut out, ",\n", &event));
    out
}

pub(super) fn tail(dropped_spans: u64, is_finished: bool) -> Vec<u8> {
    let unfinished =
        (!is_finished).then_some("the process has not called exit or treadle_trace_stop");
    let (mut out, treadle) = (Vec::new(), env!("CARGO_PKG_VERSION"));
    add(&mut out, "\n],\"otherData\":", &OtherData { treadle, dropped_spans, unfinished });
    out.extend(b"}\n");
    out
}
