//! Runs the executable at tiny sizes, with the contenders that need no installing. Nothing is timed.

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;

const PLANS: usize = 17;

fn runner(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tercet-bench"));
    command
        .args(arguments.split(' '))
        .current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)).unwrap()
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn is_expected(part: &str) -> bool {
    env::var("TERCET_TEST_EXPECT").is_ok_and(|parts| parts.split(',').any(|found| found == part))
}

/// The number of plans that each contender got right, of those named or else of all.
fn right<const N: usize>(device: &str, contenders: [&str; N], plans: &str) -> [usize; N] {
    let (only, file) = (
        contenders.join(","),
        format!("bench-{device}-{}.json", contenders[0]),
    );
    let arguments =
        format!("--quick --strict --device {device} --only {only} --json {file} {plans}");
    let output = runner(arguments.trim_end()).output().unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    let report: Value = serde_json::from_str(&read(&file)).unwrap();
    let plans = report["plans"].as_array().unwrap();
    contenders.map(|name| {
        plans
            .iter()
            .filter(|plan| plan["results"][name]["status"] == "right")
            .count()
    })
}

#[test]
fn every_plan_is_right_on_the_cpu() {
    let device = if is_expected("cpu") { "cpu" } else { "host" };
    assert_eq!(right(device, ["tercet", "rayon"], ""), [PLANS; 2]);
}

#[test]
fn the_algorithms_for_a_gpu_are_right_on_the_cuda_double() {
    if is_expected("cuda-double") {
        assert_eq!(right("cuda", ["tercet"], ""), [PLANS]);
    }
}

#[test]
fn the_library_plans_are_right() {
    let device = if is_expected("cpu") { "cpu" } else { "host" };
    let contenders = ["rayon", "tercet", "rdst", "voracious"];
    assert_eq!(right(device, contenders, "library"), [8, 8, 1, 1]);
}

#[test]
fn opencl_c_runs_beside_our_spirv() {
    if is_expected("cpu") && is_expected("pocl") {
        assert_eq!(
            right("cpu", ["spirv-pocl", "opencl-pocl"], "launch"),
            [1, 1]
        );
    }
}

#[test]
fn a_missing_peer_is_reported_as_not_measured() {
    let run = |more: &str| {
        let mut command = runner(&format!(
            "launch --quick --device host --only rayon,ispc {more}"
        ));
        command
            .env("TERCET_PEERS_DIR", "nowhere")
            .env("PATH", "nowhere")
            .output()
            .unwrap()
    };
    let output = run("--plot bench-missing.svg");
    assert!(output.status.success(), "{}", errors(&output));
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(
        table.contains("not measured: `ispc` is not installed"),
        "{table}"
    );
    assert!(table.contains("| not measured | right |"), "{table}");
    assert!(read("bench-missing.svg").contains(">ispc</text>"));

    let output = run("--strict");
    assert!(!output.status.success());
    assert!(errors(&output).contains("not measured: ispc"));
}

#[test]
fn bad_options_are_named() {
    for (arguments, message) in [
        ("abacus", "possible values: copy"),
        (
            "--device host --only abacus",
            "no contender `abacus`: expected tercet, ispc",
        ),
        ("--rounds 0", "--rounds"),
    ] {
        let output = runner(arguments).output().unwrap();
        assert!(!output.status.success());
        assert!(errors(&output).contains(message), "{}", errors(&output));
    }
}

#[test]
fn scaling_has_a_row_for_each_device() {
    let output = runner("scaling --device host,host --buffers 20 --launches 300")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    let table = String::from_utf8(output.stdout).unwrap();
    assert_eq!(table.matches("| host ").count(), 2, "{table}");
}

#[test]
fn every_everyday_kernel_agrees_with_its_loop() {
    let device = if is_expected("cpu") { "cpu" } else { "host" };
    let output = runner(&format!("everyday --quick --device {device}"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", errors(&output));
    let tables = String::from_utf8(output.stdout).unwrap();
    let is_right = |row: &&str| row.matches(" right |").count() == 3;
    assert_eq!(tables.lines().filter(is_right).count(), 46, "{tables}");
}
