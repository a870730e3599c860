//! The methods that groups and sub-groups have in common.

/// Defines the collectives over the field `team`. An item's *rank* is its local index or its lane.
macro_rules! collectives {
    () => {
        /// Combines all items' values in order, by an associative operation, in a balanced tree.
        #[inline]
        #[track_caller]
        pub fn reduce<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
            let value = $crate::group::hand_over(value);
            self.team.meet::<(T, [(); 0])>().reduce(value, combine)
        }

        /// The reduction of the values of the items up to and including this one.
        #[inline]
        #[track_caller]
        pub fn inclusive_scan<T: Element>(&mut self, value: T, combine: impl Fn(T, T) -> T) -> T {
            let value = $crate::group::hand_over(value);
            self.team
                .meet::<(T, [(); 1])>()
                .scan(value, true, combine)
                .unwrap_or(value)
        }

        /// The reduction of `first` and the values of the items before this one.
        #[inline]
        #[track_caller]
        pub fn exclusive_scan<T: Element>(
            &mut self,
            value: T,
            first: T,
            combine: impl Fn(T, T) -> T,
        ) -> T {
            let value = $crate::group::hand_over(value);
            let before = self
                .team
                .meet::<(T, [(); 2])>()
                .scan(value, false, &combine);
            before.map_or(first, |total| combine(first, total))
        }

        /// Returns the value of the item `source`, counted row by row. All must name the same one,
        /// and it panics if there is none.
        #[inline]
        #[track_caller]
        pub fn broadcast<T: Element>(&mut self, value: T, source: usize) -> T {
            self.team.meet::<(T, [(); 3])>().broadcast(value, source)
        }

        /// Checks that all items have the same `value`, and returns it as one that collectives may
        /// depend on. Use it where the compiler cannot see that they do.
        #[inline]
        #[track_caller]
        pub fn uniform<T: Element + PartialEq>(&mut self, value: T) -> T {
            self.team.meet::<(T, [(); 4])>().uniform(value)
        }

        /// Whether every item passes `true`.
        #[inline]
        #[track_caller]
        pub fn all(&mut self, vote: bool) -> bool {
            !self.any(!vote)
        }
    };
}

pub(super) use collectives;
