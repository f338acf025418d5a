//! The command line.

mod service;

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};

use lexopt::Arg::{Long, Short, Value};
use lexopt::Parser;
use treadle_common::value;

use crate::compare::{self, Plan};
use crate::doctor::inspect;
use crate::installation::{Adapter, VERSION};
use crate::launch::Options;
use crate::outcome::{Failure, Result};
use crate::text;

const BACKENDS: [&str; 5] = ["NATIVE", "SERIAL", "MOBILE", "OMP", "TBB"];
const MAX_THREADS: u32 = 1024;
const MAX_RUNS: usize = 100_000;

pub enum Request {
    Print(String),
    Run(Options, Vec<OsString>),
    Doctor { options: Options, json: bool, command: Vec<OsString> },
    Compare(Options, Box<Plan>),
    Stats { pid: u32, json: bool, watch: bool },
    Inspect(Option<PathBuf>),
    Preload { folder: PathBuf, files: Vec<OsString> },
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Run,
    Doctor,
    Compare,
    Stats,
}

/// What is wrong with the command line.
type Parsed<T> = std::result::Result<T, lexopt::Error>;

pub fn parse(mut parser: Parser) -> Result<Request> {
    let mut topic = String::new();
    request(&mut parser, &mut topic).map_err(|problem| {
        let problem = text::plain(problem.to_string());
        Failure::new(format!("{problem}\nTry 'treadle {topic}--help'."))
    })
}

/// `topic` gets the verb, once there is one.
fn request(parser: &mut Parser, topic: &mut String) -> Parsed<Request> {
    let overview = || Request::Print(include_str!("../help/treadle.txt").to_owned());
    match parser.next()? {
        None => Err("expected run, doctor, compare or stats".into()),
        Some(Short('h') | Long("help")) => Ok(overview()),
        Some(Short('V') | Long("version")) => Ok(Request::Print(format!("treadle {VERSION}\n"))),
        Some(Value(word)) if word == "help" => match parser.value() {
            Ok(word) => Ok(Verb::named(&word)?.help()),
            Err(_) => Ok(overview()),
        },
        Some(Value(word)) if word == inspect::VERB => {
            Ok(Request::Inspect(parser.value().ok().map(PathBuf::from)))
        }
        Some(Value(word)) if word == crate::launch::preload::VERB => Ok(Request::Preload {
            folder: parser.value()?.into(),
            files: parser.raw_args()?.collect(),
        }),
        Some(Value(word)) => {
            let verb = Verb::named(&word)?;
            *topic = text::plain(word) + " ";
            if verb == Verb::Stats { stats_request(parser) } else { verb.request(parser) }
        }
        Some(other) => Err(other.unexpected()),
    }
}

impl Verb {
    fn named(word: &OsString) -> Parsed<Verb> {
        match word.as_bytes() {
            b"run" => Ok(Verb::Run),
            b"doctor" => Ok(Verb::Doctor),
            b"compare" => Ok(Verb::Compare),
            b"stats" => Ok(Verb::Stats),
            _ => Err(format!("expected run, doctor, compare or stats, not {}", text::quoted(word))
                .into()),
        }
    }

    fn help(self) -> Request {
        let page = match self {
            Verb::Run => include_str!("../help/run.txt"),
            Verb::Doctor => include_str!("../help/doctor.txt"),
            Verb::Compare => include_str!("../help/compare.txt"),
            Verb::Stats => include_str!("../help/stats.txt"),
        };
        Request::Print(page.replace("{shared options}\n", include_str!("../help/shared.txt")))
    }

