//! `#[kernel]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{
    Error, FnArg, GenericParam, Generics, Ident, ItemFn, Result, ReturnType, Safety, Signature,
    Type,
};

use crate::library::Tercet;
use crate::nest::nest;
use crate::options::Options;
use crate::parameter::{Parameter, Role, is_index};
use crate::{lifetimes, options, specialize, updates};

/// Emits the function, followed by its launcher or by an error. Keeping the function avoids follow-on errors.
pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function: ItemFn = match syn::parse2(item.clone()) {
        Ok(function) => function,
        Err(error) => {
            let error = Error::new(error.span(), "`#[kernel]` goes on a function with a body");
            return TokenStream::from_iter([item, error.into_compile_error()]);
        }
    };
    let launcher = launcher(options, &function).unwrap_or_else(Error::into_compile_error);
    for argument in &mut function.sig.inputs {
        if let FnArg::Typed(argument) = argument {
            argument
                .attrs
                .retain(|attribute| !is_index(attribute) && !specialize::is_specialize(attribute));
        }
    }
    // On `host`, the loop over work-items vectorises only if the body can be inlined into it.
    let has_inline = function
        .attrs
        .iter()
        .any(|attribute| attribute.path().is_ident("inline"));
    let inline = (!has_inline).then(|| quote!(#[inline]));
    quote!(#inline #function #launcher)
}

fn launcher(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let ItemFn { vis, sig, .. } = function;
    let name = &sig.ident;
    let unsafety = unsafety(sig);
    check_signature(sig)?;
    let parameters = sig
        .inputs
        .iter()
        .enumerate()
        .map(|(at, argument)| Parameter::new(function, at, argument));
    let parameters = parameters.collect::<Result<Vec<_>>>()?;

    let mut generics = lifetimes::remove(&sig.generics);
    let bounds = parameters
        .iter()
        .filter_map(|parameter| parameter.bound.clone());
    generics.make_where_clause().predicates.extend(bounds);
    let where_clause = &generics.where_clause;

    let [queue, range] = ["queue", "range"].map(|name| unused_name(name, &parameters));
    let index = parameters
        .iter()
        .find(|parameter| parameter.role == Role::Index);
    let Options {
        range: with_options,
        id,
    } = options::apply(options, quote!(#range))?;
    let range_type = match (id, index) {
        (Some(id), _) => quote!(#Tercet::LaunchRange<Id = #id>),
        (None, Some(Parameter { ty, .. })) => {
            quote!(for<'item> #Tercet::LaunchRange<Index<'item> = #ty>)
        }
        (None, None) => quote!(#Tercet::LaunchRange),
    };
    let passed = parameters
        .iter()
        .filter(|parameter| parameter.role != Role::Index);
    let inputs = passed.map(|Parameter { name, ty, .. }| quote!(#name: #ty));
    let views = nest(
        view_parameters(&parameters).map(|Parameter { name, updates, .. }| {
            let label = name.unraw().to_string();
            let view = updates
                .as_ref()
                .map_or(quote!(#name), |updates| updates.wrap(name));
            quote!(#Tercet::__private::Named(#label, #view))
        }),
    );
    let is_table = |position: usize| parameters[position].updates.is_some();
    let has_tables = (0..parameters.len()).any(is_table);
    let private_copy = has_tables.then(|| updates::private_copy(function, is_table));
    let body = specialize::dispatch(name, &parameters, &|constants| {
        let closure = closure(sig, &generics, &parameters, constants);
        quote!(#queue.parallel_for(#with_options, #views, #closure))
    })?;

    let type_doc = format!("Launches the kernel `{name}`.");
    let launch_doc = format!("Starts `{name}` once for each work-item of `range`.");
    let safety_doc = unsafety.map(|_| {
        quote!(#[doc = "\n# Safety\nEach work-item's call must meet the function's own conditions."])
    });
    Ok(quote! {
        #[doc = #type_doc]
        #[allow(non_camel_case_types, dead_code)]
        #vis enum #name {}

        impl #name {
            #[doc = #launch_doc]
            #safety_doc
            #[allow(
                clippy::too_many_arguments,
                clippy::multiple_bound_locations,
                clippy::undocumented_unsafe_blocks
            )]
            #vis #unsafety fn launch #generics (
                #queue: &#Tercet::Queue,
                #range: impl #range_type,
                #(#inputs,)*
            ) -> #Tercet::Result<#Tercet::Event> #where_clause {
                #private_copy
                #body
            }
        }
    })
}

/// Generates the closure that calls the kernel. It takes the function's span, for debug info and diagnostics.
fn closure(
    sig: &Signature,
    generics: &Generics,
    parameters: &[Parameter],
    constants: &TokenStream,
) -> TokenStream {
    let name = &sig.ident;
    let index = parameters
        .iter()
        .find(|parameter| parameter.role == Role::Index);
    let index = index.map_or(quote!(_), |Parameter { name, .. }| quote!(#name));
    let mut tables = Vec::new();
    let items = nest(
        view_parameters(parameters).map(|Parameter { name, updates, .. }| {
            if updates.is_none() {
                return quote!(#name);
            }
            let is_private = unused_name(&format!("is_private_{}", tables.len()), parameters);
            let pattern = quote!((#name, #is_private));
            tables.push((name, is_private));
            pattern
        }),
    );
    let arguments = Vec::from_iter(parameters.iter().map(|parameter| &parameter.name));
    let generics = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    let generics = Vec::from_iter(generics);
    let call_of = |callee: &Ident| {
        let call = quote_spanned!(name.span()=> #callee::<#(#generics),*>(#(#arguments),*));
        match unsafety(sig) {
            Some(_) => quote!(unsafe { #call }),
            None => call,
        }
    };
    let mut call = call_of(name);
    if !tables.is_empty() {
        let (tables, marks): (Vec<_>, Vec<_>) = tables.into_iter().unzip();
        let private_call = call_of(&updates::copy_name());
        let cast = quote!(#Tercet::__private::Private::slice);
        // The casts are sound: the marks say that no other thread reaches the tables, and the kernel
        // passes them to none.
        call = quote! {
            if #(#marks)&&* {
                #(let #tables = unsafe { #cast(#tables) };)*
                #private_call
            } else {
                #call
            }
        };
    }
    quote_spanned!(name.span()=> move |#index, #items| { #constants #call })
}

fn unused_name(wanted: &str, parameters: &[Parameter]) -> Ident {
    let mut name = wanted.to_owned();
    while parameters
        .iter()
        .any(|parameter| parameter.name.unraw() == name)
    {
        name.push('_');
    }
    Ident::new(&name, Span::mixed_site())
}

fn unsafety(sig: &Signature) -> Option<syn::token::Unsafe> {
    match sig.safety {
        Safety::Unsafe(token) => Some(token),
        _ => None,
    }
}

fn view_parameters(parameters: &[Parameter]) -> impl Iterator<Item = &Parameter> {
    parameters
        .iter()
        .filter(|parameter| parameter.role == Role::View)
}

fn check_signature(sig: &Signature) -> Result<()> {
    if let Some(token) = sig.asyncness {
        return Err(Error::new_spanned(token, "a kernel cannot be `async`"));
    }
    match &sig.output {
        ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(tuple) if tuple.elems.is_empty()) =>
        {
            let message = "a kernel returns nothing: write its result through a `&mut` parameter";
            Err(Error::new_spanned(ty, message))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misuse_is_explained() {
        let cases = [
            (
                quote!(),
                quote!(
                    struct S;
                ),
                "goes on a function",
            ),
            (
                quote!(only_on = Fpgas),
                quote!(
                    fn f() {}
                ),
                "expected `Cpus` or `Gpus`",
            ),
            (
                quote!(fast),
                quote!(
                    fn f() {}
                ),
                "expected `contract`, `fast_math`, `stack = BYTES`",
            ),
            (
                quote!(),
                quote!(
                    async fn f() {}
                ),
                "cannot be `async`",
            ),
            (
                quote!(),
                quote!(
                    fn f() -> u8 {
                        0
                    }
                ),
                "returns nothing",
            ),
            (
                quote!(),
                quote!(
                    fn f(&self) {}
                ),
                "cannot take `self`",
            ),
            (
                quote!(),
                quote!(
                    fn f(x: &'static u8) {}
                ),
                "cannot be `'static`",
            ),
            (
                quote!(),
                quote!(
                    fn f(x: u8, #[index] i: usize) {}
                ),
                "only the first",
            ),
            (
                quote!(),
                quote!(
                    fn f(#[specialize(1)] x: &u8) {}
                ),
                "passed by value",
            ),
            (
                quote!(),
                quote!(
                    fn f(#[specialize()] x: u8) {}
                ),
                "list the values",
            ),
            (
                quote!(),
                quote!(
                    fn f(
                        #[specialize(1, 2, 3, 4, 5, 6, 7, 8, 9)] x: u8,
                        #[specialize(1, 2, 3, 4, 5, 6, 7, 8)] y: u8,
                    ) {
                    }
                ),
                "72 kernels",
            ),
        ];
        for (options, item, message) in cases {
            let output = expand(options, item).to_string();
            assert!(
                output.contains("compile_error") && output.contains(message),
                "{output}"
            );
        }
    }
}
