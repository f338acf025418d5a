//! Tests on made-up `/proc` and `/sys` trees.

mod fast_cores;
mod layout;
mod load;
mod quota;

use std::fs;
use std::path::Path;
use tempfile::TempDir;

struct Tree(TempDir);

impl Tree {
    fn new() -> Tree {
        Tree(TempDir::new().unwrap())
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let file = self.root().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, contents).unwrap();
    }
}

fn cpus(count: usize) -> Vec<usize> {
    (0..count).collect()
}
