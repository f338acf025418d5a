use super::table::{ROWS, defaults};
use super::*;

fn read(variables: &[(&str, &str)]) -> (Environment, Vec<String>) {
    let lookup = |name: &str| Some(variables.iter().find(|(known, _)| *known == name)?.1.into());
    Environment::read(lookup, &[0, 1, 2, 3, 4, 5, 6, 7])
}

#[track_caller]
fn shown(variables: &[(&str, &str)], name: &str) -> String {
    let (environment, warnings) = read(variables);
    assert_eq!(warnings, [""; 0]);
    (ROWS.iter().find(|row| row.variables.contains(&name)).unwrap().show)(&environment)
}

#[test]
fn values_are_read_through_case_and_padding() {
    for (name, text, expected) in [
        ("OMP_NUM_THREADS", "4.0 , 2", "4,2"),
        ("OMP_NUM_THREADS", "2,128", "2,128"),
        ("OMP_NUM_THREADS", "3,,5,", "3,3,5"),
        ("OMP_CANCELLATION", ".true.", "TRUE"),
        ("OMP_THREAD_LIMIT", "4294967295", "2147483647"),
        ("TREADLE_OMP_TEAMS", "flexible", "FLEXIBLE"),
        ("OMP_DYNAMIC", "yes", "TRUE"),
        ("OMP_THREAD_LIMIT", "6.0", "6"),
        ("OMP_MAX_ACTIVE_LEVELS", "0", "0"),
        ("OMP_MAX_ACTIVE_LEVELS", "1000", "255"),
        ("OMP_SCHEDULE", "monotonic : guided , 4", "MONOTONIC:GUIDED,4"),
        ("OMP_SCHEDULE", "static", "STATIC"),
        ("OMP_PROC_BIND", "spread, master", "SPREAD,PRIMARY"),
        ("OMP_PLACES", "{0:2}:3:2", "{0,1},{2,3},{4,5}"),
        ("OMP_PLACES", "{6, 7}:4:-2, !{2,3}", "{6,7},{4,5},{0,1}"),
        ("OMP_PLACES", "1,{7:3:-1,!6},6:4", "{1},{5,7},{6},{7}"),
        ("OMP_PLACES", "threads(1)", "{0}"),
        ("GOMP_CPU_AFFINITY", "3 0, 4-9:2", "{3},{0},{4},{6}"),
        ("KMP_STACKSIZE", "1048576", "1024K"),
        ("OMP_STACKSIZE", "1m", "1024K"),
        ("OMP_ALLOCATOR", "omp_const_mem_alloc", "omp_const_mem_alloc"),
        ("OMP_TARGET_OFFLOAD", "mandatory", "MANDATORY"),
        ("OMP_DISPLAY_ENV", "verbose", "VERBOSE"),
    ] {
        for text in [text.to_owned(), format!(" {}\r\n", text.to_uppercase())] {
            assert_eq!(shown(&[(name, &text)], name), expected, "{name}={text}");
        }
    }
    let name = "OMP_AFFINITY_FORMAT";
    assert_eq!(shown(&[(name, " 'thread' #%n ")], name), " 'thread' #%n ");
}

#[test]
fn a_bad_value_gets_one_warning_and_the_default() {
    let own = ROWS.iter().filter(|row| !row.core_reads && row.name() != "OMP_AFFINITY_FORMAT");
    for &name in own.flat_map(|row| row.variables) {
        assert_eq!(read(&[(name, " \r")]), (defaults(), vec![]));
        for text in ["many", "-1", "2.5", "{0", "static,x", "{0}:99999999999", "cores(0)", "0-"] {
            let (environment, warnings) = read(&[(name, text)]);
            assert_eq!((environment, warnings.len()), (defaults(), 1), "{name}={text}");
            assert!(warnings[0].contains(&format!("{name}=\"{text}\"")), "{warnings:?}");
        }
    }
    assert!(read(&[("OMP_PLACES", "{8},{9}")]).1[0].contains("affinity mask"));
    assert!(read(&[("OMP_THREAD_LIMIT", "1,000")]).1[0].contains("a whole number"));
}

#[test]
fn a_short_list_of_places_cannot_ask_for_much_memory() {
    for (name, text) in [
        ("OMP_PLACES", "{0:8192}:8192".to_owned()),
        ("OMP_PLACES", "0:8192,".repeat(2)),
        ("OMP_PLACES", "!{0:8192},".repeat(200) + "0"),
        ("GOMP_CPU_AFFINITY", "0-65535 ".repeat(2)),
    ] {
        let (environment, warnings) = read(&[(name, &text)]);
        assert_eq!(environment, defaults());
        assert!(warnings[0].contains("too large"), "{warnings:?}");
    }
    assert_eq!(shown(&[("OMP_PLACES", "{7:8}:1024:8")], "OMP_PLACES"), "{7}");
    assert_eq!(shown(&[("OMP_PLACES", "0,1,0,0,!0,!0")], "OMP_PLACES"), "{1},{0}");
    assert_eq!(shown(&[("GOMP_CPU_AFFINITY", "6-65535")], "OMP_PLACES"), "{6},{7}");
}

#[test]
fn the_core_warns_about_what_it_reads() {
    for &name in ROWS.iter().filter(|row| row.core_reads).flat_map(|row| row.variables) {
        assert_eq!(read(&[(name, "many")]), (defaults(), vec![]));
    }
    let (environment, warnings) = read(&[("MKL_NUM_THREADS", "2"), ("OMP_NUM_THREADS", "many")]);
    assert_eq!((environment, warnings.len()), (defaults(), 1));
}

#[test]
fn variables_that_depend_on_each_other() {
    let (list, levels) = (("OMP_NUM_THREADS", "4,2"), "OMP_MAX_ACTIVE_LEVELS");
    assert_eq!(shown(&[list], levels), "255");
    assert_eq!(shown(&[list, ("OMP_NESTED", "false")], levels), "1");
    assert_eq!(shown(&[("OMP_NESTED", "false"), (levels, "3")], levels), "3");
    assert_eq!(shown(&[list, ("TREADLE_NUM_THREADS", "3")], "OMP_NUM_THREADS"), "3");
    assert_eq!(shown(&[("OMP_PLACES", "0")], "OMP_PROC_BIND"), "TRUE");
    assert_eq!(shown(&[("OMP_PLACES", "0"), ("OMP_PROC_BIND", "false")], "OMP_PLACES"), "");
    assert_eq!(read(&[("OMP_PROC_BIND", "true")]).0.places_when_read.len(), 8);
}

#[test]
fn kmp_affinity_overrides_the_standard_variables() {
    for (text, binding, places) in [
        ("granularity=fine,proclist=[3,0-4:2,{6,7},9],explicit", "INTEL", "{3},{0},{2},{4},{6,7}"),
        ("verbose, disabled", "FALSE", ""),
        ("noverbose", "TRUE", "{5}"),
    ] {
        let variables = [("KMP_AFFINITY", text), ("OMP_PLACES", "5")];
        assert_eq!(shown(&variables, "OMP_PROC_BIND"), binding);
        assert_eq!(shown(&variables, "OMP_PLACES"), places);
    }
    assert_eq!(
        read(&[("KMP_AFFINITY", "granularity=fine,compact,1,0")]).0.places_when_read.len(),
        8
    );
}

#[test]
fn the_documented_table_is_current() {
    treadle_common::documented::check_table(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md"),
        "adapters/openmp/src/environment/table.rs",
        ROWS.iter().map(|row| (row.variables, row.default, row.doc)),
    );
}
