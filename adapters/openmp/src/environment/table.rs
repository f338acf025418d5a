//! The one list of variables. It drives the reading and `OMP_DISPLAY_ENV`, and a test renders it into
//! `docs/settings.md`.

use treadle_common::value;

use super::syntax::{self, MAX_INT, number, word};
use super::{Environment, Family, Icvs, Offload, RunSchedule, SUPPORTED_LEVELS, Teams, snapshot};
use crate::memory::{self, DEFAULT_ALLOCATOR};
use crate::places::{Binding, kmp_affinity, list};
use crate::pool::MAX_TEAM;

pub fn defaults() -> Environment {
    Environment {
        thread_counts: Vec::new(),
        icvs: Icvs {
            num_threads: 0,
            has_default_count: true,
            thread_limit: MAX_INT,
            max_active_levels: 1,
            dynamic: false,
            run_schedule: None,
            team_binding: Binding::Off,
            minds_affinity: false,
            default_device: 0,
            default_allocator: DEFAULT_ALLOCATOR,
        },
        nested: None,
        max_active_levels: None,
        bindings: Vec::new(),
        places_when_read: Vec::new(),
        affinity_format: Family::of_process().affinity_format().into(),
        display_affinity: false,
        display: "false",
        allocator: None,
        deterministic_reduction: false,
        cancellation: false,
        max_task_priority: 0,
        num_teams: 0,
        teams_thread_limit: 0,
        target_offload: Offload::Default,
        teams: Teams::Strict,
        stack_size: 0,
        least_stack_size: 0,
        wait_policy: "auto",
    }
}

/// A variable's value, clean and as it was, and the CPUs that the process may use.
pub struct Given<'a> {
    pub variable: &'static str,
    pub text: &'a str,
    pub raw: &'a [u8],
    pub cpus: &'a [usize],
}

pub struct Row {
    /// The first that has a valid value wins.
    pub variables: &'static [&'static str],
    /// If so, a bad value is the core's to warn about.
    pub core_reads: bool,
    pub default: &'static str,
    #[cfg_attr(not(test), expect(dead_code))]
    pub doc: &'static str,
    /// Stores a value, or says what is wrong with it and stores nothing.
    pub apply: fn(&mut Environment, Given) -> Result<(), String>,
    pub show: fn(&Environment) -> String,
}

impl Row {
    /// The specification's name, if there is one.
    pub fn name(&self) -> &'static str {
        self.variables.iter().find(|name| name.starts_with("OMP_")).unwrap_or(&self.variables[0])
    }
}

fn upper(value: impl ToString) -> String {
    value.to_string().to_uppercase()
}

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(",")
}

