//! Tercet's macros. Use them through the `tercet` crate, which documents them.

mod derive_view;
mod kernel;
mod library;
mod lifetimes;
mod nest;
mod options;
mod parameter;
mod specialize;
mod updates;

use proc_macro::TokenStream;

/// Makes a function a kernel: it stays callable, and gains `name::launch(&queue, range, args...)`.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(options.into(), item.into()).into()
}

/// Makes a struct of views a view, whose work-items each get a `{Name}Item`.
#[proc_macro_derive(View)]
pub fn derive_view(item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|input| derive_view::expand(&input));
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
