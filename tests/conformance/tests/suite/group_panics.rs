//! An item that panics never hangs its group, and no other item continues with what it failed to
//! write.

use tercet::prelude::*;
use tercet_tests::on_each_device;
use tercet_triple::ImageFormat;

use crate::inspect::{images_of, ptx_of};

/// The item `bad` panics at the check numbered `place`. If the other items continued without it,
/// they would panic later, with another message.
#[kernel]
fn gauntlet(
    #[index] group: &mut Group,
    bad: usize,
    place: u32,
    iterations: u32,
    mut marks: Shared<'_, u32>,
    out: &mut u32,
) {
    let (id, items) = (group.global_id(), group.items());
    let check = |here: u32| assert!(id != bad || here != place, "at {here}");
    check(0);
    for iteration in 1..=iterations {
        group.write(marks.each(), |mark| {
            check(10 * iteration + 1);
            *mark.unwrap() = iteration;
        });
        assert!(marks.as_slice().iter().all(|&mark| mark == iteration));
        check(10 * iteration + 2);
        if iteration == 2 {
            let lanes = group.sub_group();
            for turn in 0..=lanes.id() as u32 % 2 {
                check(10 * iteration + 3 + turn);
                assert_eq!(lanes.reduce(1, |a, b| a + b), lanes.items());
            }
            check(10 * iteration + 5);
        }
    }
    check(90);
    let count = group.reduce(1, |a, b| {
        check(91);
        a + b
    });
    assert_eq!(count, items);
    check(92);
    *out = 1;
}

#[test]
fn a_panic_anywhere_between_collectives_ends_the_group() {
    on_each_device(|queue| {
        let run = |size: usize, bad, place, iterations| {
            let mut out = Buffer::filled(3 * size, 0);
            gauntlet::launch(
                queue,
                (3 * size).groups(size),
                bad,
                place,
                iterations,
                local::filled(size, 0),
                out.each_mut(),
            )?;
            out.to_vec()
        };
        for size in [5, 70] {
            let anywhere = [0, 11, 12, 21, 22, 23, 25, 32, 90, 92]
                .into_iter()
                .flat_map(|place| [(size, place), (3 * size - 1, place)]);
            // Only a group's first item is sure to combine values.
            for (bad, place) in anywhere.chain([(size, 91)]) {
                let error = run(size, bad, place, 3).unwrap_err();
                let panic = error.as_panic().unwrap();
                assert_eq!(
                    (&panic.item[..], &*panic.message),
                    (&[bad][..], &*format!("at {place}"))
                );
            }
            assert_eq!(
                run(size, 1, 0, 0).unwrap_err().as_panic().unwrap().item,
                [1]
            );
            assert_eq!(run(size, 0, 99, 3)?, vec![1; 3 * size]);
        }
        Ok(())
    });
}

#[test]
fn a_panic_names_its_item_in_two_dimensions_and_in_a_sub_group() {
    on_each_device(|queue| {
        let table = Buffer::filled(9, 0_u32);
        let event = queue.parallel_for(
            [2..8, 1..9].groups([3, 4]),
            local::filled(Fixed2::<3, 4>, 0),
            |group, tile| {
                let [y, x] = group.local_id();
                let own = tile[[y, x + usize::from(group.global_id() == [6, 8])]];
                group.reduce(own, |a: u8, b| a | b);
            },
        )?;
        let error = event.wait().unwrap_err();
        let panic = error.as_panic().unwrap();
        assert_eq!(
            (&panic.item[..], &*panic.location.as_ref().unwrap().file),
            (&[6, 8][..], file!())
        );
        assert_eq!(
            panic.message,
            "index out of bounds: the shape is [3, 4] but the index is [1, 4]"
        );

        let event = queue.parallel_for(40.sub_groups::<8>(), &table, |row, table| {
            for turn in 0..row.id() % 5 {
                let index = if (row.id(), turn) == (33, 1) {
                    row.lane() + 2
                } else {
                    0
                };
                row.reduce(table[index], |a, b| a + b);
            }
        })?;
        assert_eq!(event.wait().unwrap_err().as_panic().unwrap().item, [33, 7]);
        Ok(())
    });
}

#[kernel(group = 64)]
fn calm(#[index] group: &mut Group, tile: Uninit<'_, u32, Fixed<64>>, out: &mut u32) {
    let (id, own) = (group.local_id(), *out);
    let tile = group.init(tile, |_| own);
    *out = tile[63 - id];
}

#[test]
fn where_no_panic_can_reach_there_is_no_vote() {
    on_each_device(|queue| {
        let mut out = Buffer::from_fn(64, |i| i as u32);
        calm::launch(queue, 64, local::uninit(Fixed), out.each_mut())?;
        assert!(out.to_vec()?.into_iter().eq((0..64).rev()));
        Ok(())
    });
    assert_eq!(
        images_of("group_panics::calm", ImageFormat::Ptx)[0]
            .kernel
            .report_words,
        0
    );
    for code in ptx_of("group_panics::calm") {
        assert!(
            !code.contains(".red.") && code.matches("bar.sync").count() == 1,
            "{code}"
        );
    }
    assert!(ptx_of("group_panics::gauntlet").all(|ptx| ptx.contains(".red.or")));
}

#[test]
fn a_panic_in_the_first_block_of_a_loop() {
    on_each_device(|queue| {
        let next = Buffer::from_fn(64, |i| if i == 40 { 999 } else { (i + 1).min(39) });
        let in_group = queue.parallel_for(64.groups(64), &next, |group, next| {
            let mut index = group.local_id();
            while group.any(next[index] != index) {
                index = next[index];
            }
        })?;
        let in_lanes = queue.parallel_for(8.sub_groups::<8>(), &next, |row, next| {
            let mut index = 8 * row.id() + row.lane();
            loop {
                index = next[index];
                if row.all(index == 39) {
                    break;
                }
            }
        })?;
        for (event, item) in [(in_group, &[40][..]), (in_lanes, &[5, 0])] {
            let error = event.wait().unwrap_err();
            assert!(
                error
                    .as_panic()
                    .is_some_and(|panic| panic.item == item && panic.message.ends_with("999")),
                "{error}"
            );
        }
        Ok(())
    });
}

/// The lane that panics has stored already, so the others run on, but only up to the shuffle.
#[test]
fn no_lane_receives_the_value_of_one_that_has_panicked() {
    on_each_device(|queue| {
        let table = Buffer::from_fn(8, |lane| lane as u32 + 2);
        let mut out = Buffer::filled(3 * 8, 0);
        let views = (&table, out.each_mut());
        let event = queue.parallel_for(3.sub_groups::<8>(), views, |row, (table, out)| {
            *out = 1;
            let own = table[row.lane() + usize::from(row.id() == 1)];
            *out = row.shuffle_xor(own, 1);
        })?;
        assert_eq!(event.wait().unwrap_err().as_panic().unwrap().item, [1, 7]);
        out.clear_error()?;
        assert!(out.to_vec()?[8..16].iter().all(|&value| value <= 1));
        Ok(())
    });
}
