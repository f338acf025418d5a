//! For tests: keeps a docs page's table of variables in step with the code's.

use std::{env, fs};

/// Checks the table in `page` that is marked as generated from `source`, or with `UPDATE_GENERATED=1`
/// rewrites it. A row is its variables, its default and its meaning.
pub fn check_table<'a>(
    page: &str,
    source: &str,
    rows: impl Iterator<Item = (&'a [&'a str], &'a str, &'a str)>,
) {
    const END: &str = "<!-- End of the generated table. -->\n";
    let start = format!("<!-- Generated from {source}. -->\n");
    let mut table = "\n| Variable | Default | Meaning |\n|---|---|---|\n".to_owned();
    for (variables, default, meaning) in rows {
        table += &format!("| `{}` | {default} | {meaning} |\n", variables.join("`, else `"));
    }
    let text = fs::read_to_string(page).unwrap();
    let (before, rest) = text.split_once(&start).unwrap();
    let (_, after) = rest.split_once(END).unwrap();
    let current = format!("{before}{start}{table}\n{END}{after}");
    if env::var_os("UPDATE_GENERATED").is_some_and(|value| value == "1") {
        fs::write(page, current).unwrap();
    } else {
        assert!(
            text == current,
            "{page} is stale: run `UPDATE_GENERATED=1 cargo test --workspace`"
        );
    }
}
