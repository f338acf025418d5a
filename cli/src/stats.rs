//! `treadle stats`: the counters of a running process and its descendants.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use treadle_readings::Field::{
    Budget, Contended, ContendedNs, ElasticThreads, Loops, Pid, RepeatedFaults, SpinningNs, Tasks,
    Teams, Width, WorkingNs,
};
use treadle_readings::{BYTES, COUNTERS, Field, LIVE_FOLDER, Reading, summary};

use crate::outcome::{Ending, Failure, Result};
use crate::processes::Process;
use crate::text;

const WATCH_EVERY: Duration = Duration::from_secs(1);
const LINES_PER_HEADING: usize = 20;

/// The processes that have done parallel work.
struct View(Vec<(Process, Reading)>);

pub fn run(pid: u32, json: bool, watch: bool) -> Result<Ending> {
    let root =
        Process::find(pid).ok_or_else(|| Failure::new(format!("there is no process {pid}")))?;
    let name = text::quoted(&root.name);
    let family = root.family();
    let refusal = fs::read_dir(format!("/proc/{pid}/fd")).err();
    let is_on_treadle = family.iter().any(has_treadle);
    if !is_on_treadle {
        return Err(Failure::new(match refusal {
            Some(error) => {
                format!("cannot read process {pid}: {}. Only its own user may", text::error(&error))
            }
            None => format!(
                "{name} (pid {pid}) and its children are not on Treadle: start it with 'treadle run'"
            ),
        }));
    }
    let view = View::of(family);
    match (watch, json) {
        (true, _) => follow(pid, view, json)?,
        (false, true) => text::print_json(&view.json())?,
        (false, false) => text::print(&view.page(&format!("{name} (pid {pid})")))?,
    }
    Ok(Ending::SUCCESS)
}

/// Until the process ends.
fn follow(pid: u32, mut view: View, json: bool) -> Result<()> {
    for line in 0.. {
        if json {
            text::print(&format!("{}\n", view.json()))?;
        } else if line % LINES_PER_HEADING == 0 {
            text::print(&row(RATE_HEADINGS.map(str::to_owned)))?;
        }
        let began = Instant::now();
        thread::sleep(WATCH_EVERY);
        let Some(root) = Process::find(pid) else { break };
        let earlier = std::mem::replace(&mut view, View::of(root.family()));
        if !json {
            text::print(&row(view.rates_since(&earlier, began.elapsed())))?;
        }
    }
    Ok(())
}

fn has_treadle(process: &Process) -> bool {
    let maps = fs::read(format!("/proc/{}/maps", process.pid)).unwrap_or_default();
    memchr::memmem::find(&maps, b"/libtreadle").is_some()
}

/// A forked child also holds its parent's.
fn live_reading(process: &Process) -> Option<Reading> {
    let (own_pid, nameless) = (u64::from(process.own_pid()), format!("{LIVE_FOLDER}/#"));
    let read = |link: io::Result<fs::DirEntry>| {
        let link = link.ok()?.path();
        fs::read_link(&link).ok()?.to_str()?.strip_prefix(&nameless)?;
        let mut bytes = [0; BYTES];
        File::open(link).ok()?.read_exact(&mut bytes).ok()?;
        Reading::parse(&bytes).filter(|reading| reading[Pid] == own_pid)
    };
    fs::read_dir(format!("/proc/{}/fd", process.pid)).ok()?.find_map(read)
}

const RATE_HEADINGS: [&str; 10] = [
    "loops/s",
    "teams/s",
    "tasks/s",
    "working",
    "spinning",
    "contended",
    "width",
    "contention",
    "budget",
    "elastic",
];

fn row<const N: usize>(cells: [String; N]) -> String {
    cells.map(|cell| format!("{cell:>11}")).concat() + "\n"
}

fn gauges(reading: &Reading) -> [String; 4] {
    let elastic = Some(reading[ElasticThreads]).filter(|&threads| threads > 0);
    [
        reading[Width].to_string(),
        if reading[Contended] > 0 { "yes" } else { "no" }.to_owned(),
        reading[Budget].to_string(),
        elastic.map_or("-".to_owned(), |threads| threads.to_string()),
    ]
}

fn fields(reading: &Reading) -> Map<String, Value> {
    let others = [
        ("repeated_page_faults", json!(reading[RepeatedFaults])),
        ("width", json!(reading[Width])),
        ("contention", json!(reading[Contended] > 0)),
        ("budget", json!(reading[Budget])),
        ("elastic_threads", json!(Some(reading[ElasticThreads]).filter(|&threads| threads > 0))),
    ];
    let counters = COUNTERS.into_iter().map(|(name, field)| (name, json!(reading[field])));
    counters.chain(others).map(|(name, value)| (name.to_owned(), value)).collect()
}

impl View {
    fn of(family: Vec<Process>) -> View {
        View(family.into_iter().filter_map(|it| live_reading(&it).map(|read| (it, read))).collect())
    }

    /// Counters add up. A gauge is the highest of any process's.
    fn total(&self) -> Reading {
        let readings = || self.0.iter().map(|(_, reading)| reading);
        let mut total = Reading::sum(readings());
        for gauge in [Width, Contended, Budget, ElasticThreads] {
            total[gauge] = readings().map(|reading| reading[gauge]).max().unwrap_or(0);
        }
        total
    }

    fn json(&self) -> Value {
        let processes = self.0.iter().map(|(process, reading)| {
            let mut fields = fields(reading);
            fields
                .extend([("pid".into(), json!(process.pid)), ("name".into(), json!(process.name))]);
            Value::Object(fields)
        });
        let mut report = fields(&self.total());
        report.insert("processes".into(), processes.collect());
        report.into()
    }

    fn page(&self, who: &str) -> String {
        let mut page = summary::lines(who, &self.total()).join("\n") + "\n";
        if !self.0.is_empty() {
            let headings = ["pid", "loops", "teams", "width", "contention", "budget", "elastic"];
            page += &format!("\n{}", row(headings.map(str::to_owned)));
        }
        for (process, reading) in &self.0 {
            let [pid, loops, teams] =
                [process.pid.into(), reading[Loops], reading[Teams]].map(|it| it.to_string());
            let [width, contention, budget, elastic] = gauges(reading);
            page += &row([pid, loops, teams, width, contention, budget, elastic]);
        }
        page
    }

    /// Times become cores. A worker that has ended takes nothing away.
    fn rates_since(&self, earlier: &View, span: Duration) -> [String; 10] {
        let rate = |field: Field| {
            let growth = self.0.iter().map(|(process, reading)| {
                let before = earlier.0.iter().find(|(other, _)| other.pid == process.pid);
                reading[field].saturating_sub(before.map_or(0, |(_, before)| before[field]))
            });
            growth.fold(0, u64::saturating_add) as f64 / span.as_secs_f64()
        };
        let [loops, teams, tasks] =
            [Loops, Teams, Tasks].map(|count| format!("{:.0}", rate(count)));
        let [working, spinning, contended] =
            [WorkingNs, SpinningNs, ContendedNs].map(|time| format!("{:.2}", rate(time) / 1e9));
        let [width, contention, budget, elastic] = gauges(&self.total());
        [loops, teams, tasks, working, spinning, contended, width, contention, budget, elastic]
    }
}
