//! Reductions. Each group reduces its items' accumulators, and further launches reduce the groups'.

use std::ops::Add;

use super::{Binder, View, WorkItem, WritePtr};
use crate::buffer::Handle;
use crate::group::Team;
use crate::schedule::Access;
use crate::shape::count;
use crate::{Buffer, Element, Queue, Result, Span};

/// The partial results that each group of a further launch reduces: the size of a hidden group.
const FAN_IN: usize = crate::launch::HIDDEN_GROUPS[0][0];

/// What [`Span::reduce`] and [`Span::sum`] return. A work-item gets a `&mut T`.
#[derive(Debug)]
#[must_use = "a view does nothing until it is launched"]
pub struct Reduce<'b, T, F = Plus> {
    result: &'b mut Span<T>,
    identity: T,
    combine: F,
}

/// The operation of [`Span::sum`].
#[derive(Clone, Copy, Debug)]
pub struct Plus;

/// A closure, or [`Plus`].
pub trait Combine<T>: Element {
    fn apply(self, a: T, b: T) -> T;
}

impl<T: Add<Output = T>> Combine<T> for Plus {
    #[inline]
    fn apply(self, a: T, b: T) -> T {
        a + b
    }
}

impl<T, F: Fn(T, T) -> T + Element> Combine<T> for F {
    #[inline]
    fn apply(self, a: T, b: T) -> T {
        self(a, b)
    }
}

impl<T: Element> Span<T> {
    /// Gives each work-item an accumulator that starts as `identity`, and puts the reduction of them
    /// all in this buffer's one element. It stays on the device until it is read.
    ///
    /// `combine` must be associative. The tree depends only on the range, so a float sum has the same
    /// bits on every device and in every run.
    ///
    /// ```
    /// # use tercet::prelude::*;
    /// let x = Buffer::from_fn(1000, |i| i as f32);
    /// let (mut sum, mut most) = (Buffer::filled(1, 0.0), Buffer::filled(1, 0.0));
    /// let views = (x.each(), sum.sum(), most.reduce(f32::MIN, f32::max));
    /// Queue::new()?.parallel_for(1000, views, |_, (x, sum, most)| (*sum, *most) = (*x, *x))?;
    /// assert_eq!([sum.to_vec()?, most.to_vec()?], [[499_500.0], [999.0]]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn reduce<F: Fn(T, T) -> T + Element>(
        &mut self,
        identity: T,
        combine: F,
    ) -> Reduce<'_, T, F> {
        Reduce {
            result: self,
            identity,
            combine,
        }
    }

    /// [`reduce`](Self::reduce) by addition, from `T::default()`.
    pub fn sum(&mut self) -> Reduce<'_, T>
    where
        T: Add<Output = T> + Default,
    {
        Reduce {
            result: self,
            identity: T::default(),
            combine: Plus,
        }
    }
}

// SAFETY: it binds a `Stage` with an element for each group, and yields what that does.
unsafe impl<T: Element, F: Combine<T>> View for Reduce<'_, T, F> {
    crate::__view_like!(Stage<T, F>);
    type Item<'a> = &'a mut T;

    fn bind(self, binder: &mut Binder) -> Result<Self::Raw> {
        let Self {
            result,
            identity,
            combine,
        } = self;
        if result.len() != 1 {
            let reason = format!(
                "its result needs a buffer of 1 element, not {}",
                result.len()
            );
            return Err(binder.invalid("reduce", reason));
        }
        let groups = count(binder.geometry.groups());
        keep_partials(result, groups, identity)?;
        if groups != 1 {
            binder.bound.results.push(result.binding(Access::Write));
        }
        let partials = Vec::from_iter(result.partials().iter().map(|it| it.alias()));
        let outputs = || partials.iter().map(Handle::span).chain([&*result]);
        let stage = |output: &Span<T>| Stage {
            output: output.alias(),
            identity,
            combine,
        };
        for (input, output) in outputs().zip(outputs().skip(1)) {
            let (input, stage) = (input.alias(), stage(output));
            // After an empty range, one item with no input stores the identity.
            binder.bound.sequels.push(Box::new(move |queue: &Queue| {
                let input = input.span();
                queue.parallel_for(input.len().max(1), (input, stage), |i, (partials, own)| {
                    *own = partials.get(i).copied().unwrap_or(*own);
                })
            }));
        }
        binder.bind(stage(partials.first().map_or(result, Handle::span)))
    }

    #[inline]
    unsafe fn item(raw: &mut Self::Raw, item: WorkItem) -> &mut T {
        // SAFETY: the caller's promise is passed on.
        unsafe { Stage::item(raw, item) }
    }
}

/// Gives `result` a buffer for each level of the tree below the last.
fn keep_partials<T: Element>(result: &mut Span<T>, groups: usize, identity: T) -> Result<()> {
    let lens = std::iter::successors(Some(groups), |len| Some(len.div_ceil(FAN_IN).max(1)));
    let lens = lens.take_while(|&len| len != 1);
    let kept = result.partials();
    let is_poisoned = kept.iter().any(|it| it.storage().is_known_poisoned());
    if is_poisoned || !kept.iter().map(|it| it.len()).eq(lens.clone()) {
        let fresh = lens.map(|len| Buffer::try_from_fn(len, |_| identity));
        *kept = fresh.collect::<Result<_>>()?;
    }
    Ok(())
}

/// One level of a reduction, whose `output` has an element for each group.
pub struct Stage<T, F> {
    output: Handle<T>,
    identity: T,
    combine: F,
}

// SAFETY: an accumulator is in the item's own copy of `Raw`, and one item writes a group's element.
unsafe impl<T: Element, F: Combine<T>> View for Stage<T, F> {
    type Raw = (WritePtr<T>, T, F);
    type Item<'a> = &'a mut T;
    const TAKES_PADDING: bool = true;
    const COOPERATES: bool = true;

    fn bind(mut self, binder: &mut Binder) -> Result<Self::Raw> {
        if binder.geometry.group.is_none() {
            return Err(binder.invalid(
                "reduce",
                "the view that holds it must be a tuple, an array or derived",
            ));
        }
        Ok((
            binder.write(self.output.span_mut())?,
            self.identity,
            self.combine,
        ))
    }

    #[inline]
    unsafe fn item((_, accumulator, _): &mut Self::Raw, _: WorkItem) -> &mut T {
        accumulator
    }

    #[inline]
    unsafe fn end(&(output, own, combine): &Self::Raw, item: WorkItem) {
        // SAFETY: the group has an element, and only its first item gets the total.
        let store = |total| unsafe { output.get().add(item.group_index()).write(total) };
        // A device with no barriers relies on no item but the first reading what the others bring.
        Team::group(item)
            .meet::<Self>()
            .reduce_then(own, |a, b| combine.apply(a, b), store);
    }
}
