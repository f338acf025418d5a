use super::table::{DEFAULTS, ROWS};
use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::os::unix::ffi::OsStringExt;

fn read<V: AsRef<[u8]>>(environment: &[(&str, V)]) -> (Settings, Vec<String>) {
    Settings::read(|name| {
        let (_, value) = environment.iter().find(|(known, _)| *known == name)?;
        Some(OsString::from_vec(value.as_ref().to_vec()))
    })
}

#[track_caller]
fn accepted(variable: &str, value: impl AsRef<[u8]>) -> Settings {
    let (settings, warnings) = read(&[(variable, value)]);
    assert_eq!(warnings, [""; 0]);
    settings
}

/// Returns the one warning.
#[track_caller]
fn rejected(variable: &str, value: impl AsRef<[u8]>) -> String {
    let (settings, mut warnings) = read(&[(variable, value)]);
    assert_eq!((settings, warnings.len()), (DEFAULTS, 1), "{warnings:?}");
    warnings.remove(0)
}

fn chosen<T>(value: T, variable: &'static str) -> Option<Chosen<T>> {
    Some(Chosen { value, variable })
}

fn variables() -> Vec<&'static str> {
    ROWS.iter().flat_map(|row| row.variables).copied().collect()
}

const SAMPLE: [(&str, &str); 8] = [
    ("ATEN_THREADING", "SERIAL"),
    ("OMP_NUM_THREADS", "3"),
    ("TREADLE_NUM_INTEROP_THREADS", "5"),
    ("TREADLE_POOLS", "separate"),
    ("OMP_WAIT_POLICY", "passive"),
    ("TREADLE_PIN", "true"),
    ("GOMP_STACKSIZE", "16M"),
    ("TREADLE_VERBOSE", "on"),
];

#[test]
fn every_setting_is_read_through_case_and_padding() {
    let expected = Settings {
        backend: chosen(Backend::Serial, "ATEN_THREADING"),
        num_threads: chosen(3, "OMP_NUM_THREADS"),
        interop_threads: chosen(5, "TREADLE_NUM_INTEROP_THREADS"),
        pools: Pools::Separate,
        wait_policy: WaitPolicy::Passive,
        pin: true,
        stack_size: Some(16 << 20),
        verbose: true,
        ..DEFAULTS
    };
    for (before, after) in [("", ""), (" \t", " \r\n")] {
        for case in [str::to_lowercase, str::to_uppercase] {
            let padded = SAMPLE.map(|(name, value)| (name, [before, &case(value), after].concat()));
            assert_eq!(read(&padded), (expected.clone(), vec![]), "{padded:?}");
        }
    }
}

#[test]
fn empty_is_unset() {
    for variable in variables() {
        for value in ["", " ", "\r\n"] {
            assert_eq!(accepted(variable, value), DEFAULTS);
        }
    }
}

#[test]
fn counts() {
    let variable = "OMP_NUM_THREADS";
    let count = |text| accepted(variable, text).num_threads.unwrap().value;
    for text in ["4", "+4", "04", "4.0", "4e+00", "4,2", "4 , 2,1", "4,128", "4,", "4,,2"] {
        assert_eq!(count(text), 4, "{text}");
    }
    assert_eq!([count("1"), count("1024")], [1, MAX_THREADS]);
    for text in
        "2.5|0|-1|1025|99999|1e999|four|nan|inf|4 2|4x|0x4|,4|,|4,x|4,-1|'4'|4 # cores".split('|')
    {
        let warning = rejected(variable, text);
        assert!(warning.contains(&format!("{variable}=\"{text}\"")), "{warning}");
        assert!(warning.contains("1 to 1024"), "{warning}");
    }
    for text in ["1,000", "4,0", "2,2000"] {
        assert!(rejected(variable, text).contains("for each nesting level"), "{text}");
    }
}

#[test]
fn stack_sizes() {
    let size = |text| accepted("OMP_STACKSIZE", text).stack_size.unwrap();
    for text in ["2048", "2048.0", "2097152B", "2048 k", "2048KiB", "2M", "+2 mb", "2 MiB"] {
        assert_eq!(size(text), 2 << 20, "{text}");
    }
    assert_eq!([size("128"), size("0.125G"), size("16GB")], [128 << 10, 128 << 20, 16 << 30]);
    assert_eq!(size("8388608"), 8 << 30);
    for text in ["0", "127", "-8M", "1e30G", "8X", "M", "1,5M", "unlimited"] {
        assert!(rejected("OMP_STACKSIZE", text).contains("a size from 128 KiB"), "{text}");
    }
}

