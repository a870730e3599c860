//! The parts of the conformance suite that depend most on the toolchain: its control flow, its
//! barriers, its debug info and its way of encoding messages. The feature `extended` adds the parts
//! that depend most on the target.

#[path = "../../conformance/tests/suite/calls.rs"]
mod calls;
#[path = "../../conformance/tests/suite/divergence.rs"]
mod divergence;
#[path = "../../conformance/tests/suite/group_panics.rs"]
mod group_panics;
#[path = "../../conformance/tests/suite/groups/mod.rs"]
mod groups;
#[path = "../../conformance/tests/suite/images.rs"]
mod images;
#[path = "../../conformance/tests/suite/inspect.rs"]
mod inspect;
#[path = "../../conformance/tests/suite/machine_code.rs"]
mod machine_code;
#[path = "../../conformance/tests/suite/panics/mod.rs"]
mod panics;
#[path = "../../conformance/tests/suite/printing.rs"]
mod printing;
#[path = "../../conformance/tests/suite/reduced.rs"]
mod reduced;
#[path = "../../conformance/tests/suite/statics.rs"]
mod statics;

#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/atomics.rs"]
mod atomics;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/collectives.rs"]
mod collectives;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/floats.rs"]
mod floats;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/launches.rs"]
mod launches;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/lockstep.rs"]
mod lockstep;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/math.rs"]
mod math;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/matrices.rs"]
mod matrices;
#[cfg(all(feature = "extended", target_arch = "x86_64"))]
#[path = "../../conformance/tests/suite/native.rs"]
mod native;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/not_inlined.rs"]
mod not_inlined;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/only_on.rs"]
mod only_on;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/reductions.rs"]
mod reductions;
#[cfg(feature = "extended")]
#[path = "../../conformance/tests/suite/streaming.rs"]
mod streaming;

use object::{Object, ObjectSection};
use tercet_triple::ImageFormat;

/// The target folder has been another toolchain's, and nothing of that may be reused.
#[test]
fn the_program_and_its_images_are_the_active_toolchains() {
    let versions = images::run(std::process::Command::new("rustc").arg("-vV"));
    let version = |of| {
        versions
            .lines()
            .find_map(|line| line.strip_prefix(of))
            .unwrap()
    };
    let has = |file: &[u8], text: String| {
        file.windows(text.len())
            .any(|window| window == text.as_bytes())
    };

    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let program = object::File::parse(&*program).unwrap();
    let makers = program.section_by_name(".comment").unwrap().data().unwrap();
    assert!(has(
        makers,
        format!("rustc version {}", version("release: "))
    ));

    let mut images = images::images();
    images.retain(|image| image.target.info().format == ImageFormat::CodeObject);
    assert!(!images.is_empty());
    for image in images {
        let linker = format!("Linker: LLD {}", version("LLVM version: "));
        assert!(has(&image.code, linker), "{}", image.kernel.name);
    }
}
