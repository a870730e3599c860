//! The real CUDA back end against the double, and the double's own rules.

#![cfg(target_os = "linux")]

mod failures;
mod hal;
mod rig;
mod rules;

use std::env;
use std::os::unix::fs::symlink;
use std::process::Command;

const CASE: &str = "TERCET_CUDA_DOUBLE_CASE";

/// How a child process ended.
struct Ending {
    succeeded: bool,
    output: String,
}

impl Ending {
    #[track_caller]
    fn expect_success(&self) {
        assert!(self.succeeded, "{}", self.output);
    }
}

/// The case to run, if this process is a [`child`].
fn case() -> Option<String> {
    env::var(CASE).ok()
}

/// Runs the current test again in a new process, because a driver is loaded once.
fn child(case: &str, failure: Option<&str>) -> Ending {
    let program = env::current_exe().unwrap();
    let folder = tempfile::tempdir().unwrap();
    for name in ["libcuda.so", "libcuda.so.1"] {
        let double = program.with_file_name("libtercet_cuda_double.so");
        assert!(double.exists(), "{} is missing", double.display());
        symlink(double, folder.path().join(name)).unwrap();
    }
    let output = Command::new(&program)
        .args([
            "--exact",
            std::thread::current().name().unwrap(),
            "--nocapture",
        ])
        .env("LD_LIBRARY_PATH", folder.path())
        .env(CASE, case)
        .envs(failure.map(|failure| ("TERCET_CUDA_DOUBLE_FAIL", failure)))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Ending {
        succeeded: output.status.success() && text.contains("1 passed"),
        output: text,
    }
}

fn on_the_double(test: impl FnOnce()) {
    match case() {
        Some(_) => test(),
        None => child("", None).expect_success(),
    }
}
