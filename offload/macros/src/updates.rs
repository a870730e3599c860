//! Finds the atomic buffers that a kernel only updates, which `host` can give its threads copies of.
//!
//! A parameter `table: &[Atomic<T>]` qualifies if its name appears only in `table.len()`, in
//! `table.is_empty()`, and in statements `table[..].fetch_add(.., Relaxed);` with one operation.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprMethodCall, FnArg, Ident, Item, ItemFn, Pat, Stmt, Type, parse_quote};

use crate::library::Tercet;

/// Each update, and its variant of `tercet_bundle::Operation`.
const METHODS: [(&str, &str); 7] = [
    ("fetch_add", "Add"),
    ("fetch_sub", "Add"),
    ("fetch_min", "Min"),
    ("fetch_max", "Max"),
    ("fetch_and", "And"),
    ("fetch_or", "Or"),
    ("fetch_xor", "Xor"),
];
/// The attributes that mean the same on a second copy of a function.
const HARMLESS_ATTRIBUTES: [&str; 3] = ["allow", "doc", "inline"];

/// How a kernel updates one parameter.
#[derive(Debug, PartialEq)]
pub(crate) struct Updates {
    operation: &'static str,
    /// The number of loops around each update.
    depths: Vec<u32>,
}

impl Updates {
    /// The updates of `argument`, if `function` does nothing else with it.
    pub(crate) fn of(function: &ItemFn, argument: &FnArg) -> Option<Self> {
        let FnArg::Typed(argument) = argument else {
            return None;
        };
        let Pat::Ident(pattern) = &*argument.pat else {
            return None;
        };
        atomic_element(&mut argument.ty.clone())?;
        let is_harmless = |attribute: &syn::Attribute| {
            let mut names = HARMLESS_ATTRIBUTES.iter();
            names.any(|name| attribute.path().is_ident(name))
        };
        if pattern.subpat.is_some() || !function.attrs.iter().all(is_harmless) {
            return None;
        }
        let mut uses = Uses {
            name: pattern.ident.unraw().to_string(),
            ..Uses::default()
        };
        uses.visit_block_mut(&mut function.block.clone());
        let (operations, depths): (Vec<_>, Vec<_>) = uses.updates.into_iter().unzip();
        let operation = *operations.first()?;
        let mentions = count_mentions(function.block.to_token_stream(), &uses.name);
        let qualifies = mentions == depths.len() + uses.lengths
            && operations.iter().all(|&other| other == operation)
            && !uses.has_items;
        qualifies.then_some(Self { operation, depths })
    }

