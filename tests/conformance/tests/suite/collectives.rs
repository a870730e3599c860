//! Reductions, scans and shuffles, among a group and among sub-groups of any size.

use tercet::prelude::*;
use tercet_tests::{on_each_device, words};

/// The map `x -> a x + b` and a float sum. Composing is not commutative, adding is not associative, and
/// the type has padding.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Value {
    a: u64,
    b: u8,
    sum: f32,
}

fn then(left: Value, right: Value) -> Value {
    let b = left.b.wrapping_mul(right.a as u8).wrapping_add(right.b);
    Value {
        a: left.a.wrapping_mul(right.a),
        b,
        sum: left.sum + right.sum,
    }
}

fn values(len: usize) -> Vec<Value> {
    let value = |word: u64| Value {
        a: word | 1,
        b: (word >> 8) as u8,
        sum: (word >> 40) as f32 / 977.0,
    };
    words(len + 15, 32)
        .into_iter()
        .skip(15)
        .map(value)
        .collect()
}

/// The balanced tree that every device must use.
fn tree(values: &[Value]) -> Value {
    match values.split_at(values.len().next_power_of_two() / 2) {
        ([], only) => only[0],
        (left, right) => then(tree(left), tree(right)),
    }
}

const FIRST: Value = Value {
    a: 3,
    b: 5,
    sum: 0.1,
};

/// A reduction, both scans, a broadcast, and `any` and `all`.
type Results = ([Value; 4], [bool; 2]);

macro_rules! results {
    ($team:expr, $value:expr) => {{
        let (team, value): (_, Value) = ($team, $value);
        let source = team.items() / 2;
        let values = [
            team.reduce(value, then),
            team.inclusive_scan(value, then),
            team.exclusive_scan(value, FIRST, then),
            team.broadcast(value, source),
        ];
        (values, [team.any(value.b < 8), team.all(value.b > 8)])
    }};
}

fn expected(team: &[Value]) -> impl Iterator<Item = Results> {
    (0..team.len()).map(|rank| {
        let before = if rank == 0 {
            FIRST
        } else {
            then(FIRST, tree(&team[..rank]))
        };
        let votes = [
            team.iter().any(|value| value.b < 8),
            team.iter().all(|value| value.b > 8),
        ];
        (
            [
                tree(team),
                tree(&team[..=rank]),
                before,
                team[team.len() / 2],
            ],
            votes,
        )
    })
}

#[test]
fn a_group_of_any_size_gives_the_bits_of_one_tree() {
    on_each_device(|queue| {
        for size in [1, 2, 5, 32, 33, 100, 256, 700] {
            let inputs = values(2 * size);
            let (x, mut out) = (
                Buffer::from_slice(&inputs),
                Buffer::filled(2 * size, Results::default()),
            );
            let launch = queue.parallel_for(
                (2 * size).groups(size),
                (x.each(), out.each_mut()),
                |group, (x, out)| *out = results!(group, *x),
            );
            if size > 256 && matches!(launch, Err(tercet::Error::GroupLimit { .. })) {
                continue;
            }
            launch?;
            assert_eq!(
                out.to_vec()?,
                Vec::from_iter(inputs.chunks(size).flat_map(expected)),
                "groups of {size}"
            );
        }
        Ok(())
    });
}

type Moves = ([u64; 4], u64);

fn moves(lanes: &mut SubGroup, value: Value) -> Moves {
    let (a, lane) = (value.a, usize::from(value.b % 70));
    let moved = [
        lanes.shuffle(a, lane),
        lanes.shuffle_up(a, 1),
        lanes.shuffle_down(a, 3),
        lanes.shuffle_xor(a, 5),
    ];
    (moved, lanes.ballot(value.b.is_multiple_of(3)))
}

fn expected_moves(team: &[Value]) -> impl Iterator<Item = Moves> {
    (0..team.len()).map(|rank| {
        let lanes = [
            usize::from(team[rank].b % 70),
            rank.wrapping_sub(1),
            rank + 3,
            rank ^ 5,
        ];
        let ballot = team
            .iter()
            .rev()
            .fold(0, |bits, value| bits << 1 | u64::from(value.b % 3 == 0));
        (
            lanes.map(|lane| team.get(lane).unwrap_or(&team[rank]).a),
            ballot,
        )
    })
}

