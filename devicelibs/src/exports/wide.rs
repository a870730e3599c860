//! Rust's `as` between floats and 128-bit integers.

use crate::wide::{double, single};

macro_rules! casts {
    ($($name:ident: $from:ty => $to:ty = $function:path;)*) => {$(
        #[doc = concat!("`x as ", stringify!($to), "`.")]
        pub fn $name(x: $from) -> $to {
            $function(x)
        }
    )*};
}

casts! {
    from_u128f: u128 => f32 = single::from_unsigned;
    from_i128f: i128 => f32 = single::from_signed;
    to_u128f: f32 => u128 = single::to_unsigned;
    to_i128f: f32 => i128 = single::to_signed;
    from_u128: u128 => f64 = double::from_unsigned;
    from_i128: i128 => f64 = double::from_signed;
    to_u128: f64 => u128 = double::to_unsigned;
    to_i128: f64 => i128 = double::to_signed;
}
