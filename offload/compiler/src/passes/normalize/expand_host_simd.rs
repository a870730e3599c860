//! Expanding the x86 intrinsics that portable-looking crates use without feature detection.
//!
//! Most of `core::arch` is plain vector IR already. This covers what remains of SSE and SSE2, which
//! every x86-64 program may assume.

use crate::Error;
use crate::llvm::{
    Builder, FloatPredicate, Function, Inst, IntPredicate, Module, Opcode, Type, TypeKind, Value,
};

/// The predicates of `cmpps`, by its immediate.
const PREDICATES: [FloatPredicate; 8] = {
    use FloatPredicate::{OEQ, OLE, OLT, ORD, UGE, UGT, UNE, UNO};
    [OEQ, OLT, OLE, UNO, UNE, UGE, UGT, ORD]
};

/// Scalarises each SSE or SSE2 intrinsic, and returns whether there was one. Any other is left for
/// the legality check to reject. Approximate reciprocals become exact, as they differ between CPUs
/// anyway.
pub(crate) fn expand_host_simd(module: &Module<'_>) -> Result<bool, Error> {
    let mut found = false;
    for call in module
        .functions()
        .into_iter()
        .flat_map(Function::instructions)
    {
        let Some(name) = instruction_name(call) else {
            continue;
        };
        if ["pause", "lfence", "sfence", "mfence"].contains(&name.as_str()) {
            call.erase();
            continue;
        }
        let scalarizer = Scalarizer {
            module,
            builder: Builder::before(call),
            ty: call.ty(),
        };
        if let Some(value) = scalarizer.expand(&name, &call.arguments()).transpose()? {
            call.replace_with(value);
            found = true;
        }
    }
    Ok(found)
}

/// The name of the intrinsic that `call` calls, without its instruction set's prefix. A square root
/// in inline assembly counts as `sqrt`.
fn instruction_name(call: Inst<'_>) -> Option<String> {
    if let Some(text) = call.called_value()?.as_assembly() {
        let words: Vec<&str> = text
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .collect();
        let is_sqrt = matches!(words[..], ["sqrtss" | "sqrtsd", to, from] if to == from);
        let is_scalar = matches!(call.ty().kind(), TypeKind::Float(_));
        return (is_sqrt && is_scalar && call.arguments().len() == 1).then(|| "sqrt".to_owned());
    }
    let name = call.callee()?.intrinsic()?;
    let short = name
        .strip_prefix("x86.sse.")
        .or(name.strip_prefix("x86.sse2."));
    short.map(str::to_owned)
}

/// Builds the replacement of one intrinsic call, lane by lane.
struct Scalarizer<'m, 'c> {
    module: &'m Module<'c>,
    builder: Builder<'c>,
    /// The type of the result.
    ty: Type<'c>,
}

