//! The wide forms of casts between floats and integers, which LLVM would scalarise on x86-64.
//!
//! Every SIMD level converts to and from `i32`, so a cast goes through that where its values fit.

use super::control::Widener;
use crate::llvm::{FloatPredicate, Inst, IntPredicate, Opcode, Type, Value};

impl<'c> Widener<'_, 'c> {
    /// Builds Rust's saturating cast of the `f32` or `f64` `x` to `ty`, which has at most 64 bits.
    pub(super) fn saturate(&self, x: Value<'c>, ty: Type<'c>, is_signed: bool) -> Value<'c> {
        let (builder, x) = (&self.builder, self.all_lanes(x));
        let (bits, result) = (ty.int_bits().unwrap_or(1), ty.vector(self.lanes));
        let through_i32 = |x| {
            let narrow = builder.cast(Opcode::FpToSi, x, builder.int(32).vector(self.lanes));
            if is_signed {
                builder.resize_signed(narrow, result)
            } else {
                builder.resize(narrow, result)
            }
        };
        // These selects are the processor's minimum and maximum. A NaN gives the bound.
        let clamp = |test, x, bound| {
            let bound = self.float_like(x, bound);
            builder.select(builder.compare_floats(test, x, bound), x, bound)
        };
        let end = 1_i128 << (bits - u32::from(is_signed));
        if bits <= 16 {
            let number = builder.compare_floats(FloatPredicate::ORD, x, x);
            let x = if is_signed {
                builder.select(number, x, x.ty().zero())
            } else {
                x
            };
            let x = clamp(FloatPredicate::OGT, x, if is_signed { -end } else { 0 });
            return through_i32(clamp(FloatPredicate::OLT, x, end - 1));
        }
        if bits <= 32 {
            return self.saturate_any(x, result, end, is_signed);
        }
        let x = builder.freeze(x);
        let x = if is_signed {
            x
        } else {
            clamp(FloatPredicate::OGT, x, 0)
        };
        let mut is_large =
            builder.compare_floats(FloatPredicate::UGE, x, self.float_like(x, 1 << 31));
        if is_signed {
            let is_low =
                builder.compare_floats(FloatPredicate::OLT, x, self.float_like(x, -1 << 31));
            is_large = builder.binary(Opcode::Or, is_large, is_low);
        }
        self.either(
            self.not(self.any(self.both(self.active(), is_large))),
            || through_i32(x),
            || self.saturate_any(x, result, end, is_signed),
        )
    }

    /// Casts the vector `x` to the integers below `end`.
    fn saturate_any(&self, x: Value<'c>, ty: Type<'c>, end: i128, is_signed: bool) -> Value<'c> {
        let builder = &self.builder;
        let (opcode, minimum) = if is_signed {
            (Opcode::FpToSi, -end)
        } else {
            (Opcode::FpToUi, 0)
        };
        let cases = [
            (FloatPredicate::OLE, self.float_like(x, minimum), minimum),
            (FloatPredicate::OGE, self.float_like(x, end), end - 1),
            (FloatPredicate::UNO, x, 0),
        ];
        let choose = |otherwise, (test, bound, result): (_, _, i128)| {
            let result = self.all_lanes(ty.scalar().const_wide_int(result as u128));
            builder.select(builder.compare_floats(test, x, bound), result, otherwise)
        };
        cases.into_iter().fold(builder.cast(opcode, x, ty), choose)
    }

    /// `value` in each lane of a vector of floats like `model`.
    fn float_like(&self, model: Value<'c>, value: i128) -> Value<'c> {
        let value = self.builder.int(128).const_wide_int(value as u128);
        self.all_lanes(
            self.builder
                .cast(Opcode::SiToFp, value, model.ty().scalar()),
        )
    }

    /// Builds `cast` if it converts a strided, 64-bit integer, such as the item's id, to a float.
    pub(super) fn index_to_float(&self, cast: Inst<'c>) -> Option<Value<'c>> {
        let (builder, opcode) = (&self.builder, cast.opcode());
        let x = matches!(opcode, Opcode::UiToFp | Opcode::SiToFp).then(|| cast.operand(0))?;
        let stride = self
            .plan
            .shapes
            .stride(x)
            .filter(|stride| stride.unsigned_abs() < 1 << 16)?;
        (x.ty().int_bits() == Some(64)).then_some(())?;
        let (word, half, ty) = (x.ty(), builder.int(32), cast.ty().vector(self.lanes));
        let first = builder.freeze(self.first_lane(x));
        let span = stride.unsigned_abs() * u64::from(self.lanes - 1);
        let below_zero = if opcode == Opcode::SiToFp {
            1 << 31
        } else {
            0_u64
        };
        let to_lowest = below_zero.wrapping_sub(if stride < 0 { span } else { 0 });
        let lowest = builder.binary(Opcode::Add, first, word.const_int(to_lowest));
        let fits = builder.compare(
            IntPredicate::ULT,
            lowest,
            word.const_int(below_zero + (1 << 31) - span),
        );
        let narrow = || {
            let steps =
                half.const_vector((0..self.lanes).map(|lane| (stride * i64::from(lane)) as u64));
            let first = builder.splat(builder.resize(first, half), self.lanes);
            builder.cast(
                Opcode::SiToFp,
                builder.binary(Opcode::Add, first, steps),
                ty,
            )
        };
        Some(self.either(fits, narrow, || builder.cast(opcode, self.all_lanes(x), ty)))
    }
}
