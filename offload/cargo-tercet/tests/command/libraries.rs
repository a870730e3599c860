//! Programs that reach `tercet` only through libraries, which switch on no back end.

use std::path::Path;

use crate::project::Project;

const LIBRARY: &str = r#"
    use tercet::prelude::*;
    pub fn show() {
        let (queue, mut x) = (Queue::new().unwrap(), Buffer::filled(1, 0));
        queue.parallel_for(1, x.each_mut(), |_, x| *x = 7).unwrap();
        println!("{} {:?}", queue.device().backend(), x.to_vec().unwrap());
    }"#;

#[test]
fn a_program_that_names_only_a_library_gets_every_back_end_or_the_line_to_add() {
    let project = Project::new();
    let tercet = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime/tercet");
    let manifest = format!(
        "[package]\nname = 'kernels'\nedition = '2024'\n\
         [dependencies]\ntercet = {{ path = {tercet:?}, default-features = false }}"
    );
    project.write("kernels/Cargo.toml", &manifest);
    project.write("kernels/src/lib.rs", LIBRARY);
    project.edit("app/Cargo.toml", "tercet.workspace = true", "");
    project.edit("app/Cargo.toml", "drivers = [\"tercet/default\"]", "");
    project.write("app/src/main.rs", "fn main() { kernels::show() }");
    let run = |device: &str| {
        project.cargo(&format!(
            "TERCET_DEVICE={device} tercet run --offload-targets=x86-64,sm_50"
        ))
    };
    let (advice, absent) = ("add `tercet = \"0.1\"`", "does not include that back end");

    // Other members have chosen their back ends, so Tercet adds none.
    let warned = run("host").succeeded();
    assert!(warned.stderr.contains(advice), "{warned:?}");
    run("cpu").failed_with(absent);

    let members = "members = [\"app\", \"cases\", \"kernels\", \"rejected\"]";
    let both = "members = ['app']";
    let alone = "members = ['app']\nexclude = ['kernels']";
    for (old, new) in [(members, both), (both, alone)] {
        project.edit("Cargo.toml", old, new);
        let outcome = run("cpu").succeeded();
        assert_eq!(outcome.stdout, "cpu [7]\n");
        assert!(!outcome.stderr.contains(advice), "{outcome:?}");
    }
    for backend in ["cuda", "hip", "level-zero", "opencl"] {
        let outcome = run(&format!("{backend}:99"));
        assert!(!outcome.stderr.contains("Compiling"), "{outcome:?}");
        assert!(!outcome.stderr.contains(absent), "{outcome:?}");
        outcome.failed_with(backend);
    }
}
