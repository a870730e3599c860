//! Which crates get a second compile: only the optimised ones that kernels reach, and their dependents.

use std::fs;
use std::os::unix::fs::symlink;

use crate::building::expected;
use crate::project::{Project, TARGET_DIR, find_all};

/// Adds a member that the library of kernels depends on, and that every profile optimises.
fn add_optimized_member(project: &Project, name: &str, code: &str) {
    let manifest = format!("[package]\nname = '{name}'\nedition = '2024'");
    project.write(&format!("{name}/Cargo.toml"), &manifest);
    project.write(&format!("{name}/src/lib.rs"), code);
    let profile = format!("[profile.dev.package.{name}]\nopt-level = 3\n\n[profile.shipping]");
    project.edit("Cargo.toml", "[profile.shipping]", &profile);
    let dependency = format!("[dependencies]\n{name}.path = '../{name}'");
    project.edit("kernels/Cargo.toml", "[dependencies]", &dependency);
}

#[test]
fn an_optimized_crate_is_compiled_again_once_a_kernel_reaches_it_even_after_a_move() {
    let project = Project::new();
    // Its device compile needs all that cargo told the first.
    let salt = r#"#[inline(never)]
        pub fn salt() -> u32 {
            include!(concat!(env!("OUT_DIR"), "/tens.rs"))
                + include!(concat!(env!("CARGO_MANIFEST_DIR"), "/hundreds.rs"))
                + option_env!("UNITS").map_or(0, |units| units.len() as u32)
        }"#;
    add_optimized_member(&project, "scripted", salt);
    let script = r#"fn main() {
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/tens.rs", "20").unwrap();
        println!("cargo::rustc-env=UNITS=abc\ncargo::rerun-if-changed=build.rs");
    }"#;
    project.write("scripted/build.rs", script);
    project.write("scripted/hundreds.rs", "100");
    // No symbol of this one is left in its caller's bitcode.
    let twice = "#[inline(always)] pub fn twice<T: Into<u32>>(x: T) -> u32 { 2 * x.into() }";
    add_optimized_member(&project, "inlined", twice);

    let log = "#!/bin/sh\necho \"$*\" >>\"$0.log\"\nexec \"$@\"\n";
    project.write("../wrapper", log);
    let compiled_again = |workspace: &str, target: &str, seed| {
        project.write("../wrapper.log", "");
        let outcome = project.cargo(&format!(
            "RUSTC_WRAPPER=$DIR/wrapper CARGO_TARGET_DIR=$DIR/{target} TERCET_DEVICE=cpu SECRET=hush \
             tercet run --offload-targets=x86-64 --manifest-path $DIR/{workspace}/Cargo.toml"
        ));
        assert_eq!(outcome.succeeded().stdout, expected("cpu", seed));
        let log = fs::read_to_string(project.path("../wrapper.log")).unwrap();
        let compiles = log.lines().filter(|line| line.contains(".compiles/"));
        let names =
            compiles.filter_map(|line| line.split_once("--crate-name ")?.1.split(' ').next());
        Vec::from_iter(names).join(" ")
    };
    fs::create_dir_all(TARGET_DIR).unwrap();
    // The target folder remembers which crates the kernels reached in an earlier run of this test.
    for list in find_all(TARGET_DIR.as_ref(), &|name| name.ends_with(".reached")) {
        fs::remove_file(list).unwrap();
    }
    symlink(TARGET_DIR, project.path("../before")).unwrap();
    assert_eq!(compiled_again("workspace", "before", 0), "");

    fs::rename(project.path("../before"), project.path("../after")).unwrap();
    fs::rename(project.path(""), project.path("../moved")).unwrap();
    fs::create_dir(project.path("")).unwrap();
    let kernel = "../moved/kernels/src/lib.rs";
    project.edit(
        kernel,
        "bytes(), seed)",
        "bytes(), seed + scripted::salt())",
    );
    assert_eq!(
        compiled_again("moved", "after", 123),
        "scripted kernels app"
    );

    project.edit(
        kernel,
        "scripted::salt()",
        "inlined::twice(scripted::salt())",
    );
    let both_attempts = "kernels app inlined kernels app";
    assert_eq!(compiled_again("moved", "after", 246), both_attempts);

    project.edit("../moved/app/src/main.rs", "map_or(0,", "map_or(1,");
    assert_eq!(compiled_again("moved", "after", 247), "app");

    for record in project.device_files("scripted-", ".json") {
        let text = fs::read_to_string(record).unwrap();
        assert!(
            text.contains("CARGO_PKG_NAME") && !text.contains("hush"),
            "{text}"
        );
    }
}

#[test]
fn a_device_compile_that_is_lost_or_killed_halfway_is_run_again() {
    let project = Project::new();
    add_optimized_member(&project, "one", "pub fn one() -> u32 { 1 }");
    project.edit(
        "kernels/src/lib.rs",
        "bytes(), seed)",
        "bytes(), seed + one::one())",
    );
    let script = r#"#!/bin/sh
"$@" || exit
case "$*" in *"--crate-name kernels "*llvm-bc*)
  find "$CARGO_TARGET_DIR/tercet" -name "kernels*.bc" -newer "$0" -exec truncate -s 100 {} +
  kill -9 0
esac
"#;
    project.write("../wrapper", script);
    let run = "TERCET_DEVICE=cpu tercet run --offload-targets=x86-64";
    let killed = project.cargo(&format!("RUSTC_WRAPPER=$DIR/wrapper {run}"));
    assert_eq!(killed.code, None, "{killed:?}");
    assert_eq!(project.cargo(run).succeeded().stdout, expected("cpu", 1));

    let lost = project.device_files("libone-", ".rmeta");
    lost.iter().for_each(|file| fs::remove_file(file).unwrap());
    project.edit("app/src/main.rs", "map_or(0,", "map_or(1,");
    assert_eq!(project.cargo(run).succeeded().stdout, expected("cpu", 2));
}
