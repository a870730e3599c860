//! Choosing the rules that make up a kernel.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::rules::{self, Rules};
use crate::template::Letters;
use crate::tree::{Part, Piece};
use crate::types::{Type, pick};

/// The fields of `Input`, and their types.
const INPUTS: [(&str, &str); 8] = [
    ("x.a", "u64"),
    ("x.b", "i64"),
    ("x.c", "u32"),
    ("x.d", "i8"),
    ("x.id", "usize"),
    ("x.uniform", "u64"),
    ("x.single", "f32"),
    ("x.double", "f64"),
];
const EXPRESSION_DEPTH: u32 = 2;
const BLOCK_DEPTH: u32 = 3;

/// Seeds from this on give kernels with collectives.
const FIRST_GROUP_SEED: u64 = 1_000_000;

pub(crate) fn has_groups(seed: u64) -> bool {
    seed >= FIRST_GROUP_SEED
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: Type,
    pub(crate) is_mutable: bool,
}

/// What the code being written can refer to.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) variables: Vec<Variable>,
    pub(crate) labels: Vec<String>,
    blocks: u32,
    /// Whether all items of a group are here together.
    is_shared: bool,
}

impl Scope {
    /// Enters a nested function, which sees nothing of the one around it.
    pub(crate) fn hide_all(&mut self) {
        self.variables.clear();
        self.labels.clear();
    }
}

pub(crate) struct Grower {
    pub(crate) rng: Rng,
    pub(crate) palette: Vec<Type>,
    pub(crate) scope: Scope,
    count: u64,
    statements_left: u32,
    /// Whether blocks are limited to what a loop vectoriser can take.
    is_straight: bool,
    may_panic: bool,
    /// How many variables are declared before anything else is done.
    first_variables: usize,
    has_dynamic_calls: bool,
    has_groups: bool,
}

impl Grower {
    pub(crate) fn kernel(seed: u64) -> Piece {
        let mut rng = Rng::with_seed(seed);
        // A long kernel takes twice the time to compile.
        let is_long = seed.is_multiple_of(3);
        let has_groups = has_groups(seed);
        let mut grower = Self {
            palette: Type::palette(&mut rng),
            scope: Scope {
                is_shared: has_groups,
                ..Scope::default()
            },
            count: 0,
            statements_left: rng.u32(if is_long || has_groups { 4..=9 } else { 3..=4 }),
            is_straight: rng.u32(..4) == 0,
            may_panic: rng.u32(..if has_groups { 2 } else { 8 }) == 0,
            first_variables: 1 + usize::from(is_long),
            has_dynamic_calls: seed % 8 == 7,
            has_groups,
            rng,
        };
        let group = if has_groups {
            ", g: &mut impl Team"
        } else {
            ""
        };
        grower.expand(
            &format!("fn kernel(x: Input, h: &mut Digest{group}) {{\n$_}}"),
            Letters::default(),
            0,
        )
    }

    pub(crate) fn next_number(&mut self) -> u64 {
        self.count += 1;
        self.count
    }

    /// Statements, and then one for each of their variables that feeds it to the output.
    pub(crate) fn block(&mut self) -> Piece {
        let outer = self.scope.clone();
        self.scope.blocks += 1;
        let is_outermost = outer.blocks == 0;
        let mut statements = Vec::new();
        while statements.is_empty() || self.statements_left > 0 && (is_outermost || self.rng.bool())
        {
            self.statements_left = self.statements_left.saturating_sub(1);
            statements.push(self.statement());
        }
        for variable in &self.scope.variables[outer.variables.len()..] {
            statements.push(Piece::text(format!("h.feed({});", variable.name)));
        }
        self.scope = outer;

        let mut block = Piece::default();
        for mut statement in statements {
            (statement.number, statement.stand_in) = (self.next_number(), Some(String::new()));
            block
                .parts
                .extend([Part::Piece(statement), Part::Text("\n".to_owned())]);
        }
        block
    }

