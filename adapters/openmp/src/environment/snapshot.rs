//! When the variables count. libgomp reads its own as it loads, and LLVM's runtime at its first use,
//! and packages change them in between. Treadle keeps the values from whichever comes first.

use std::ffi::OsString;

use once_cell::race::OnceBox;

static SNAPSHOT: OnceBox<Vec<(OsString, OsString)>> = OnceBox::new();

fn is_read_by_libgomp(name: &[u8]) -> bool {
    name.starts_with(b"OMP_") || name.starts_with(b"GOMP_")
}

/// Only the first call counts.
pub fn take() {
    SNAPSHOT.get_or_init(|| {
        let all = std::env::vars_os();
        Box::new(all.filter(|(name, _)| is_read_by_libgomp(name.as_encoded_bytes())).collect())
    });
}

/// The value in the snapshot, if there is one for such a variable, and else the current one.
pub fn look_up(name: &str) -> Option<OsString> {
    match SNAPSHOT.get().filter(|_| is_read_by_libgomp(name.as_bytes())) {
        Some(kept) => kept.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
        None => std::env::var_os(name),
    }
}
