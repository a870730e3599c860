//! Integers, floats, `bool` and `char`.

use super::{Family, Rules};

const ARITHMETIC: Rules = &[
    "$T `& | ^` $T",
    "$T.wrapping_`add sub mul`($T)",
    "$T.wrapping_`add sub mul`($T)",
    "$T.wrapping_`add sub mul`(@T)",
    "$T.saturating_`add sub mul`($T)",
    "$T.checked_`add sub mul div rem div_euclid rem_euclid`($T).unwrap_or($T)",
    "{ let (%T, %b) = $T.overflowing_`add sub mul`($T); %0 ^ %1 as #T }",
    "$T.`wrapping_div wrapping_rem saturating_div wrapping_rem_euclid`($T | 1)",
    "$T `/ %` `3 4 7 10 64 100 127`",
    "$T.`wrapping_shl wrapping_shr rotate_left rotate_right unbounded_shl unbounded_shr`($w)",
    "$T.`wrapping_shl wrapping_shr rotate_left rotate_right`(`@k 8 13 31 32 33 64 100`)",
    "$T.checked_`shl shr`($w % 140).unwrap_or($T)",
    "($T `<< >>` @k) | ($T `<< >>` ($w & 7))",
    "$T.`count_ones count_zeros leading_zeros trailing_zeros leading_ones trailing_ones`() as #T",
    "$T.`swap_bytes reverse_bits wrapping_neg`()",
    "$T.`min max midpoint`($T)",
    "$T.abs_diff($T) as #T",
    "$T.clamp(@k, 100)",
    "!$T",
    "$I as #T",
    "$N as #T",
    "$F as #T",
    "$b as #T",
    "$I.cmp(&$I) as #T",
    "#T::try_from($I).unwrap_or($T)",
    "($T as `i64 u64 i128 u128`).wrapping_mul($T as _).wrapping_shr(#T::BITS) as #T",
    "$T.`wrapping_pow saturating_pow`(`2 3 ($w&7)`)",
    "$T.checked_`ilog2 ilog10`().map_or($T, |%w| %0 as #T)",
    "{ let mut bytes = $T.to_le_bytes(); bytes[$z % size_of::<#T>()] ^= $y; #T::from_`le be`_bytes(bytes) }",
    "x.table[$z % x.table.len()] as #T",
];

const INTEGER: Family = Family {
    name: "",
    literals: &["`0 1 2 @k 16 63 100 127`#T", "#T::`MIN MAX`", "@r as #T"],
    builders: &[],
    readers: &[],
    writers: &[
        "@V `^= |= &=` $T;",
        "@V = @V.wrapping_`add sub mul`($T);",
        "@V = @V.rotate_left(@k) ^ $T;",
    ],
};

pub(crate) const UNSIGNED: Family = Family {
    builders: &[
        ARITHMETIC,
        &[
            "$T.`wrapping saturating`_add_signed($S)",
            "$T.checked_next_power_of_two().unwrap_or($T)",
            "$T.div_ceil($T | 1)",
            "$T.isqrt()",
        ],
    ],
    ..INTEGER
};

pub(crate) const SIGNED: Family = Family {
    builders: &[
        ARITHMETIC,
        &[
            "$T.`wrapping_abs saturating_abs saturating_neg signum`()",
            "$T.`wrapping saturating`_`add sub`_unsigned($U)",
            "$T.unsigned_abs() as #T",
            "$T `/ %` -`2 3 8 100`",
        ],
    ],
    ..INTEGER
};

pub(crate) const FLOAT: Family = Family {
    literals: &[
        "`0.0 1.0 0.5 0.1 3.0 255.5 1e-40 1e10 16777217.0 4294967296.0`#T",
        "-`0.0 1.0 2.5 129.0 2147483648.0`#T",
        "#T::`MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN`",
    ],
    builders: &[&[
        "$T `+ - * /` $T",
        "$T `+ - * /` $T",
        "$T `+ - * / %` @T",
        "$T * $T `+ -` $T",
        "$T % $T",
        "-$T",
        "$T.mul_add($T, $T)",
        "$T.`abs sqrt recip signum to_degrees next_up next_down`()",
        "$T.`floor ceil trunc round round_ties_even fract`()",
        "$T.`min max`($T) + 0.0",
        "$T.`midpoint rem_euclid div_euclid`($T)",
        "$T.clamp(-@k.0, 1e3)",
        "$T.copysign($I as #T)",
        "$I as #T",
        "$N as #T",
        "$T as `f32 f64` as #T",
        "#T::from_bits($I as _)",
    ]],
    writers: &["@V `+= -= *= /=` $T;"],
    ..INTEGER
};

pub(crate) const BOOL: Family = Family {
    literals: &["`true false`"],
    builders: &[&[
        "$N `< <= > >= == !=` $N",
        "$N `< <= > >=` $N",
        "$I `< >` @I",
        "$F `< <= > >= == !=` $F",
        "$P `== != < >=` $P",
        "$b `&& || ^ & | ==` $b",
        "!$b",
        "$I & @k == 0",
        "$I.overflowing_`add sub mul`($I).1",
        "$F.is_`nan finite infinite normal subnormal`()",
        "matches!($y, 0 | 3..=9 | 64..=127 | 255)",
        "$c.is_ascii_`digit hexdigit alphabetic punctuation whitespace`()",
    ]],
    writers: &["@V `^= |= &=` $T;"],
    ..INTEGER
};

pub(crate) const CHAR: Family = Family {
    literals: &["'`a Z 7 é € 🦀`'", "char::MAX"],
    builders: &[&[
        "char::from_u32($w >> `0 11 16 24`).unwrap_or($T)",
        "char::from_digit($w % 40, 36).unwrap_or($T)",
        "$T.to_ascii_`upper lower`case()",
        "$T.`min max`($T)",
        "$y as char",
        "\"aé€🦀z\".chars().nth($z % 6).unwrap_or($T)",
    ]],
    writers: &[
        "h.feed(@V.to_digit(`10 16 36`));",
        "h.feed(@V.encode_utf8(&mut [0; 4]).as_bytes()[0]);",
    ],
    ..INTEGER
};
