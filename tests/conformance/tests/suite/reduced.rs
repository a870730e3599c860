//! One case of each kind of fault that generated kernels have found.

use tercet_tests::{check, pairs, words};

/// Intel's CPU runtime wrote the upper half to the wrong place.
#[test]
fn a_reference_may_reach_either_of_two_wide_locals() {
    check(&pairs(&words(20, 8)), |(a, b)| {
        let wide = |it: u64| u128::from(it) * 77;
        let (mut first, mut second) = (wide(a), wide(!a));
        let mut place = &mut first;
        for step in 0..b % 4 {
            *place = wide(b ^ step);
            place = if a >> step & 1 == 0 {
                &mut first
            } else {
                &mut second
            };
        }
        *place = wide(b);
        [first, second]
    });
}

/// The parity of an address is a constant expression of a type that SPIR-V cannot compute with.
#[test]
fn the_address_of_a_static_is_a_number() {
    static BYTES: [u8; 3] = [1, 2, 3];
    check(&words(20, 9), |x| {
        let is_odd = BYTES.as_ptr().addr() % 2 == 1;
        let address = BYTES[x as usize % 3..].as_ptr().addr();
        let wide = (BYTES.as_ptr().addr() as u128).wrapping_mul(x.into());
        (
            is_odd == (address % 2 == 1),
            wide / (BYTES.as_ptr().addr() as u128),
        )
    });
}
