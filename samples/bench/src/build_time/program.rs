//! A generated program with any number of kernels, no two alike.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

/// A kernel and its launch. `NAME` and `SALT` are replaced.
const KINDS: [(&str, &str); 4] = [
    (
        "#[kernel]
fn NAME(x: &f32, y: &mut f32) {
    *y = (*y * SALT.0 + x).sqrt() + x.exp();
}",
        "NAME::launch(queue, 256, x.each(), y.each_mut())",
    ),
    (
        "#[kernel]
fn NAME(all: &[f32], x: &f32, y: &mut f32) {
    *y = all.iter().map(|other| 1.0 / ((other - x) * (other - x) + SALT.0)).sum();
}",
        "NAME::launch(queue, 256, x, x.each(), y.each_mut())",
    ),
    (
        "#[kernel]
fn NAME(#[index] [r, c]: [usize; 2], x: Grid<'_, f32>, y: &mut f32) {
    *y = (x[[r, c ^ 1]] + x[[r ^ 1, c]] + x[[r, c]]) * SALT.0;
}",
        "NAME::launch(queue, [16, 16], x.shaped([16, 16]), y.each_mut())",
    ),
    (
        "#[kernel(group = 64)]
fn NAME(#[index] group: &mut Group, x: &f32, y: &mut f32) {
    *y = x / group.reduce(x + SALT.0, |a, b| a + b);
}",
        "NAME::launch(queue, 256, x.each(), y.each_mut())",
    ),
];

pub struct Program {
    source: PathBuf,
    /// The constant in each kernel.
    salts: Vec<u64>,
    next_salt: u64,
    edits: usize,
}

impl Program {
    pub fn create(folder: &Path) -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let lock = fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock"));
        lock.context("this needs the source tree that the program was built in")?;
        let manifest = format!(
            "[package]\nname = \"kernels\"\nedition = \"2024\"\n\n\
             [[bin]]\nname = \"kernels\"\npath = \"main.rs\"\n\n\
             [dependencies]\ntercet.path = {:?}\n\n[workspace]\n",
            root.join("runtime/tercet")
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        // From the clock, so that no kernel is in the cache from an earlier run. Each fits an `f32`.
        let next_salt = SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as u64 % (1 << 23);
        Ok(Self {
            source: folder.join("main.rs"),
            salts: Vec::new(),
            next_salt,
            edits: 0,
        })
    }

    /// Replaces all its kernels by so many new ones.
    pub fn renew(&mut self, kernels: usize) -> Result<()> {
        self.salts = (self.next_salt..).take(kernels).collect();
        self.next_salt += kernels as u64;
        self.write()
    }

    /// Changes one kernel's constant, and adds a line that moves them all.
    pub fn edit(&mut self, round: usize) -> Result<()> {
        let kernel = round % self.salts.len();
        self.salts[kernel] = self.next_salt;
        self.next_salt += 1;
        self.edits += 1;
        self.write()
    }

    fn write(&self) -> Result<()> {
        let (mut text, mut names) = (String::from("use tercet::prelude::*;\n"), String::new());
        text += &"\n".repeat(self.edits);
        for (number, (salt, (kernel, launch))) in
            self.salts.iter().zip(KINDS.iter().cycle()).enumerate()
        {
            let parameters = "queue: &Queue, x: &Buffer<f32>, y: &mut Buffer<f32>";
            let both = format!(
                "\n{kernel}\n\nfn run_NAME({parameters}) -> tercet::Result<Event> {{\n    {launch}\n}}\n"
            );
            text += &both
                .replace("NAME", &format!("k{number}"))
                .replace("SALT", &salt.to_string());
            names += &format!("    run_k{number}(&queue, &x, &mut y)?;\n");
        }
        text += "\nfn main() -> tercet::Result<()> {\n";
        text += "    let (queue, x, mut y) = (Queue::new()?, Buffer::filled(256, 1.0), Buffer::filled(256, 1.0));\n";
        Ok(fs::write(
            &self.source,
            text + &names + "    queue.wait()\n}\n",
        )?)
    }
}
