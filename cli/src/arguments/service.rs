//! The options that make `treadle compare` measure a server.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use lexopt::{Parser, ValueExt};

use super::{Parsed, setting};
use crate::compare::service::{Request, Service, Work};
use crate::text;

pub const NAMES: [&str; 8] =
    ["url", "data", "header", "load", "ready", "clients", "duration", "timeout"];
const MAX_CLIENTS: usize = 1000;
const MAX_SECONDS: f64 = 86_400.0;

#[derive(Default, PartialEq)]
pub struct Given {
    url: Option<String>,
    data: Option<Vec<u8>>,
    headers: Vec<String>,
    load: Option<OsString>,
    ready: Option<String>,
    clients: Option<Vec<usize>>,
    duration: Option<Duration>,
    timeout: Option<Duration>,
}

impl Given {
    /// `name` is one of `NAMES`.
    pub fn read(&mut self, name: &str, parser: &mut Parser) -> Parsed<()> {
        match name {
            "url" => self.url = Some(parser.value()?.string()?),
            "data" => self.data = Some(body(parser.value()?)?),
            "header" => self.headers.push(parser.value()?.string()?),
            "load" => self.load = Some(parser.value()?),
            "ready" => self.ready = Some(parser.value()?.string()?),
            "clients" => self.clients = Some(setting(parser, "--clients", clients)?),
            "duration" => self.duration = Some(setting(parser, "--duration", seconds)?),
            _ => self.timeout = Some(setting(parser, "--timeout", seconds)?),
        }
        Ok(())
    }

    pub fn service(self) -> Parsed<Option<Service>> {
        if self == Given::default() {
            return Ok(None);
        }
        let request = |url| Request::new(url, &self.headers, self.data.clone());
        let (work, clients) = match (&self.url, self.load) {
            (Some(url), None) => (Work::Request(request(url)?), vec![1, 8]),
            (None, Some(_)) if self.data.is_some() => return Err("--data needs --url".into()),
            (None, Some(line)) => (Work::Command(line), vec![1]),
            _ => return Err("to measure a server, give either --url or --load".into()),
        };
        let ready = match (&self.ready, &self.url) {
            (Some(url), _) => Request::new(url, &self.headers, None)?,
            (None, Some(url)) => request(url)?,
            (None, None) => return Err("--load needs --ready".into()),
        };
        Ok(Some(Service {
            ready,
            work,
            clients: self.clients.unwrap_or(clients),
            duration: self.duration.unwrap_or(Duration::from_secs(5)),
            patience: self.timeout.unwrap_or(Duration::from_secs(120)),
        }))
    }
}

fn body(given: OsString) -> Parsed<Vec<u8>> {
    let Some(file) = given.as_bytes().strip_prefix(b"@") else { return Ok(given.into_vec()) };
    fs::read(OsStr::from_bytes(file))
        .map_err(|error| format!("--data {}: {}", text::quoted(&given), text::error(&error)).into())
}

fn clients(list: &str) -> Result<Vec<usize>, String> {
    let count = |text: &str| text.trim().parse().ok().filter(|it| (1..=MAX_CLIENTS).contains(it));
    let counts = list.split(',').map(count).collect::<Option<_>>();
    counts.ok_or_else(|| format!("expected numbers from 1 to {MAX_CLIENTS}, such as 1,8"))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= MAX_SECONDS);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "expected seconds, above 0 and up to a day".into())
}