impl<'c> Scalarizer<'_, 'c> {
    fn expand(&self, name: &str, arguments: &[Value<'c>]) -> Option<Result<Value<'c>, Error>> {
        let (operation, suffix) = name.split_once('.').unwrap_or((name, ""));
        let (a, b) = (
            self.split(*arguments.first()?),
            arguments
                .get(1)
                .map(|&argument| self.split(argument))
                .unwrap_or_default(),
        );
        let mut lanes = match self.floats(operation, &a, &b, arguments.get(2).copied()) {
            Some(Ok(lanes)) => lanes,
            Some(Err(error)) => return Some(Err(error)),
            None => self.integers(operation, &a, &b)?,
        };
        // A scalar instruction computes the first lane, and copies the others.
        if matches!(suffix, "ss" | "sd") && lanes.len() > 1 {
            lanes[1..].copy_from_slice(&a[1..]);
        }
        Some(Ok(self.join(&lanes)))
    }

    fn floats(
        &self,
        operation: &str,
        a: &[Value<'c>],
        b: &[Value<'c>],
        immediate: Option<Value<'c>>,
    ) -> Option<Result<Vec<Value<'c>>, Error>> {
        use FloatPredicate::{OEQ, OGE, OGT, OLE, OLT, UNE};
        let (builder, scalar) = (&self.builder, self.ty.scalar());
        let each = |lane: &dyn Fn(Value<'c>) -> Result<Value<'c>, Error>| {
            a.iter().map(|&x| lane(x)).collect()
        };
        let zip = |lane: &dyn Fn(Value<'c>, Value<'c>) -> Value<'c>| {
            Ok(a.iter().zip(b).map(|(&x, &y)| lane(x, y)).collect())
        };
        let pick = |test| zip(&|x, y| builder.select(builder.compare_floats(test, x, y), x, y));
        let recip = |x: Value<'c>| builder.binary(Opcode::FDiv, self.number(1, x.ty()), x);
        let test = |test| {
            Ok(vec![
                builder.resize(builder.compare_floats(test, a[0], b[0]), scalar),
            ])
        };
        Some(
            match operation
                .strip_prefix("ucomi")
                .or(operation.strip_prefix("comi"))
                .unwrap_or(operation)
            {
                "min" => pick(OLT),
                "max" => pick(OGT),
                "sqrt" => each(&|x| self.unary("sqrt", x)),
                "rcp" => each(&|x| Ok(recip(x))),
                "rsqrt" => each(&|x| self.unary("sqrt", x).map(recip)),
                "cmp" => {
                    let test = *PREDICATES.get(immediate?.as_u64()? as usize)?;
                    let mask = builder.int(8 * self.module.size_of(scalar) as u32);
                    zip(&|x, y| {
                        builder.cast(
                            Opcode::BitCast,
                            builder.resize_signed(builder.compare_floats(test, x, y), mask),
                            scalar,
                        )
                    })
                }
                "eq" => test(OEQ),
                "neq" => test(UNE),
                "lt" => test(OLT),
                "le" => test(OLE),
                "gt" => test(OGT),
                "ge" => test(OGE),
                "cvttps2dq" | "cvttpd2dq" | "cvttss2si" | "cvttss2si64" | "cvttsd2si"
                | "cvttsd2si64" => {
                    each(&|x| self.unary("trunc", x).map(|whole| self.to_integer(whole)))
                }
                "cvtps2dq" | "cvtpd2dq" | "cvtss2si" | "cvtss2si64" | "cvtsd2si" | "cvtsd2si64" => {
                    each(&|x| {
                        self.unary("roundeven", x)
                            .map(|whole| self.to_integer(whole))
                    })
                }
                "cvtpd2ps" => each(&|x| Ok(builder.cast(Opcode::FpTrunc, x, scalar))),
                "cvtsd2ss" => {
                    Ok([&[builder.cast(Opcode::FpTrunc, b[0], scalar)], &a[1..]].concat())
                }
                _ => return None,
            },
        )
    }

    fn integers(
        &self,
        operation: &str,
        a: &[Value<'c>],
        b: &[Value<'c>],
    ) -> Option<Vec<Value<'c>>> {
        let (builder, scalar) = (&self.builder, self.ty.scalar());
        let bits = scalar.int_bits()?;
        // No lane's arithmetic overflows 64 bits.
        let number = |value: i64| builder.int(64).const_int(value as u64);
        let widen = |lanes: &[Value<'c>], is_signed: bool| -> Vec<Value<'c>> {
            let resize = if is_signed {
                Builder::resize_signed
            } else {
                Builder::resize
            };
            lanes
                .iter()
                .map(|&lane| resize(builder, lane, builder.int(64)))
                .collect()
        };
        let zip = |opcode, is_signed| -> Vec<Value<'c>> {
            let pairs = widen(a, is_signed).into_iter().zip(widen(b, is_signed));
            pairs.map(|(x, y)| builder.binary(opcode, x, y)).collect()
        };
        let map = |lanes: Vec<Value<'c>>, opcode, by| -> Vec<Value<'c>> {
            lanes
                .into_iter()
                .map(|x| builder.binary(opcode, x, by))
                .collect()
        };
        let bound = |test, x, limit| builder.select(builder.compare(test, x, limit), x, limit);
        let sums = |lanes: Vec<Value<'c>>, run: usize| -> Vec<Value<'c>> {
            let sum = |run: &[Value<'c>]| {
                run.iter()
                    .fold(number(0), |sum, &x| builder.binary(Opcode::Add, sum, x))
            };
            lanes.chunks(run).map(sum).collect()
        };
        let pack = |low: i64, high: i64| -> Vec<Value<'c>> {
            let clamp = |x| {
                bound(
                    IntPredicate::SGT,
                    bound(IntPredicate::SLT, x, number(high)),
                    number(low),
                )
            };
            widen(&[a, b].concat(), true)
                .into_iter()
                .map(clamp)
                .collect()
        };
        let wide = match operation {
            "pmulh" => map(zip(Opcode::Mul, true), Opcode::AShr, number(16)),
            "pmulhu" => map(zip(Opcode::Mul, false), Opcode::LShr, number(16)),
            "pavg" => map(
                map(zip(Opcode::Add, false), Opcode::Add, number(1)),
                Opcode::LShr,
                number(1),
            ),
            "pmadd" => sums(zip(Opcode::Mul, true), 2),
            "psad" => {
                let magnitude = |x| {
                    bound(
                        IntPredicate::SGT,
                        x,
                        builder.binary(Opcode::Sub, number(0), x),
                    )
                };
                sums(
                    zip(Opcode::Sub, false).into_iter().map(magnitude).collect(),
                    8,
                )
            }
            "packsswb" | "packssdw" => pack(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            "packuswb" => pack(0, 255),
            "psll" | "pslli" | "psrl" | "psrli" | "psra" | "psrai" => {
                // The count is the low 64 bits of a vector, and may exceed the width.
                let parts = widen(b, false)
                    .into_iter()
                    .zip((0..64).step_by(bits as usize));
                let count = parts.fold(number(0), |count, (part, shift)| {
                    builder.binary(
                        Opcode::Or,
                        count,
                        builder.binary(Opcode::Shl, part, number(shift)),
                    )
                });
                let limited = bound(IntPredicate::ULT, count, number(i64::from(bits) - 1));
                let keep = builder.resize_signed(
                    builder.compare(IntPredicate::EQ, count, limited),
                    count.ty(),
                );
                match &operation[..4] {
                    "psll" => map(
                        map(widen(a, false), Opcode::Shl, limited),
                        Opcode::And,
                        keep,
                    ),
                    "psrl" => map(
                        map(widen(a, false), Opcode::LShr, limited),
                        Opcode::And,
                        keep,
                    ),
                    _ => map(widen(a, true), Opcode::AShr, limited),
                }
            }
            _ => return None,
        };
        Some(
            wide.into_iter()
                .map(|lane| builder.resize(lane, scalar))
                .collect(),
        )
    }

    fn number(&self, value: i64, ty: Type<'c>) -> Value<'c> {
        self.builder.cast(
            Opcode::SiToFp,
            self.builder.int(64).const_int(value as u64),
            ty,
        )
    }

    fn unary(&self, intrinsic: &str, x: Value<'c>) -> Result<Value<'c>, Error> {
        Ok(*self
            .builder
            .call(self.module.intrinsic(intrinsic, &[x.ty()])?, &[x]))
    }

    /// Converts the whole number `x` to an integer. x86 gives the minimum integer for any that does
    /// not fit.
    fn to_integer(&self, x: Value<'c>) -> Value<'c> {
        let (builder, ty) = (&self.builder, self.ty.scalar());
        let minimum = self.number(i64::MIN >> (64 - 8 * self.module.size_of(ty)), x.ty());
        let limit = builder.binary(Opcode::FSub, self.number(0, x.ty()), minimum);
        let above = builder.compare_floats(FloatPredicate::OGE, x, minimum);
        let fits = builder.binary(
            Opcode::And,
            above,
            builder.compare_floats(FloatPredicate::OLT, x, limit),
        );
        builder.cast(Opcode::FpToSi, builder.select(fits, x, minimum), ty)
    }

    fn split(&self, value: Value<'c>) -> Vec<Value<'c>> {
        match value.ty().kind() {
            TypeKind::Vector(_, len) => (0..len)
                .map(|lane| self.builder.extract_lane(value, lane))
                .collect(),
            _ => vec![value],
        }
    }

    /// Builds the result from `lanes`. A vector's further lanes are zero, and a scalar is the first
    /// lane.
    fn join(&self, lanes: &[Value<'c>]) -> Value<'c> {
        let insert = |vector, (index, &lane)| self.builder.insert_lane(vector, lane, index);
        match self.ty.kind() {
            TypeKind::Vector(..) => (0..).zip(lanes).fold(self.ty.zero(), insert),
            _ => lanes[0],
        }
    }
}
