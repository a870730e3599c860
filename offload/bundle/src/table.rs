//! A kernel's atomic buffers, and how a CPU merges its threads' private copies of one.

use std::fmt;
use std::str::FromStr;

use crate::error::{BundleError, corrupt};

/// An atomic buffer that a kernel updates without locks if its slot is marked private. A launch marks
/// all of its kernel's tables, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    /// The offset of its `tercet_devicelibs::AtomicSlice` in the argument block.
    pub offset: usize,
    /// The type that its updates work on.
    pub number: Number,
    /// Its updates, if the kernel does nothing else with it. Otherwise it cannot be copied, and is
    /// private only while one thread at a time runs the launch.
    pub updates: Option<Updates>,
}

/// Relaxed updates with one operation, whose results are unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Updates {
    /// The operation, which also merges copies.
    pub operation: Operation,
    /// An estimate of how many each work-item makes.
    pub per_item: u32,
}

impl Updates {
    /// The iterations that the estimate assumes of each loop.
    pub const TRIP_COUNT: u32 = 16;
}

macro_rules! listed {
    ($(#[doc = $doc:literal] $name:ident { $($variant:ident $text:literal,)+ })+) => {$(
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $variant,)+
        }

        impl $name {
            /// Every variant, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in a bundle.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            fn named(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.name() == text)
            }
        }
    )+};
}

listed! {
    /// An operation whose operands may come in any order. A subtraction adds the negated value.
    Operation { Add "add", Min "min", Max "max", And "and", Or "or", Xor "xor", }
    /// A type that can be atomic.
    Number { U32 "u32", I32 "i32", U64 "u64", I64 "i64", F32 "f32", F64 "f64", }
}

/// Evaluates `$body` with `$alias` standing for the Rust type of a [`Number`].
#[macro_export]
macro_rules! with_number {
    ($number:expr, $alias:ident => $body:expr) => {
        $crate::with_number!(@ $number, $alias, $body, U32 u32 I32 i32 U64 u64 I64 i64 F32 f32 F64 f64)
    };
    (@ $number:expr, $alias:ident, $body:expr, $($variant:ident $ty:ident)+) => {
        match $number {
            $($crate::Number::$variant => {
                type $alias = $ty;
                $body
            })+
        }
    };
}

/// The operations on the type of a [`Number`]. Floats have only `Add`, `Min` and `Max`.
pub trait Combine: Copy {
    /// The type's name.
    const NUMBER: Number;

    /// The value that `operation` ignores: for floats `-0.0` in a sum, and otherwise a NaN.
    fn identity(operation: Operation) -> Self;
    /// What an update with `value` leaves in a cell that held `self`.
    fn combine(self, operation: Operation, value: Self) -> Self;
    /// The value whose addition subtracts this one.
    fn negated(self) -> Self;
    /// Its bits, in the low part of the result.
    fn to_word(self) -> u64;
}

macro_rules! integers {
    ($($ty:ident $number:ident $unsigned:ident,)+) => {$(
        impl Combine for $ty {
            const NUMBER: Number = Number::$number;

            #[inline]
            fn identity(operation: Operation) -> Self {
                match operation {
                    Operation::Add | Operation::Or | Operation::Xor => 0,
                    Operation::Min => Self::MAX,
                    Operation::Max => Self::MIN,
                    Operation::And => !0,
                }
            }

            #[inline]
            fn combine(self, operation: Operation, value: Self) -> Self {
                match operation {
                    Operation::Add => self.wrapping_add(value),
                    Operation::Min => self.min(value),
                    Operation::Max => self.max(value),
                    Operation::And => self & value,
                    Operation::Or => self | value,
                    Operation::Xor => self ^ value,
                }
            }

            #[inline]
            fn negated(self) -> Self {
                self.wrapping_neg()
            }

            #[inline]
            fn to_word(self) -> u64 {
                (self as $unsigned).into()
            }
        }
    )+};
}

integers!(u32 U32 u32, i32 I32 u32, u64 U64 u64, i64 I64 u64,);

macro_rules! floats {
    ($($ty:ident $number:ident,)+) => {$(
        impl Combine for $ty {
            const NUMBER: Number = Number::$number;

            #[inline]
            fn identity(operation: Operation) -> Self {
                match operation {
                    Operation::Add => -0.0,
                    _ => Self::NAN,
                }
            }

            #[inline]
            fn combine(self, operation: Operation, value: Self) -> Self {
                let is_better = match operation {
                    Operation::Add => return self + value,
                    Operation::Min => value < self || value == self && value.is_sign_negative(),
                    _ => value > self || value == self && value.is_sign_positive(),
                };
                match is_better || self.is_nan() && !value.is_nan() {
                    true => value,
                    false => self,
                }
            }

            #[inline]
            fn negated(self) -> Self {
                -self
            }

            #[inline]
            fn to_word(self) -> u64 {
                self.to_bits().into()
            }
        }
    )+};
}

floats!(f32 F32, f64 F64,);

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.number.name(), self.offset)?;
        match self.updates {
            Some(updates) => write!(f, ":{}*{}", updates.operation.name(), updates.per_item),
            None => Ok(()),
        }
    }
}

impl FromStr for Table {
    type Err = BundleError;

    fn from_str(text: &str) -> Result<Self, BundleError> {
        let updates = |text: &str| {
            let (operation, per_item) = text.split_once('*')?;
            Some(Updates {
                operation: Operation::named(operation)?,
                per_item: per_item.parse().ok()?,
            })
        };
        let table = || {
            let (number, rest) = text.split_once('@')?;
            let (offset, updates) = match rest.split_once(':') {
                Some((offset, rest)) => (offset, Some(updates(rest)?)),
                None => (rest, None),
            };
            Some(Self {
                offset: offset.parse().ok()?,
                number: Number::named(number)?,
                updates,
            })
        };
        table().ok_or(corrupt("tercet.tables"))
    }
}
