//! AMD's real library, with no GPU to find.

use std::env;
use std::process::Command;

use tercet_hal::Error;

const IS_CHILD: &str = "TERCET_TEST_ON_HIP_RUNTIME";

#[test]
fn the_real_runtime_has_every_function_and_finds_no_gpu() {
    if env::var_os(IS_CHILD).is_some() {
        let Err(Error::NoDriver { reason, .. }) = tercet_backend_hip::devices() else {
            panic!("the runtime's refusal was not understood");
        };
        let names = ["hipErrorNoDevice (100)", "hipErrorInvalidDevice (101)"];
        let is_named = names.iter().any(|name| reason.contains(name));
        return assert!(reason.contains("finds no GPU") && is_named, "{reason}");
    }
    let expected = env::var("TERCET_TEST_EXPECT").unwrap_or_default();
    if !expected.split(',').any(|part| part == "hip-runtime") {
        return println!("skipped: TERCET_TEST_EXPECT does not list hip-runtime");
    }
    let output = Command::new("with-hip-runtime")
        .arg(env::current_exe().unwrap())
        .env(IS_CHILD, "1")
        .env("HIP_VISIBLE_DEVICES", "-1")
        .output()
        .unwrap();
    let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(output.status.success() && passed, "{output:?}");
}