    fn statement(&mut self) -> Piece {
        let mut mutable = self.scope.variables.clone();
        mutable.retain(|it| it.is_mutable);
        let may_nest = self.scope.blocks < BLOCK_DEPTH && self.statements_left > 0;
        let is_collective = self.scope.is_shared && self.rng.u32(..5) < 3;
        let rules: &[Rules] = match self.rng.u32(..12) {
            _ if mutable.is_empty()
                || self.scope.blocks == 1 && mutable.len() < self.first_variables =>
            {
                return self.declaration();
            }
            0 => return self.declaration(),
            1..=5 if is_collective && may_nest => &[rules::SHARED_CONTROL],
            _ if is_collective => &[rules::COLLECTIVES],
            1..=3 if may_nest && !self.is_straight => &[rules::LOOPS],
            4..=5 if may_nest => &[rules::BRANCHES],
            6..=8 if !self.scope.labels.is_empty() => &[rules::JUMPS],
            9..=10 if self.may_panic => &[rules::PANICS],
            _ => &[],
        };
        let target = pick(&mut self.rng, &mutable).clone();
        let mut letters = Letters::of(&target.ty, &target.ty);
        letters.place = target.name;
        let writers = [
            target.ty.family.writers,
            target.ty.family.writers,
            rules::WRITERS,
        ];
        let was_shared = std::mem::replace(&mut self.scope.is_shared, is_collective);
        let statement = self.apply(
            if rules.is_empty() { &writers } else { rules },
            letters,
            EXPRESSION_DEPTH,
        );
        self.scope.is_shared = was_shared;
        statement
    }

    fn declaration(&mut self) -> Piece {
        let ty = pick(&mut self.rng, &self.palette).clone();
        let name = format!("v{}", self.next_number());
        let template = format!("let mut {name}: #T = $T;");
        let mut piece = self.expand(&template, Letters::of(&ty, &ty), EXPRESSION_DEPTH);
        piece.declares = Some(name.clone());
        self.scope.variables.push(Variable {
            name,
            ty,
            is_mutable: true,
        });
        piece
    }

    pub(crate) fn expression(&mut self, ty: &Type, depth: u32) -> Piece {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        let subject = pick(&mut self.rng, &self.palette).clone();
        let (rules, owner): (&[Rules], _) = match self.rng.u32(..16) {
            0 => return self.leaf(ty),
            1 => (&[rules::CHOICES], &subject),
            2 if !self.is_straight => (&[rules::CALLS], &subject),
            3..=6 if !subject.is_scalar() => (&[subject.family.readers], &subject),
            7 if self.has_dynamic_calls => (&[rules::DYNAMIC_CALLS], &subject),
            _ => (ty.family.builders, ty),
        };
        let mut piece = self.apply(rules, Letters::of(ty, owner), depth);
        piece.number = self.next_number();
        piece.stand_in = Some(match ty.is_scalar() {
            true => Type::scalar("u64").convert("x.a", ty),
            false => format!("<{}>::default()", ty.name),
        });
        piece
    }

    fn leaf(&mut self, ty: &Type) -> Piece {
        let mut variables = self.scope.variables.clone();
        if !ty.is_scalar() || self.rng.u32(..3) == 0 {
            variables.retain(|it| it.ty.name == ty.name);
        }
        // The newest variables are the likeliest, so that patterns and parameters get used.
        let newest = &variables[self.rng.u32(..variables.len().max(1) as u32) as usize..];
        Piece::text(match self.rng.u32(..8) {
            0 => self.literal(ty),
            2.. if !newest.is_empty() => {
                let variable = pick(&mut self.rng, newest);
                variable.ty.convert(&variable.name, ty)
            }
            _ if ty.is_scalar() => self.input(ty),
            _ => return self.apply(&ty.family.builders[..1], Letters::of(ty, ty), 0),
        })
    }

    fn input(&mut self, ty: &Type) -> String {
        let inputs = match &*ty.name {
            "u128" | "i128" if self.rng.bool() => &[("x.wide()", "u128")],
            "f32" | "f64" => &INPUTS[6..],
            _ => &INPUTS[..6],
        };
        let (field, field_type) = pick(&mut self.rng, inputs);
        Type::scalar(field_type).convert(field, ty)
    }

    pub(crate) fn literal(&mut self, ty: &Type) -> String {
        self.apply(&[ty.family.literals], Letters::of(ty, ty), 0)
            .flatten(&BTreeSet::new())
    }

    /// Expands one of the rules. Those with floats are for kernels that have some.
    fn apply(&mut self, rules: &[Rules], letters: Letters, depth: u32) -> Piece {
        let mut rules = rules.concat();
        if !self.palette.iter().any(Type::is_float) {
            rules.retain(|it| !it.contains("$F"));
        }
        // An item that returned on its own would leave the others waiting.
        if self.has_groups {
            rules.retain(|it| !it.contains("h.feed(@V); return;"));
        }
        let rule = *pick(&mut self.rng, &rules);
        self.expand(rule, letters, depth)
    }
}
