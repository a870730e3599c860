use std::ops::Add;

use tercet::prelude::*;

use crate::on_every_device;

mod library {
    #![forbid(unsafe_code)]

    use super::*;

    #[kernel]
    pub(super) fn total<'a, T, const N: usize>(start: T, terms: [&'a T; N], sum: &'a mut T)
    where
        T: Copy + Add<Output = T> + 'a,
    {
        *sum = terms.into_iter().fold(start, |sum, &term| sum + term);
    }

    #[derive(View)]
    pub(super) struct Output<'a>(pub(super) EachMut<'a, f32>);

    #[kernel(fast_math)]
    pub(super) fn apply(function: impl Fn(&f32) -> f32, OutputItem(x): OutputItem<'_>) {
        *x = function(x);
    }
}

#[test]
fn generics_and_visibility_carry_over() {
    on_every_device(|queue| {
        let (x, mut sum) = (Buffer::from_slice(&[1.0f32, 2.0]), Buffer::filled(2, 0.0));
        library::total::launch(queue, 2, 0.5, [x.each(); 3], sum.each_mut())?;
        let scale = 2.0;
        library::apply::launch(
            queue,
            2,
            move |x| x * scale,
            library::Output(sum.each_mut()),
        )?;
        assert_eq!(sum.to_vec()?, [7.0, 13.0]);

        let mut sum = Buffer::filled(1, 0);
        library::total::launch::<u8, 0>(queue, 1, 9, [] as [Each<'_, u8>; 0], sum.each_mut())?;
        assert_eq!(sum.to_vec()?, [9]);
        Ok(())
    });
}

#[test]
fn parameters_may_be_patterns_and_reuse_any_name() {
    #[kernel(contract)]
    fn range(
        #[index] [y, x]: [usize; 2],
        range: usize,
        mut queue: usize,
        (a, _): (usize, bool),
        &r#in: &usize,
        out: &mut usize,
    ) {
        queue += a + r#in;
        *out = y * range + x + queue;
    }

    on_every_device(|queue| {
        let (input, mut out) = (Buffer::filled(4, 1000), Buffer::filled(4, 0));
        range::launch(
            queue,
            [2, 2],
            10,
            100,
            (200, true),
            input.each(),
            out.each_mut(),
        )?;
        assert_eq!(out.to_vec()?, [1300, 1301, 1310, 1311]);

        let error = range::launch(queue, [1, 1], 0, 0, (0, true), input.each(), out.each_mut());
        let start = "view `in` (each) of kernel \
            `api::kernels::parameters_may_be_patterns_and_reuse_any_name::range` has";
        assert!(
            error.as_ref().unwrap_err().to_string().starts_with(start),
            "{error:?}"
        );
        Ok(())
    });
}

#[test]
fn an_unsafe_kernel_has_an_unsafe_launch() {
    #[kernel]
    unsafe fn pick(at: usize, from: &[u8], to: &mut u8) {
        // SAFETY: the caller keeps `at` in bounds.
        *to = unsafe { *from.get_unchecked(at) };
    }

    on_every_device(|queue| {
        let (from, mut to) = (Buffer::from_slice(b"ab"), Buffer::filled(1, 0));
        // SAFETY: `from` has two elements.
        unsafe { pick::launch(queue, 1, 1, &from, to.each_mut())? };
        assert_eq!(to.to_vec()?, b"b");
        Ok(())
    });
}

#[test]
fn a_kernel_may_have_more_views_than_a_tuple() {
    macro_rules! sum_of {
        ($($name:ident)*) => {{
            #[kernel]
            #[allow(clippy::too_many_arguments)]
            fn sum($($name: &u32,)* out: &mut u32) {
                *out = 0 $(+ $name)*;
            }
            on_every_device(|queue| {
                let [$($name),*] = std::array::from_fn(|bit| Buffer::filled(1, 1 << bit));
                let mut out = Buffer::filled(1, 0);
                sum::launch(queue, 1, $($name.each(),)* out.each_mut())?;
                assert_eq!(out.to_vec()?, [(1 << 18) - 1]);
                Ok(())
            });
        }};
    }
    sum_of!(a b c d e f g h i j k l m n o p q r);
}

#[test]
fn a_negative_zero_is_not_taken_for_a_declared_zero() -> tercet::Result<()> {
    #[kernel]
    fn invert(#[specialize(0.0, 2.0)] x: f32, y: &mut f32) {
        *y = 1.0 / x;
    }
    let (queue, mut y) = (Queue::new()?, Buffer::filled(1, 0.0));
    invert::launch(&queue, 1, 0.0, y.each_mut())?;
    assert_eq!(y.to_vec()?, [f32::INFINITY]);
    let error = invert::launch(&queue, 1, -0.0, y.each_mut()).unwrap_err();
    assert!(
        matches!(error, tercet::Error::NotSpecialized { .. }),
        "{error}"
    );
    Ok(())
}
