//! Address spaces, calls, and threads that work together.

use crate::{Launch, Word, block, run};

const NVCC: &str = include_str!("fixtures/memory.ptx");

#[test]
fn pointers_into_every_space_pass_through_recursive_calls() {
    fn split(first: i64, n: i64) -> (i64, i64) {
        if n == 0 {
            return (first, 1);
        }
        let (key, value) = split(first + 1 + n % 2, n - 1);
        (key, value * 3 + first + 1)
    }
    let launch = Launch {
        params: [-20_i64 as u64, 1000].iter().flat_map(u64::bytes).collect(),
        ..block(8)
    };
    let mut found = [0_u64; 8];
    run(NVCC, "spaces", launch, &mut [&mut found]).unwrap();
    let firsts = [100, 1 - 20, 11, 13, 104, 4 - 20, 3, 13];
    let expected = (0..).zip(firsts).map(|(n, first)| split(first, n));
    let expected: Vec<i64> = expected.map(|(key, value)| value * 1000 + key).collect();
    assert_eq!(found.map(|word| word as i64)[..], expected);
}

#[test]
fn blocks_reduce_with_barriers_and_atomics() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rows: Vec<[u32; 4]> = (0..3 * 128)
        .map(|_| [(); 4].map(|()| random.u32(..1 << 20)))
        .collect();
    let launch = Launch {
        grid: [1, 3, 1],
        block: [16, 8, 1],
        dynamic_shared: 128 * 4,
        ..block(0)
    };
    let mut found = [0; 6];
    run(
        NVCC,
        "reduce",
        launch,
        &mut [rows.as_flattened_mut(), &mut found],
    )
    .unwrap();
    let expected = [
        rows.as_flattened().iter().sum(),
        rows.iter().map(|row| row[0] % 2).sum(),
        rows.iter().map(|row| row[1]).max().unwrap(),
        3 * 128 % 7,
        77,
        192_f32.to_bits(),
    ];
    assert_eq!(found, expected);
}

#[test]
fn warps_shuffle_and_vote() {
    let mut rows = [[0_u32; 4]; 64];
    run(NVCC, "warps", block(64), &mut [rows.as_flattened_mut()]).unwrap();
    for (id, row) in (0..).zip(rows) {
        let warp = id / 32 * 32..id / 32 * 32 + 32;
        let thirds = warp
            .clone()
            .filter(|id| id % 3 == 0)
            .map(|id| 1 << (id % 32));
        let expected = [
            warp.sum(),
            if id % 8 < 3 { id } else { id - 3 },
            if id % 32 < 27 { id + 5 } else { id },
            if id % 3 == 0 { thirds.sum() } else { 0 },
        ];
        assert_eq!(row, expected, "thread {id}");
    }
}