    /// Wraps the parameter's `view`, so that the runtime learns of the updates.
    pub(crate) fn wrap(&self, view: &Ident) -> TokenStream {
        let (operation, depths) = (format_ident!("{}", self.operation), &self.depths);
        let trips = quote!(#Tercet::__private::Updates::TRIP_COUNT);
        quote! {
            #Tercet::__private::Updated::<
                _,
                { #Tercet::__private::Operation::#operation as usize },
                { 0_u32 #(.saturating_add(#trips.saturating_pow(#depths)))* },
            >(#view)
        }
    }
}

/// The name of the [`private_copy`].
pub(crate) fn copy_name() -> Ident {
    Ident::new("__with_private_tables", Span::call_site())
}

/// A copy of `function` in which the parameters that `is_table` accepts, by position, take no locks.
pub(crate) fn private_copy(function: &ItemFn, is_table: impl Fn(usize) -> bool) -> TokenStream {
    let (mut sig, block) = (function.sig.clone(), &function.block);
    sig.ident = copy_name();
    for (position, argument) in sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(argument) = argument else {
            continue;
        };
        let attributes = &mut argument.attrs;
        attributes.retain(|attribute| attribute.path().is_ident("allow"));
        if let Some(element) = atomic_element(&mut argument.ty).filter(|_| is_table(position)) {
            *element = parse_quote!(#Tercet::__private::Private<#element>);
        }
    }
    let allowed = (function.attrs.iter()).filter(|attribute| attribute.path().is_ident("allow"));
    quote! {
        #(#allowed)*
        #[allow(clippy::let_unit_value)]
        #[inline(always)]
        #sig #block
    }
}

/// The `Atomic<T>` of a `&[Atomic<T>]`.
fn atomic_element(ty: &mut Type) -> Option<&mut Type> {
    let element = match ty {
        Type::Group(group) => return atomic_element(&mut group.elem),
        Type::Reference(reference) if reference.mutability.is_none() => {
            match &mut *reference.elem {
                Type::Slice(slice) => &mut *slice.elem,
                _ => return None,
            }
        }
        _ => return None,
    };
    let is_atomic = matches!(element, Type::Path(ty) if ends_with(&ty.path, "Atomic"));
    is_atomic.then_some(element)
}

fn ends_with(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

/// Counts the tokens that could refer to the variable `name`, format strings included.
fn count_mentions(tokens: TokenStream, name: &str) -> usize {
    let count = |token| match token {
        TokenTree::Group(group) => count_mentions(group.stream(), name),
        TokenTree::Ident(ident) => usize::from(ident.unraw() == name),
        TokenTree::Literal(text) => usize::from(text.to_string().contains(&format!("{{{name}"))),
        TokenTree::Punct(_) => 0,
    };
    tokens.into_iter().map(count).sum()
}

/// The uses of a parameter that are allowed.
#[derive(Default)]
struct Uses {
    name: String,
    /// The number of loops around what is being visited.
    depth: u32,
    /// The operation and depth of each update.
    updates: Vec<(&'static str, u32)>,
    lengths: usize,
    /// Whether the body declares an item that must not exist twice, such as a static.
    has_items: bool,
}

impl Uses {
    fn is_table(&self, expr: &Expr) -> bool {
        let Expr::Path(expr) = expr else { return false };
        (expr.path.get_ident()).is_some_and(|ident| ident.unraw() == self.name)
    }

    /// The operation of `expr`, if it is a relaxed update of the table.
    fn operation(&self, expr: &Expr) -> Option<&'static str> {
        let Expr::MethodCall(call) = expr else {
            return None;
        };
        let (Expr::Index(element), Expr::Path(order)) = (&*call.receiver, call.args.last()?) else {
            return None;
        };
        let &(_, operation) = METHODS.iter().find(|(method, _)| call.method == method)?;
        (self.is_table(&element.expr) && ends_with(&order.path, "Relaxed")).then_some(operation)
    }

    fn in_loop(&mut self, visit: impl FnOnce(&mut Self)) {
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }
}

/// The expression whose value `statement` drops.
fn dropped(statement: &Stmt) -> Option<&Expr> {
    match statement {
        Stmt::Expr(Expr::Assign(assign), _) if matches!(*assign.left, Expr::Infer(_)) => {
            Some(&assign.right)
        }
        Stmt::Expr(expr, Some(_)) => Some(expr),
        Stmt::Local(local) if matches!(local.pat, Pat::Wild(_)) => Some(&local.init.as_ref()?.expr),
        _ => None,
    }
}

impl VisitMut for Uses {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        let operation = dropped(statement).and_then(|expr| self.operation(expr));
        self.updates
            .extend(operation.map(|operation| (operation, self.depth)));
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        self.has_items |= !matches!(item, Item::Const(_) | Item::Use(_));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            // These may have to be `Send`, and then could not hold the private form of the table.
            Expr::Async(_) | Expr::Closure(_) => {}
            Expr::ForLoop(_) | Expr::Loop(_) | Expr::While(_) => {
                self.in_loop(|this| visit_mut::visit_expr_mut(this, expr));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
        if (call.method == "len" || call.method == "is_empty") && self.is_table(&call.receiver) {
            self.lengths += 1;
        }
        if call.method == "for_each"
            && let Some(Expr::Closure(closure)) = call.args.first_mut()
        {
            self.in_loop(|this| this.visit_expr_mut(&mut closure.body));
        }
        visit_mut::visit_expr_method_call_mut(self, call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn updates(body: &str) -> Option<(&'static str, Vec<u32>)> {
        let text = format!("fn kernel(t: &[Atomic<u32>]) {{ {body} }}");
        let function: ItemFn = syn::parse_str(&text).unwrap();
        let updates = Updates::of(&function, &function.sig.inputs[0])?;
        Some((updates.operation, updates.depths))
    }

    #[test]
    fn dropped_updates_with_one_operation_qualify() {
        let body = "t[i % t.len()].fetch_add(1, Relaxed);
            for x in row { if x > 0 { _ = t[x].fetch_sub(2, Ordering::Relaxed); } }";
        assert_eq!(updates(body), Some(("Add", vec![0, 1])));
        let body = "row.iter().for_each(|x| { let _ = t[0].fetch_max(*x, Relaxed); });";
        assert_eq!(updates(body), Some(("Max", vec![1])));
    }

    #[test]
    fn any_other_use_does_not() {
        let others = [
            "t[1].fetch_max(1, Relaxed);",
            "t[1].fetch_add(1, Release);",
            "let old = t[1].fetch_add(1, Relaxed);",
            "t[t[1].fetch_add(1, Relaxed)].fetch_add(1, Relaxed);",
            "t[1].store(1, Relaxed);",
            "helper(t);",
            "let t = other;",
            "assert!(t[1].load(Relaxed) > 0);",
            "println!(\"{t:?}\");",
            "spawn(|| { t[1].fetch_add(1, Relaxed); });",
            "static ONLY_ONE: u8 = 0;",
        ];
        for other in others {
            let body = format!("t[0].fetch_add(1, Relaxed); {other}");
            assert_eq!(updates(&body), None, "{other}");
        }
    }
}