pub const ROWS: &[Row] = &[
    Row {
        variables: &["TREADLE_NUM_THREADS", "OMP_NUM_THREADS"],
        core_reads: true,
        default: "the usable cores",
        doc: "Threads in a team: 1 to 1024. A list such as `4,2` gives a count per nesting level, \
              and turns nesting on.",
        apply: |env, given| {
            env.thread_counts = value::counts(given.text, MAX_TEAM)?;
            env.icvs.has_default_count = given.variable == "OMP_NUM_THREADS";
            Ok(())
        },
        show: |env| joined(&env.thread_counts, u32::to_string),
    },
    Row {
        variables: &["TREADLE_OMP_TEAMS"],
        core_reads: false,
        default: "strict",
        doc: "`strict`: a caller keeps its threads, member by member, between its regions. \
              `flexible`: callers share threads, and one that has finished its own member runs \
              members that nobody has started, so `threadprivate` values do not last between regions.",
        apply: |env, given| {
            env.teams = match word(given.text, &["strict", "flexible"])? {
                "flexible" => Teams::Flexible,
                _ => Teams::Strict,
            };
            Ok(())
        },
        show: |env| upper(format!("{:?}", env.teams)),
    },
    Row {
        variables: &["OMP_DYNAMIC"],
        core_reads: false,
        default: "false",
        doc: "Boolean. Lets a team shrink when the system refuses a thread. It never follows the load.",
        apply: |env, given| value::boolean(given.text).map(|on| env.icvs.dynamic = on),
        show: |env| upper(env.icvs.dynamic),
    },
    Row {
        variables: &["OMP_THREAD_LIMIT"],
        core_reads: false,
        default: "no limit",
        doc: "The most threads at work under one initial thread, nested teams included.",
        apply: |env, given| number(given.text, 1).map(|limit| env.icvs.thread_limit = limit),
        show: |env| env.icvs.thread_limit.to_string(),
    },
    Row {
        variables: &["OMP_MAX_ACTIVE_LEVELS"],
        core_reads: false,
        default: "255 if nesting is on, else 1",
        doc: "How many nested regions may have more than one thread. Above 255 counts as 255.",
        apply: |env, given| {
            let levels = number(given.text, 0)?;
            env.max_active_levels = Some(levels.try_into().unwrap_or(SUPPORTED_LEVELS));
            Ok(())
        },
        show: |env| env.icvs.max_active_levels.to_string(),
    },
    Row {
        variables: &["OMP_NESTED"],
        core_reads: false,
        default: "on only with a list of counts or policies",
        doc: "Boolean. Turns nesting on or off. `OMP_MAX_ACTIVE_LEVELS` overrides it.",
        apply: |env, given| value::boolean(given.text).map(|on| env.nested = Some(on)),
        show: |env| upper(env.icvs.max_active_levels > 1),
    },
    Row {
        variables: &["OMP_SCHEDULE"],
        core_reads: false,
        default: "`dynamic,1` for libgomp's programs, `static` for libomp's",
        doc: "For `schedule(runtime)`: `[modifier:]kind[,chunk]`. The kind is `static`, `dynamic`, \
              `guided` or `auto`, and the modifier `monotonic` or `nonmonotonic`.",
        apply: |env, given| {
            syntax::schedule(given.text).map(|new| env.icvs.run_schedule = Some(new))
        },
        show: |env| {
            let RunSchedule { kind, monotonic, chunk } = env.icvs.schedule();
            let modifier = if monotonic { "monotonic:" } else { "" };
            let chunk = if chunk > 0 { format!(",{chunk}") } else { String::new() };
            upper(format!("{modifier}{}{chunk}", kind.name()))
        },
    },
    Row {
        variables: &["OMP_PROC_BIND"],
        core_reads: false,
        default: "true if places are given, else false",
        doc: "A boolean, or one of `primary`, `close` and `spread` per nesting level. `true` is \
              `close`, or `spread` for libomp's programs. \
              With `false`, places and `proc_bind` clauses are ignored.",
        apply: |env, given| syntax::bindings(given.text).map(|list| env.bindings = list),
        show: |env| match &env.bindings[..] {
            [] => upper(false),
            bindings => joined(bindings, |binding| upper(binding.name())),
        },
    },
    Row {
        variables: &["OMP_PLACES", "GOMP_CPU_AFFINITY"],
        core_reads: false,
        default: "if threads are bound, a place per CPU, or per core for libomp's programs",
        doc: "`threads`, `cores`, `ll_caches`, `numa_domains` or `sockets`, with an optional count \
              as in `cores(4)`; or a list such as `{0,1},{2:2}:3:2`, of at most 8192 entries. \
              `GOMP_CPU_AFFINITY` lists CPUs, \
              as in `0 3 8-14:2`. CPUs outside the affinity mask are left out.",
        apply: |env, given| {
            let parse = if given.variable == "OMP_PLACES" { list::places } else { list::cpus };
            parse(given.text, given.cpus).map(|places| env.places_when_read = places)
        },
        show: |env| {
            joined(&env.places_when_read, |place| {
                format!("{{{}}}", joined(place, usize::to_string))
            })
        },
    },
    Row {
        variables: &["KMP_AFFINITY"],
        core_reads: false,
        default: "unset",
        doc: "`[modifier,...]type[,permute][,offset]`, in place of the two rows above. The type is \
              `compact`, `scatter`, `balanced`, `explicit` with `proclist=[...]`, `none` or \
              `disabled`. Of the other modifiers, only `granularity` has an effect. As on libgomp, \
              a process that has no other runtime ignores it.",
        apply: |env, given| {
            if !Family::Gnu.is_alone()
                && let Some((binding, places)) = kmp_affinity::parse(given.text, given.cpus)?
            {
                (env.bindings, env.places_when_read) = (vec![binding], places);
            }
            Ok(())
        },
        show: |_| snapshot::look_up("KMP_AFFINITY").unwrap_or_default().to_string_lossy().into(),
    },
    Row {
        variables: &["OMP_DISPLAY_AFFINITY"],
        core_reads: false,
        default: "false",
        doc: "Boolean. A thread prints its affinity when it starts on a region, if that has changed.",
        apply: |env, given| value::boolean(given.text).map(|on| env.display_affinity = on),
        show: |env| upper(env.display_affinity),
    },
    Row {
        variables: &["OMP_AFFINITY_FORMAT"],
        core_reads: false,
        default: "the stock runtime's",
        doc: "The line that it prints, with the specification's fields.",
        apply: |env, given| {
            env.affinity_format = given.raw.to_vec();
            Ok(())
        },
        show: |env| String::from_utf8_lossy(&env.affinity_format).into(),
    },
    Row {
        variables: &["TREADLE_STACK_SIZE", "OMP_STACKSIZE", "GOMP_STACKSIZE"],
        core_reads: true,
        default: "the larger of 8 MiB and `ulimit -s`",
        doc: "Each worker's stack, as [for the rest of the pool](settings.md).",
        apply: |env, given| value::stack_size(given.text).map(|bytes| env.stack_size = bytes),
        show: |env| format!("{}K", env.stack_size.div_ceil(1024)),
    },
    Row {
        variables: &["KMP_STACKSIZE"],
        core_reads: true,
        default: "unset",
        doc: "Raises that size, but never lowers it. A bare number is bytes.",
        apply: |env, given| {
            value::least_stack_size(given.text).map(|bytes| env.least_stack_size = bytes)
        },
        show: |env| format!("{}K", env.least_stack_size.div_ceil(1024)),
    },
    Row {
        variables: &["KMP_DETERMINISTIC_REDUCTION"],
        core_reads: false,
        default: "false",
        doc: "Boolean. Reductions built by Clang or Intel fold their values in a fixed order.",
        apply: |env, given| value::boolean(given.text).map(|on| env.deterministic_reduction = on),
        show: |env| upper(env.deterministic_reduction),
    },
    Row {
        variables: &["TREADLE_WAIT_POLICY", "OMP_WAIT_POLICY"],
        core_reads: true,
        default: "auto",
        doc: "How idle threads wait: `auto`, `active` or `passive`, as for the rest of the pool.",
        apply: |env, given| {
            word(given.text, &["auto", "active", "passive"]).map(|policy| env.wait_policy = policy)
        },
        show: |env| upper(env.wait_policy),
    },
    Row {
        variables: &["OMP_CANCELLATION"],
        core_reads: false,
        default: "false",
        doc: "Boolean. Makes `cancel` constructs take effect.",
        apply: |env, given| value::boolean(given.text).map(|on| env.cancellation = on),
        show: |env| upper(env.cancellation),
    },
    Row {
        variables: &["OMP_MAX_TASK_PRIORITY"],
        core_reads: false,
        default: "0",
        doc: "The highest value that a `priority` clause can have.",
        apply: |env, given| number(given.text, 0).map(|most| env.max_task_priority = most as i32),
        show: |env| env.max_task_priority.to_string(),
    },
    Row {
        variables: &["OMP_ALLOCATOR"],
        core_reads: false,
        default: "omp_default_mem_alloc",
        doc: "The default allocator: the name of a predefined one, or a memory space with traits, as \
              in `omp_default_mem_space:alignment=64,pool_size=1048576`.",
        apply: |env, given| {
            env.icvs.default_allocator = memory::allocator_from_text(given.text)?;
            let is_own = env.icvs.default_allocator > memory::LAST_PREDEFINED;
            env.allocator = is_own.then(|| given.text.to_owned());
            Ok(())
        },
        show: |env| {
            let predefined = || memory::name_of(env.icvs.default_allocator).to_owned();
            env.allocator.clone().unwrap_or_else(predefined)
        },
    },
    Row {
        variables: &["OMP_NUM_TEAMS"],
        core_reads: false,
        default: "unset",
        doc: "Teams in a league that has no `num_teams` clause.",
        apply: |env, given| number(given.text, 1).map(|count| env.num_teams = count),
        show: |env| env.num_teams.to_string(),
    },
    Row {
        variables: &["OMP_TEAMS_THREAD_LIMIT"],
        core_reads: false,
        default: "unset",
        doc: "The thread limit of each team of a league that has no `thread_limit` clause.",
        apply: |env, given| number(given.text, 1).map(|limit| env.teams_thread_limit = limit),
        show: |env| env.teams_thread_limit.to_string(),
    },
    Row {
        variables: &["OMP_DEFAULT_DEVICE"],
        core_reads: false,
        default: "0",
        doc: "The device of a `target` construct that names none. The host is 0, and the only one.",
        apply: |env, given| number(given.text, 0).map(|id| env.icvs.default_device = id as i32),
        show: |env| env.icvs.default_device.to_string(),
    },
    Row {
        variables: &["OMP_TARGET_OFFLOAD"],
        core_reads: false,
        default: "default",
        doc: "`default` and `disabled` run every `target` region on the host. `mandatory` aborts \
              at one that asks for another device.",
        apply: |env, given| {
            let all = [Offload::Disabled, Offload::Default, Offload::Mandatory];
            value::choice(given.text, &all, offload_name).map(|new| env.target_offload = new)
        },
        show: |env| upper(offload_name(env.target_offload)),
    },
    Row {
        variables: &["OMP_DISPLAY_ENV"],
        core_reads: false,
        default: "false",
        doc: "A boolean, or `verbose`, which is the same as true. Prints these values at first use.",
        apply: |env, given| {
            env.display = match value::boolean(given.text) {
                Ok(true) => "true",
                Ok(false) => "false",
                Err(_) => word(given.text, &["true", "false", "verbose"])?,
            };
            Ok(())
        },
        show: |env| upper(env.display),
    },
];

fn offload_name(offload: Offload) -> &'static str {
    ["disabled", "default", "mandatory"][offload as usize]
}
