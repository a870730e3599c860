//! Running a test again in a process of its own.

use std::process::{self, Command};
use std::{env, thread};

use tercet::Result;

const CASE: &str = "TERCET_TEST_CASE";
/// Tells a child that got to its end from one that ran no test.
const FINISHED: i32 = 42;

/// In a child, runs `body` with the child's case, and exits.
pub fn if_child(body: impl FnOnce(&str) -> Result<()>) {
    if let Ok(case) = env::var(CASE) {
        body(&case).unwrap();
        process::exit(FINISHED);
    }
}

/// Runs the calling test again in a new process, which must finish, and gives its stderr.
#[track_caller]
pub fn child(case: &str, variables: &[(&str, &str)]) -> String {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "--nocapture", thread::current().name().unwrap()])
        .env(CASE, case)
        // The cache would change which calls a driver gets.
        .env("TERCET_CACHE_MIB", "0")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(
        output.status.code(),
        Some(FINISHED),
        "{case} with {variables:?}: {}: {errors}",
        output.status
    );
    errors
}