    /// For a verb that takes a command.
    fn request(self, parser: &mut Parser) -> Parsed<Request> {
        let (mut options, mut server) = (Options::default(), service::Given::default());
        let (mut runs, mut warmup, mut show_output) = (None, 1, false);
        let (mut json, mut command) = (false, Vec::new());
        while let Some(argument) = parser.next()? {
            match (argument, self) {
                (Short('h') | Long("help"), _) => return Ok(self.help()),
                (Short('t') | Long("threads"), _) => {
                    let count = |text: &str| value::count(text, MAX_THREADS);
                    options.threads = Some(setting(parser, "--threads", count)?);
                }
                (Short('b') | Long("backend"), _) => {
                    let backend = |text: &str| value::choice(text, &BACKENDS, |name| name);
                    options.backend = Some(setting(parser, "--backend", backend)?);
                }
                (Long("without"), _) => {
                    options.without.extend(setting(parser, "--without", adapters)?)
                }
                (Long("elastic"), _) => options.elastic = true,
                (Long("trace"), Verb::Run) => options.trace = Some(trace_file(parser)?),
                (Long("summary"), Verb::Run) => options.summary = true,
                (Long("json"), Verb::Doctor | Verb::Compare) => json = true,
                (Short('n') | Long("runs"), Verb::Compare) => {
                    runs = Some(setting(parser, "--runs", |text| run_count(text, 2))?);
                }
                (Long("warmup"), Verb::Compare) => {
                    warmup = setting(parser, "--warmup", |text| run_count(text, 0))?;
                }
                (Long("show-output"), Verb::Compare) => show_output = true,
                (Long(name), Verb::Compare) if service::NAMES.contains(&name) => {
                    let name = name.to_owned();
                    server.read(&name, parser)?;
                }
                (Value(program), _) => {
                    command.push(program);
                    command.extend(parser.raw_args()?);
                }
                (other, _) => return Err(other.unexpected()),
            }
        }
        if options.elastic && options.without.contains(&Adapter::OpenMp) {
            return Err("--elastic needs the openmp adapter".into());
        }
        match self {
            Verb::Doctor => Ok(Request::Doctor { options, json, command }),
            _ if command.is_empty() => Err("expected a command to run".into()),
            Verb::Run => Ok(Request::Run(options, command)),
            _ => {
                let service = server.service()?;
                let usual = if service.is_some() {
                    compare::service::DEFAULT_RUNS
                } else {
                    compare::DEFAULT_RUNS
                };
                let runs = runs.unwrap_or(usual);
                let plan = Plan { command, runs, warmup, show_output, json, service };
                Ok(Request::Compare(options, Box::new(plan)))
            }
        }
    }
}

fn stats_request(parser: &mut Parser) -> Parsed<Request> {
    let (mut pid, mut json, mut watch) = (None, false, false);
    while let Some(argument) = parser.next()? {
        match argument {
            Short('h') | Long("help") => return Ok(Verb::Stats.help()),
            Long("json") => json = true,
            Long("watch") => watch = true,
            Value(word) if pid.is_none() => {
                let number = word.to_str().and_then(|word| word.parse().ok());
                pid = Some(
                    number.ok_or_else(|| format!("expected a pid, not {}", text::quoted(&word)))?,
                );
            }
            other => return Err(other.unexpected()),
        }
    }
    Ok(Request::Stats { pid: pid.ok_or("expected a pid")?, json, watch })
}

/// An option's value, in any spelling that the environment's settings may have.
fn setting<T>(
    parser: &mut Parser,
    option: &str,
    read: impl Fn(&str) -> std::result::Result<T, String>,
) -> Parsed<T> {
    let raw = parser.value()?;
    read(&value::clean(raw.as_bytes()))
        .map_err(|problem| format!("{option} {}: {problem}", text::quoted(&raw)).into())
}

fn adapters(list: &str) -> std::result::Result<Vec<Adapter>, String> {
    list.split(',').map(|name| value::choice(name.trim(), &Adapter::ALL, Adapter::name)).collect()
}

fn run_count(text: &str, least: usize) -> std::result::Result<usize, String> {
    let count = text.parse().ok().filter(|count| (least..=MAX_RUNS).contains(count));
    count.ok_or_else(|| format!("expected a whole number from {least} to {MAX_RUNS}"))
}

/// Absolute, since the command and its children may change folder.
fn trace_file(parser: &mut Parser) -> Parsed<PathBuf> {
    let file = parser.value()?;
    path::absolute(&file)
        .map_err(|error| format!("--trace {}: {}", text::quoted(&file), text::error(&error)).into())
}
