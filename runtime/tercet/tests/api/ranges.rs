use tercet::Error;
use tercet::prelude::*;

use crate::on_every_device;

#[test]
fn every_item_runs_once_with_its_index() {
    on_every_device(|queue| {
        for len in [1, 63, 65, 10_007] {
            let mut x = Buffer::filled(len, 0);
            queue.parallel_for(len, x.each_mut(), |i, x| *x += i + 1)?;
            queue.parallel_for(7..7 + len, x.each_mut(), |i, x| *x += i)?;
            assert_eq!(x.to_vec()?, Vec::from_iter((0..len).map(|i| 2 * i + 8)));
        }
        Ok(())
    });
}

#[test]
fn arrays_are_row_major_and_keep_their_offsets() {
    on_every_device(|queue| {
        let mut plane = Buffer::filled(4, [0; 2]);
        queue.parallel_for([1..3, 5..7], plane.each_mut(), |at, x| *x = at)?;
        assert_eq!(plane.to_vec()?, [[1, 5], [1, 6], [2, 5], [2, 6]]);

        let mut cube = Buffer::filled(5 * 7 * 67, [0; 3]);
        let expected = |[z, y, x]: [usize; 3]| {
            Vec::from_iter((0..5 * 7 * 67).map(|i| [z + i / 469, y + i / 67 % 7, x + i % 67]))
        };
        queue.parallel_for([5, 7, 67], cube.each_mut(), |at, x| *x = at)?;
        assert_eq!(cube.to_vec()?, expected([0; 3]));
        queue.parallel_for([1..6, 2..9, 3..70].contract(), cube.each_mut(), |at, x| {
            *x = at
        })?;
        assert_eq!(cube.to_vec()?, expected([1, 2, 3]));
        Ok(())
    });
}

#[test]
fn an_empty_range_runs_nothing_but_waits_for_its_inputs() {
    on_every_device(|queue| {
        let mut x = Buffer::filled(100_000, 0);
        let writer = queue.parallel_for(x.len(), x.each_mut(), |i, x| *x = i)?;
        let empty = queue.parallel_for([usize::MAX, usize::MAX, 0], &x, |_, _| panic!())?;
        empty.wait()?;
        assert!(empty.is_complete() && writer.is_complete());

        let mut none = Buffer::filled(0, 0u8);
        queue.parallel_for(4..4, none.each_mut(), |_, _| panic!())?;
        queue.parallel_for(1, &none, |_, none| assert!(none.is_empty()))?;
        assert_eq!(none.to_vec()?, [0; 0]);
        Ok(())
    });
}

#[test]
fn too_many_items_is_an_error() {
    on_every_device(|queue| {
        let error = queue
            .parallel_for([usize::MAX, 2], (), |_, ()| {})
            .unwrap_err();
        assert_eq!(
            error,
            Error::RangeOverflow {
                sizes: vec![usize::MAX, 2]
            }
        );
        Ok(())
    });
}
