//! PTX's fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Predicate,
    /// Untyped bits too, which no instruction tells from unsigned numbers.
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub const F16: Self = Self::new(Class::Float, 16);
    pub const BF16: Self = Self::new(Class::BrainFloat, 16);
    pub const F32: Self = Self::new(Class::Float, 32);

    const fn new(class: Class, bits: u32) -> Self {
        Self { class, bits }
    }

    pub fn named(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => return Some(Self::new(Class::Predicate, 1)),
            ("b", "f16") => return Some(Self::BF16),
            ("b" | "u", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Class::Float, bits),
            _ => return None,
        };
        Some(Self::new(class, bits.parse().ok()?))
    }

    pub fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat)
    }
}
