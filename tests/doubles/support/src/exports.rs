//! A double's C functions.

/// Exports functions whose bodies see the locked driver and return a `Result`, and lists them in
/// `NAMES`.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "each double has its own driver")]
macro_rules! exports {
    ($(fn $name:ident($driver:pat $(, $argument:ident: $type:ty)* $(,)?) $body:block)*) => {
        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $crate::Code {
                crate::driver::enter(stringify!($name), |$driver| $body)
            }
        )*
    };
}
