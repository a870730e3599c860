//! The arguments of `#[kernel(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Expr, Result};

/// `range`, passed through the method of `LaunchRange` that each option names.
pub(crate) fn apply(options: TokenStream, mut range: TokenStream) -> Result<TokenStream> {
    let parser = syn::meta::parser(|option| {
        let name = &option.path;
        range = if name.is_ident("contract") || name.is_ident("fast_math") {
            quote!(::tercet::LaunchRange::#name(#range))
        } else if name.is_ident("stack") {
            let bytes: Expr = option.value()?.parse()?;
            quote!(::tercet::LaunchRange::stack::<{ #bytes }>(#range))
        } else {
            return Err(option.error("expected `contract`, `fast_math` or `stack = BYTES`"));
        };
        Ok(())
    });
    parser.parse2(options)?;
    Ok(range)
}
