use std::fs;

#[test]
fn the_committed_header_is_current() {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../include/treadle.h");
    let generated = fs::read(concat!(env!("OUT_DIR"), "/treadle.h")).unwrap();
    if std::env::var_os("UPDATE_GENERATED").is_some_and(|value| value == "1") {
        fs::write(committed, &generated).unwrap();
    }
    let is_current = fs::read(committed).unwrap() == generated;
    assert!(is_current, "include/treadle.h is stale: run `UPDATE_GENERATED=1 cargo test`");
}
