//! The input is a name, on its way into a trace or a drawing of a graph.

#![no_main]

#[path = "../../../src/observe/cpp_names.rs"]
mod cpp_names;
#[path = "../../../src/graphs/dot_text.rs"]
mod dot_text;

/// What Graphviz shows for the inside of a quoted label. Panics where it would stop or refuse.
fn shown_by_graphviz(mut label: &str) -> String {
    let (mut shown, mut in_string) = (String::new(), 0);
    while let Some(first) = label.chars().next() {
        let escapes =
            [("\\\"", "\""), ("\\\\", "\\"), ("\\n", "\n"), ("&amp;", "&"), ("\" + \"", "")];
        let escape = escapes.into_iter().find(|(written, _)| label.starts_with(written));
        assert!(escape.is_some() || !"\"\\&".contains(first), "{label:?}");
        let plain = &label[..first.len_utf8()];
        let (written, meant) = escape.unwrap_or((plain, plain));
        in_string = if meant.is_empty() { 0 } else { in_string + written.len() };
        assert!(in_string < 16 << 10);
        shown += meant;
        label = &label[written.len()..];
    }
    shown
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let name = String::from_utf8_lossy(input);

    let is_unprintable = |c: char| (c.is_control() && c != '\n') || "\u{fffe}\u{ffff}".contains(c);
    let spell = |c: char| if is_unprintable(c) { c.escape_unicode().to_string() } else { c.into() };
    let shown = shown_by_graphviz(&dot_text::Text(&name).to_string());
    assert_eq!(shown, name.chars().map(spell).collect::<String>());

    let short = cpp_names::shorten(&name);
    assert!(short.len() <= name.len() && !short.contains(char::is_whitespace));
    if name.chars().all(|c| c.is_ascii_uppercase() || c == ':') {
        assert_eq!(short, name);
    }
});
