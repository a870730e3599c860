//! What the interpreter refuses, and the mistakes that it makes visible.

use tercet_ptx_interpreter::{Fault, FaultKind, JUNK, Memory, Module};

use crate::{block, run};

/// A kernel whose `%out` points to two words. `body` is line 8.
fn kernel(body: &str) -> String {
    format!(
        ".version 6.0\n.target sm_50\n.address_size 64
        .extern .func missing(); .func again() {{ call again; }} .const .b32 fixed;
        .entry k(.param .b64 out) {{ .reg .b64 %out, %a; .reg .b32 %r, %id; .reg .pred %p;
        .local .align 8 .b8 mine[8]; .shared .align 8 .b8 ours[8];
        ld.param.b64 %out, [out]; mov.u32 %id, %tid.x; setp.eq.u32 %p, %id, 0;
        {body}\n}}"
    )
}

fn outcome(body: &str) -> Result<[u32; 2], Fault> {
    let mut out = [0; 2];
    run(&kernel(body), "k", block(2), &mut [&mut out]).map(|()| out)
}

#[test]
fn what_is_not_known_does_not_load() {
    for (body, reason) in [
        ("dp4a.u32.u32 %r, %r, %r, %r;", "unknown instruction"),
        ("add.odd.s32 %r, %r, 1;", "unknown modifier `.odd`"),
        ("add.rz.f32 %r, %r, %r;", "unknown modifier `.rz`"),
        ("add.f32 %r, %r, 1;", "float literal"),
        ("add.s32 %r, %r;", "expected 3 operands"),
        ("cvt.f32.s32 %r, %r;", "rounding modifier is missing"),
        ("mov.u32 %r, %clock;", "`%clock` is not declared"),
        ("ld.global.b32 %r, [mine];", "in Local memory"),
        ("// é", "ASCII"),
    ] {
        let error = Module::load(&kernel(body), &mut Memory::new(0)).unwrap_err();
        assert!(error.line == 8 && error.message.contains(reason), "{error}");
    }
    for (body, reason) in [("call missing;", "unresolved"), ("bra away;", "no label")] {
        let error = Module::load(&kernel(body), &mut Memory::new(0)).unwrap_err();
        assert!(error.message.contains(reason), "{error}");
    }
}

#[test]
fn mistakes_are_faults() {
    use FaultKind::*;
    for (body, kind) in [
        ("st.global.b32 [%out+8], 0;", IllegalAddress),
        ("ld.b8 %r, [%out+-1];", IllegalAddress),
        ("ld.local.b32 %r, [mine+8];", IllegalAddress),
        ("ld.shared.b32 %r, [ours+8];", IllegalAddress),
        ("mov.u64 %a, mine; ld.b32 %r, [%a];", IllegalAddress),
        ("mov.u64 %a, ours; ld.local.b32 %r, [%a];", IllegalAddress),
        ("cvta.local.u64 %a, ours; ld.b32 %r, [%a];", IllegalAddress),
        (
            "cvta.shared.u64 %a, ours; ld.shared.b32 %r, [%a];",
            IllegalAddress,
        ),
        (
            "cvta.local.u64 %a, mine; ld.global.b32 %r, [%a];",
            IllegalAddress,
        ),
        ("ld.global.b32 %r, [%out+2];", Misaligned),
        ("st.v2.b16 [%out+2], {0, 0};", Misaligned),
        ("cvta.const.u64 %a, fixed; st.b32 [%a], 0;", AddressSpace),
        (
            "cvta.local.u64 %a, mine; red.add.u32 [%a], 1;",
            AddressSpace,
        ),
        (
            "on: table: .branchtargets on; brx.idx 1, table;",
            InvalidTarget,
        ),
        ("@%p bar.sync 0; @!%p bar.sync 0;", Divergence),
        ("@%p bar.sync 0; @!%p bar.warp.sync 3;", Divergence),
        ("trap;", Trap),
    ] {
        let fault = outcome(body).unwrap_err();
        assert!(
            fault.kind == kind && fault.message.contains("line 8"),
            "{body}: {fault}"
        );
    }
    assert_eq!(outcome("call again;").unwrap_err().kind, StackOverflow);
}

#[test]
fn fresh_memory_is_junk() {
    let body = "ld.local.b32 %r, [mine]; st.b32 [%out], %r; st.local.b32 [mine], 0;
        ld.shared.b32 %r, [ours]; st.b32 [%out+4], %r;";
    assert_eq!(outcome(body), Ok([u32::from_ne_bytes([JUNK; 4]); 2]));
}

#[test]
fn a_missing_barrier_shows() {
    let body = "@!%p st.shared.b32 [ours], 5; @%p ld.shared.b32 %r, [ours]; @%p st.b32 [%out], %r;";
    assert_ne!(outcome(body), Ok([5, 0]));
    assert_eq!(outcome(&body.replace("5;", "5; bar.sync 0;")), Ok([5, 0]));
}

#[test]
fn a_thread_can_spin_on_a_later_one() {
    let body = "@!%p st.b32 [%out], 1;
        spin: ld.volatile.b32 %r, [%out]; setp.eq.u32 %p, %r, 0; @%p bra spin;
        red.add.u32 [%out+4], 1;";
    assert_eq!(outcome(body), Ok([1, 2]));
}

#[test]
fn an_approximation_shows() {
    let body = "div.approx.f32 %r, 0f3F800000, 0f40400000; st.b32 [%out], %r;";
    assert_eq!(outcome(body), Ok([(1.0_f32 / 3.0).to_bits() - 1, 0]));
}
