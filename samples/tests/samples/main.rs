//! Runs the executable as a user would, on every device that it lists.

mod cg;
mod edges;
mod md;
mod numeric;
mod trace;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// An empty folder to run the samples in.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("samples")
            .join(name);
        if path.exists() {
            fs::remove_dir_all(&path).unwrap();
        }
        fs::create_dir_all(&path).unwrap();
        Self(path)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn devices(&self) -> Vec<String> {
        let listing = self.succeed("devices");
        let names = listing.lines().filter_map(|line| line.split(' ').next());
        let names: Vec<String> = names.map(str::to_owned).collect();
        assert_eq!(names.last().unwrap(), "host");
        let expected = std::env::var("TERCET_TEST_EXPECT").unwrap_or_default();
        let parts = Vec::from_iter(expected.split(','));
        // `cpu` is expected only of a build that has images.
        let drivers = [
            ("cpu", "\ncpu "),
            ("pocl", "Portable Computing"),
            ("intel-opencl", "Intel(R) OpenCL"),
            ("cuda-double", "test double"),
        ];
        for (part, words) in drivers.into_iter().filter(|_| parts.contains(&"cpu")) {
            assert!(
                !parts.contains(&part) || format!("\n{listing}").contains(words),
                "no {part} in {listing}"
            );
        }
        names
    }

    /// Returns stdout.
    #[track_caller]
    fn succeed(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success(),
            "`{arguments}`: {}: {stderr}",
            output.status
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn fail(&self, arguments: &str, message: &str) {
        let output = self.run(arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            matches!(output.status.code(), Some(1 | 2)),
            "`{arguments}`: {}: {stderr}",
            output.status
        );
        assert!(stderr.contains(message), "`{arguments}`: {stderr}");
    }

    /// The fastest device that is no test double.
    fn fastest(&self) -> &'static str {
        match self.devices().iter().any(|device| device == "cpu") {
            true => "cpu",
            false => "host",
        }
    }

    /// The first line on stderr of a long run, which is then ended.
    fn progress(&self, arguments: &str) -> String {
        let mut command = self.command(&format!("{arguments} --device host"));
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let line = BufReader::new(child.stderr.take().unwrap()).lines().next();
        child.kill().unwrap();
        child.wait().unwrap();
        line.expect("it ended in silence").unwrap()
    }

    fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tercet-samples"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }
}

#[track_caller]
fn number(output: &str, label: &str) -> f64 {
    field(output, label).parse().expect(output)
}

/// The word after `label`, on the line that starts with it.
#[track_caller]
fn field<'a>(output: &'a str, label: &str) -> &'a str {
    let line = output.lines().find_map(|line| line.strip_prefix(label));
    line.and_then(|rest| rest.split_whitespace().next())
        .expect(output)
}