#[test]
fn booleans() {
    for (on, off) in
        [("1", "0"), ("1.0", "0.0"), ("True", "False"), ("ON", "OFF"), ("yes", "n"), (".T.", "f")]
    {
        assert!(accepted("TREADLE_PIN", on).pin, "{on}");
        assert!(!accepted("TREADLE_PIN", off).pin, "{off}");
    }
    for text in ["2", "-1", "maybe"] {
        assert!(rejected("TREADLE_PIN", text).ends_with("using the default (off)"));
    }
}

#[test]
fn a_bad_value_gives_way_to_the_next_valid_one() {
    let (settings, warnings) = read(&[
        ("TREADLE_NUM_THREADS", "four"),
        ("MKL_NUM_THREADS", "0"),
        ("OMP_NUM_THREADS", "2"),
    ]);
    assert_eq!(settings.num_threads, chosen(2, "OMP_NUM_THREADS"));
    let rest = "expected a whole number from 1 to 1024; using OMP_NUM_THREADS=\"2\"";
    assert_eq!(
        warnings,
        [
            format!("ignoring TREADLE_NUM_THREADS=\"four\": {rest}"),
            format!("ignoring MKL_NUM_THREADS=\"0\": {rest}"),
        ]
    );
}

#[test]
fn a_shadowed_variable_is_not_read() {
    let (settings, warnings) = Settings::read(|name| {
        assert_ne!(name, "OMP_NUM_THREADS");
        (name == "MKL_NUM_THREADS").then(|| "6".into())
    });
    assert_eq!((settings.num_threads, warnings), (chosen(6, "MKL_NUM_THREADS"), vec![]));
}

#[test]
fn a_warning_escapes_only_what_would_break_the_line() {
    let warning = rejected("TREADLE_POOLS", b"a\r\nb\x1B\xE9");
    assert!(warning.contains(r#"="a\r\nb\u{1b}\xe9":"#), "{warning}");
    let text = r#"l'été "cha\ud" 四 कुछ"#;
    assert!(rejected("TREADLE_POOLS", text).contains(text));
}

#[test]
fn backend_names() {
    for (index, backend) in Backend::ALL.into_iter().enumerate() {
        assert_eq!(backend as usize, index);
        assert_eq!(Backend::parse(backend.name()), Ok(backend));
        assert_eq!(Backend::named(&backend.name().to_lowercase()), Some(backend));
    }
    assert_eq!(Backend::parse(" serial\n"), Ok(Backend::Serial));
    for name in ["HOST", "OPENMP", "NATIV", "NATIVE_TBB", ""] {
        let message =
            format!("unknown backend \"{name}\": expected one of NATIVE, SERIAL, MOBILE, OMP, TBB");
        assert_eq!(Backend::parse(name), Err(message));
        assert_eq!(Backend::named(name), None);
    }
}

#[test]
fn a_path_keeps_its_bytes() {
    for (given, path) in [
        (&b"Trace.json"[..], &b"Trace.json"[..]),
        (b" run #1.json\r\n", b"run #1.json"),
        (b"caf\xe9'", b"caf\xe9'"),
    ] {
        let path = OsString::from_vec(path.to_vec());
        assert_eq!(accepted("TREADLE_TRACE", given).trace, Some(path.into()));
    }
    assert_eq!(accepted("TREADLE_TRACE", "0").trace, None);
    assert!(rejected("TREADLE_TRACE", "1").contains("the name of a file"));
}

#[test]
fn the_stated_defaults_are_the_real_ones() {
    let stated = ROWS.iter().filter(|row| !row.default.starts_with("the "));
    let environment: Vec<_> = stated.map(|row| (row.variables[0], row.default)).collect();
    assert_eq!(environment.len(), 6);
    assert_eq!(read(&environment), (DEFAULTS, vec![]));
}

#[test]
fn the_documented_table_is_current() {
    treadle_common::documented::check_table(
        concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md"),
        "src/settings/table.rs",
        ROWS.iter().map(|row| (row.variables, row.default, row.doc)),
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_value_is_used_in_range_or_warned_about_on_one_line(
        variable in prop::sample::select(variables()),
        value in prop_oneof![
            any::<Vec<u8>>(),
            "[-+0-9.,eKMGiB \"\n\u{2028}é]{0,6}".prop_map(String::into_bytes),
        ],
    ) {
        let (settings, warnings) = read(&[(variable, value)]);
        for count in [settings.num_threads, settings.interop_threads].into_iter().flatten() {
            prop_assert!((1..=MAX_THREADS).contains(&count.value));
        }
        prop_assert!(settings.stack_size.is_none_or(|size| value::STACK_SIZES.contains(&size)));
        prop_assert!(warnings.len() <= 1);
        for warning in warnings {
            prop_assert_eq!(&settings, &DEFAULTS);
            prop_assert!(warning.contains(variable));
            let breaks_line = |c: char| c.is_control() || c == '\u{2028}';
            prop_assert!(!warning.contains(breaks_line));
        }
    }
}
