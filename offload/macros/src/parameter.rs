//! What each parameter of a kernel becomes in `launch`.

use proc_macro2::Span;
use quote::format_ident;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, ItemFn, Pat, PatType, Result, Type, TypeImplTrait,
    WherePredicate, parse_quote, parse_quote_spanned,
};

use crate::library::Tercet;
use crate::updates::Updates;
use crate::{lifetimes, specialize};

pub(crate) struct Parameter {
    /// Its name, which is hygienic so that it cannot shadow the kernel.
    pub(crate) name: Ident,
    pub(crate) role: Role,
    /// The type in `launch`, or for the index in the kernel.
    pub(crate) ty: Type,
    pub(crate) bound: Option<WherePredicate>,
    /// The constants that the kernel is specialised on, if any.
    pub(crate) values: Vec<Expr>,
    /// How the kernel updates it, if it is an atomic buffer that is only updated.
    pub(crate) updates: Option<Updates>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Index,
    View,
    Value,
}

impl Parameter {
    pub(crate) fn new(function: &ItemFn, position: usize, argument: &FnArg) -> Result<Self> {
        let updates = Updates::of(function, argument);
        let FnArg::Typed(argument) = argument else {
            let message = "a kernel is a free function, and cannot take `self`";
            return Err(Error::new_spanned(argument, message));
        };
        let name = name(position, argument);
        let span = argument.ty.span();
        let (item, found) = lifetimes::replace(&argument.ty, &parse_quote!('item));
        if let Some(lifetime) = found.iter().find(|lifetime| lifetime.ident == "static") {
            let message = "a kernel's references last for one work-item, so cannot be `'static`";
            return Err(Error::new_spanned(lifetime, message));
        }
        let (role, ty, bound) =
            if let Some(marker) = argument.attrs.iter().find(|attribute| is_index(attribute)) {
                marker.meta.require_path_only()?;
                if position != 0 {
                    return Err(Error::new_spanned(
                        marker,
                        "only the first parameter can be `#[index]`",
                    ));
                }
                (Role::Index, item, None)
            } else if found.is_empty() {
                let (ty, bound) = require_element(item);
                (Role::Value, ty, bound)
            } else {
                let tercet = Tercet::at(span);
                let view =
                    parse_quote_spanned!(span=> impl for<'item> #tercet::View<Item<'item> = #item>);
                (Role::View, view, None)
            };
        let values = match argument
            .attrs
            .iter()
            .find(|attribute| specialize::is_specialize(attribute))
        {
            Some(attribute) if role == Role::Value => specialize::values(attribute)?,
            Some(attribute) => {
                return Err(Error::new_spanned(
                    attribute,
                    "only a parameter that is passed by value can be specialised",
                ));
            }
            None => Vec::new(),
        };
        Ok(Self {
            values,
            updates,
            name,
            role,
            ty,
            bound,
        })
    }
}

pub(crate) fn is_index(attribute: &Attribute) -> bool {
    attribute.path().is_ident("index")
}

fn name(position: usize, argument: &PatType) -> Ident {
    let pattern = match &*argument.pat {
        Pat::Reference(reference) => &*reference.pat,
        other => other,
    };
    let mut name = match pattern {
        Pat::Ident(pattern) => pattern.ident.clone(),
        _ => format_ident!("argument_{}", position + 1),
    };
    name.set_span(Span::mixed_site().located_at(argument.pat.span()));
    name
}

/// Bounds `ty` by `Element`: in place if it has an `impl Trait`, which a `where` clause cannot name.
fn require_element(mut ty: Type) -> (Type, Option<WherePredicate>) {
    struct Bounder(bool);

    impl VisitMut for Bounder {
        fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
            ty.bounds.insert(0, parse_quote!(#Tercet::Element));
            self.0 = true;
        }
    }

    let mut bounder = Bounder(false);
    bounder.visit_type_mut(&mut ty);
    let tercet = Tercet::at(ty.span());
    let bound = (!bounder.0).then(|| parse_quote_spanned!(ty.span()=> #ty: #tercet::Element));
    (ty, bound)
}
