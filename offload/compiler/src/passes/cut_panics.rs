//! Cutting panics and prints off at the functions through which they all pass.

use tercet_bundle::SiteKind;

use crate::llvm::{Builder, Function, Module};
use crate::message::{Encoding, Messages, Part, Piece};
use crate::{Error, names};

/// The functions that take a `fmt::Arguments`, with the number of parameters that follow it. The
/// last of those is the caller's location.
const TAKE_A_MESSAGE: [(&str, SiteKind, usize); 3] = [
    ("core::panicking::panic_fmt", SiteKind::Panic, 1),
    ("core::panicking::panic_nounwind_fmt", SiteKind::Panic, 2),
    (names::PRINT_MARKER, SiteKind::Print, 2),
];
/// It takes any payload, for `panic_any` and the `panic!` of the editions before 2021.
const TAKES_A_PAYLOAD: &str = "std::panicking::begin_panic";
const ABORT: &str = "std::process::abort";
const SLICING_A_STR_FAILED: [&str; 2] = [
    "core::str::slice_error_fail",
    "core::str::slice_error_fail_rt",
];

/// Gives each function that starts a panic or prints a body that is only the call for its message.
///
/// The module must have its full debug info.
pub(crate) fn cut_panics(module: &Module<'_>) -> Result<Messages, Error> {
    let mut messages = Messages::new(module);
    for function in module.functions() {
        let symbol = function.name();
        let is = |path: &str| names::has_path(&symbol, path);
        if let Some(&(_, kind, others)) = TAKE_A_MESSAGE.iter().find(|(path, ..)| is(path)) {
            let mut values = function.params();
            values.truncate(values.len().saturating_sub(others));
            messages.encoding = Encoding::passed_in(values.len());
            if kind == SiteKind::Print {
                forget_argument(function, values.len());
            }
            let message = match messages.encoding {
                Some(Encoding::Slices) => (Piece::Message, values),
                Some(Encoding::Bytes) => (Piece::Words(Encoding::Bytes), values),
                None => Piece::text("<a message that this cargo-tercet cannot decode>"),
            };
            redefine(module, &mut messages, function, kind, message);
        } else if is(TAKES_A_PAYLOAD) {
            // The standard library's own instance, which has no body here, is for `&str`.
            let is_str = function
                .subprogram()
                .is_none_or(|it| it.name().ends_with("panic<&str>"));
            let message = match function.params()[..] {
                [text, len, _] if is_str => (Piece::Str, vec![text, len]),
                _ => Piece::text("a panic whose payload is not a string"),
            };
            redefine(module, &mut messages, function, SiteKind::Panic, message);
        } else if is(ABORT) {
            make_trap(module, function)?;
        } else if SLICING_A_STR_FAILED.into_iter().any(is) {
            remove_second_failure(function);
        }
    }
    Ok(messages)
}

/// Replaces the body of `function` by a trap, which `resolve_panics` makes a panic of.
pub(super) fn make_trap<'c>(module: &Module<'c>, function: Function<'c>) -> Result<(), Error> {
    let builder = empty(function);
    builder.call(module.intrinsic("trap", &[])?, &[]);
    builder.unreachable();
    Ok(())
}

fn empty(function: Function<'_>) -> Builder<'_> {
    let linkage = function.linkage();
    function.delete_body();
    function.set_linkage(linkage);
    Builder::at_end(function.append_block())
}

fn redefine<'c>(
    module: &Module<'c>,
    messages: &mut Messages,
    function: Function<'c>,
    kind: SiteKind,
    message: Part<'c>,
) {
    let location = function
        .params()
        .pop()
        .map(|it| (Piece::Location, vec![it]));
    let parts = location.into_iter().chain([message]).collect();
    let builder = empty(function);
    messages.emit(module, &builder, kind, parts);
    if kind == SiteKind::Print {
        builder.ret(None);
    } else {
        builder.unreachable();
    }
}

/// Keeps the function that prints on the host, and so all of `std::io`, out of kernels.
fn forget_argument(function: Function<'_>, index: usize) {
    for call in function.calls() {
        call.set_operand(index, function.ty().zero());
    }
}

/// To word its message, `core` slices the string again. That cannot fail, but it looks like
/// recursion, for which every kernel that slices a string would need a stack.
fn remove_second_failure(function: Function<'_>) {
    for call in function.calls() {
        if names::has_path(&call.function().name(), SLICING_A_STR_FAILED[1]) {
            call.erase();
        }
    }
}
