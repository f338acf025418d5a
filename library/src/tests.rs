use std::fs;
use std::path::Path;

#[test]
fn the_committed_headers_are_current() {
    for committed in ["include/treadle.h", "adapters/treadle_internal.h"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(committed);
        let generated =
            fs::read(Path::new(env!("OUT_DIR")).join(path.file_name().unwrap())).unwrap();
        if std::env::var_os("UPDATE_GENERATED").is_some_and(|value| value == "1") {
            fs::write(&path, &generated).unwrap();
        }
        let is_current = fs::read(&path).unwrap() == generated;
        assert!(is_current, "{committed} is stale: run `UPDATE_GENERATED=1 cargo test`");
    }
}
