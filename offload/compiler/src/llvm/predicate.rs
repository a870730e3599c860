//! Inverts and swaps integer comparisons.

use inkwell::IntPredicate::{self, *};

pub(crate) trait Comparison {
    /// The test that gives the other result.
    fn negated(self) -> Self;

    /// The test that gives the same result with its operands swapped.
    fn swapped(self) -> Self;

    /// The test that orders its operands alike, but as unsigned numbers.
    fn unsigned(self) -> Self;

    fn is_signed(&self) -> bool;
}

impl Comparison for IntPredicate {
    fn negated(self) -> Self {
        exchange(
            self,
            &[[EQ, NE], [ULT, UGE], [ULE, UGT], [SLT, SGE], [SLE, SGT]],
        )
    }

    fn swapped(self) -> Self {
        exchange(self, &[[ULT, UGT], [ULE, UGE], [SLT, SGT], [SLE, SGE]])
    }

    fn unsigned(self) -> Self {
        match self.is_signed() {
            true => exchange(self, &[[SLT, ULT], [SLE, ULE], [SGT, UGT], [SGE, UGE]]),
            false => self,
        }
    }

    fn is_signed(&self) -> bool {
        matches!(self, SLT | SLE | SGT | SGE)
    }
}

fn exchange(test: IntPredicate, pairs: &[[IntPredicate; 2]]) -> IntPredicate {
    let pair = pairs.iter().find(|pair| pair.contains(&test));
    pair.map_or(test, |pair| pair[usize::from(pair[0] == test)])
}
