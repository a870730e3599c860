//! Whether a body can be widened, and how each of its instructions would be.

use std::collections::{HashMap, HashSet};

use crate::analysis::cfg::{loops, returning, reverse_post_order};
use crate::analysis::graph::Search;
use crate::analysis::shapes::{Shape, Shapes};
use crate::llvm::{Block, Function, Inst, Module, Opcode, Type, TypeKind, Value};

/// The iterations that a loop is assumed to make.
const TRIPS: f64 = 16.0;
/// The instructions that an access takes for each lane, when the lanes are not side by side.
const SCATTERED_COST: f64 = 3.0;
/// The estimated gain below which the scalar body is kept, as LLVM may vectorise its own loops.
const LEAST_GAIN: f64 = 2.0;

const HINTS: &[&str] = &["assume", "experimental.noalias.scope.decl"];
const TRANSFERS: &[&str] = &["memcpy", "memmove", "memset"];
/// Intrinsics that are overloaded on their first operand's type alone, and work lane by lane.
#[rustfmt::skip]
const LANEWISE: &[&str] = &[
    "abs", "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "fshl", "fshr", "smax", "smin", "umax", "umin",
    "sadd.sat", "ssub.sat", "uadd.sat", "usub.sat",
    "sadd.with.overflow", "smul.with.overflow", "ssub.with.overflow",
    "uadd.with.overflow", "umul.with.overflow", "usub.with.overflow",
    "ceil", "copysign", "fabs", "floor", "fma", "roundeven", "sqrt", "trunc",
];

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// Nothing: it is a hint about one item.
    Dropped,
    /// One scalar instruction, for the first lane.
    Scalar,
    /// One vector instruction.
    Vector,
    /// One scalar instruction for each lane.
    Repeated,
}

/// A body that can be widened.
pub(super) struct Plan<'c> {
    pub(super) lanes: u32,
    /// The blocks that do not lead only to a panic, in reverse post-order.
    pub(super) blocks: Vec<Block<'c>>,
    pub(super) shapes: Shapes<'c>,
    pub(super) forms: HashMap<Inst<'c>, Form>,
}

impl<'c> Plan<'c> {
    pub(super) fn new(module: &Module<'c>, body: Function<'c>, lanes: u32) -> Option<Self> {
        let (kept, loops) = (returning(body), loops(body));
        let mut blocks = reverse_post_order(body);
        blocks.retain(|it| kept.contains(it));
        let shapes = Shapes::new(module, &blocks, body.params()[0]);
        let mut plan = Self {
            lanes,
            blocks,
            shapes,
            forms: HashMap::new(),
        };

        let can_leave = |block: &Block<'c>| block.successors().iter().any(|it| !kept.contains(it));
        let is_hard = !loops.is_empty() || plan.blocks.iter().any(can_leave);
        let storing = plan
            .blocks
            .iter()
            .copied()
            .filter(|it| it.instructions().into_iter().any(writes));
        let after_stores = Search::new(storing, Block::successors).post_order;
        if !is_hard || after_stores.iter().any(|it| !kept.contains(it)) {
            return None;
        }

        let (mut scalar, mut wide) = (0.0, 0.0);
        for &block in &plan.blocks {
            let weight = TRIPS.powi(loops.values().filter(|it| it.contains(&block)).count() as i32);
            for inst in block.instructions() {
                let form = plan.form(module, inst, &kept)?;
                plan.forms.insert(inst, form);
                scalar += weight * f64::from(lanes);
                wide += weight
                    * match form {
                        Form::Repeated => SCATTERED_COST * f64::from(lanes),
                        _ => 1.0,
                    };
            }
        }
        (scalar > LEAST_GAIN * wide).then_some(plan)
    }

    /// `None` if `inst` rules widening out. `kept` has the plan's blocks.
    fn form(&self, module: &Module<'c>, inst: Inst<'c>, kept: &HashSet<Block<'c>>) -> Option<Form> {
        use Opcode::*;
        let (opcode, name) = (inst.opcode(), intrinsic(inst));
        let is_volatile = matches!(opcode, Load | Store) && inst.is_volatile();
        if opcode == Alloca
            || inst.ordering().is_some()
            || is_volatile
            || inst.is_call() && name.is_empty()
        {
            return None;
        }
        if HINTS.contains(&&*name) {
            return Some(Form::Dropped);
        }
        if self.shapes.of(*inst) != Shape::Varying {
            return Some(Form::Scalar);
        }
        let all_fit = |values: &[Value<'c>]| values.iter().all(|it| fits_lane(it.ty()));
        let access = |pointer, ty: Type<'c>| {
            let is_packed = ty.int_bits().is_none_or(|bits| bits.is_multiple_of(8));
            let is_run = is_packed && self.shapes.of(pointer) == Shape::Stride(module.size_of(ty));
            fits_lane(ty).then_some(if is_run { Form::Vector } else { Form::Repeated })
        };
        let fits = match opcode {
            Load => return access(inst.operand(0), inst.ty()),
            Store => return access(inst.operand(1), inst.operand(0).ty()),
            Call if TRANSFERS.contains(&&*name) => return Some(Form::Repeated),
            Call if !LANEWISE.contains(&&*name) => {
                return (fits_lane(inst.ty()) && all_fit(&inst.arguments()))
                    .then_some(Form::Repeated);
            }
            Call => all_fit(&inst.arguments()),
            Br => inst.successors().iter().any(|it| !kept.contains(it)),
            ExtractValue => inst.operand(0).opcode() == Call,
            Switch | Ret | PtrToAddr | Other => false,
            _ => fits_lane(inst.ty()) && all_fit(&inst.operands()),
        };
        fits.then_some(Form::Vector)
    }
}

/// The name of the intrinsic that `inst` calls, or nothing.
pub(super) fn intrinsic(inst: Inst<'_>) -> String {
    inst.callee()
        .and_then(Function::intrinsic)
        .unwrap_or_default()
}

fn writes(inst: Inst<'_>) -> bool {
    inst.opcode() == Opcode::Store || TRANSFERS.contains(&&*intrinsic(inst))
}

fn fits_lane(ty: Type<'_>) -> bool {
    matches!(
        ty.kind(),
        TypeKind::Int(1 | 8 | 16 | 32 | 64) | TypeKind::Float(32 | 64) | TypeKind::Pointer(_)
    )
}