#[test]
fn one_source_is_right_for_the_devices_own_sub_groups() {
    on_each_device(|queue| {
        for size in [5, 64, 83] {
            let inputs = values(2 * size);
            let (x, mut out) = (
                Buffer::from_slice(&inputs),
                Buffer::filled(2 * size, Default::default()),
            );
            let views = (x.each(), local::per_sub_group(0), out.each_mut());
            queue.parallel_for(
                (2 * size).groups(size),
                views,
                |group, (x, mut slots, out)| {
                    let lanes = group.sub_group();
                    let (place, items) = ([lanes.size(), lanes.id(), lanes.lane()], lanes.items());
                    // Sub-groups run different numbers of iterations.
                    let mut count = 0;
                    for _ in 0..lanes.id() % 3 {
                        count += lanes.reduce(1, |a, b| a + b);
                    }
                    let (results, moves) = (results!(&mut *lanes, *x), moves(lanes, *x));
                    group.write(slots.per_sub_group(), |slot| {
                        slot.into_iter().for_each(|slot| *slot = items)
                    });
                    *out = (
                        place,
                        [count, slots.len(), slots.as_slice().iter().sum()],
                        results,
                        moves,
                    );
                },
            )?;
            let out: Vec<([usize; 3], [usize; 3], Results, Moves)> = out.to_vec()?;
            let lanes = out[0].0[0];
            assert!(lanes.is_power_of_two() && lanes <= 64);
            let teams = inputs
                .chunks(size)
                .flat_map(|group| group.chunks(lanes).enumerate());
            let wanted = teams.flat_map(|(id, team)| {
                let counts = [id % 3 * team.len(), size.div_ceil(lanes), size];
                let each = expected(team).zip(expected_moves(team)).enumerate();
                each.map(move |(lane, (results, moves))| {
                    ([lanes, id, lane], counts, results, moves)
                })
            });
            assert_eq!(
                out,
                Vec::from_iter(wanted),
                "groups of {size}, sub-groups of {lanes}"
            );
        }
        Ok(())
    });
}

fn sub_groups_of<const N: usize>() {
    const ROWS: usize = 37;
    let inputs = values(ROWS * N);
    on_each_device(|queue| {
        let (x, mut out) = (
            Buffer::from_slice(&inputs),
            Buffer::filled(ROWS * N, Default::default()),
        );
        let (mut counts, mut items) = (Buffer::filled(ROWS, 0), Buffer::filled(1, 0));
        let views = (
            x.each(),
            out.each_mut(),
            counts.per_sub_group_mut(),
            items.sum(),
        );
        queue.parallel_for(
            (3..3 + ROWS).sub_groups::<N>(),
            views,
            |row, (x, out, count, items)| {
                let mut sum = 0;
                for _ in 0..row.id() % 4 {
                    sum += row.reduce(row.id(), |a, b| a + b);
                }
                *out = (row.inclusive_scan(*x, then), moves(row, *x));
                count.into_iter().for_each(|count| *count = sum);
                *items += 1;
            },
        )?;
        let wanted = inputs.chunks(N).flat_map(|team| {
            expected(team)
                .map(|([_, scan, ..], _)| scan)
                .zip(expected_moves(team))
        });
        assert_eq!(out.to_vec()?, Vec::from_iter(wanted), "sub-groups of {N}");
        assert_eq!(
            counts.to_vec()?,
            Vec::from_iter((3..3 + ROWS).map(|id| id % 4 * id * N))
        );
        assert_eq!(items.to_vec()?, [ROWS * N]);
        Ok(())
    });
}

#[test]
fn a_launch_has_sub_groups_of_the_size_that_it_asks_for() {
    sub_groups_of::<1>();
    sub_groups_of::<4>();
    sub_groups_of::<32>();
    sub_groups_of::<64>();
}

/// The lanes' trip counts differ by one, and in the shortest rows some lanes have no element.
#[test]
fn lanes_share_out_rows_of_any_length() {
    const LANES: usize = 16;
    const ROWS: usize = 70;
    let data = Buffer::from_fn(2 * ROWS, |at| at as u32 * 7 + 1);
    on_each_device(|queue| {
        let mut totals = Buffer::filled(ROWS, 0);
        let views = (&data, totals.per_sub_group_mut());
        queue.parallel_for(ROWS.sub_groups::<LANES>(), views, |row, (data, total)| {
            let (len, mut own) = (row.id(), 0_u32);
            for at in (row.lane()..len).step_by(LANES) {
                own = own.wrapping_mul(3).wrapping_add(data[len + at]);
            }
            let sum = row.reduce(own, u32::wrapping_add);
            total.into_iter().for_each(|total| *total = sum);
        })?;
        let data = data.to_vec()?;
        let of_lane = |len: usize, lane| {
            let own = data[len..2 * len].iter().skip(lane).step_by(LANES);
            own.fold(0, |own, element| own * 3 + element)
        };
        let wanted = (0..ROWS).map(|len| (0..LANES).map(|lane| of_lane(len, lane)).sum::<u32>());
        assert_eq!(totals.to_vec()?, Vec::from_iter(wanted));
        Ok(())
    });
}
