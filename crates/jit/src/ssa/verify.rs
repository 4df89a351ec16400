//! Checks a function: its edges, the classes of operands, what the target offers, and that values exist where they
//! are used.

use cranelift_entity::SecondaryMap;

use super::cfg::Cfg;
use super::function::Class::{self, *};
use super::function::{Block, Function, Node, Value};
use super::lanes::QUAD;
use super::op::{Area, Bits, FloatOp, IntOp, Op, QwordOp, Shape, Spacing, Test, Width};
use super::target::Target;

impl Function {
    /// Says what is wrong, and where.
    pub fn verify(&self) -> Result<(), String> {
        self.verify_edges()?;
        let named = self.nodes.values().flat_map(Node::operands);
        let in_blocks = self
            .blocks
            .values()
            .flat_map(|block| block.phis.iter().flat_map(|phi| &phi.inputs).chain(block.exit.operands()).copied());
        if let Some(missing) = named.chain(in_blocks).find(|&value| !self.nodes.is_valid(value)) {
            return Err(format!("{missing} is used, but does not exist"));
        }
        let (uses, cfg) = (self.count_uses(), Cfg::new(self));
        // For each value, the last block that it depends on.
        let mut anchors = SecondaryMap::with_default(Block::SETUP);
        for (value, node) in self.nodes.iter().filter(|&(value, _)| uses[value] > 0) {
            let latest = node.operands().map(|operand| anchors[operand]).max().unwrap_or(Block::SETUP);
            let anchor = if node.op.is_pinned() { node.origin } else { latest };
            let rules = [
                (node.operands().all(|operand| operand < value), "comes before an operand"),
                (node.operands().all(|operand| cfg.dominates(anchors[operand], anchor)), "cannot reach an operand"),
                (self.has_right_classes(node), "has the wrong class, or wrong operands"),
                (is_offered(&self.target, node), "is not offered by the target"),
            ];
            if let Some((_, fault)) = rules.into_iter().find(|(kept, _)| !kept) {
                return Err(format!("{value} {fault}"));
            }
            anchors[value] = anchor;
        }
        for (block, data) in &self.blocks {
            let fits = |value: Value, class, at| self[value].class == class && cfg.dominates(anchors[value], at);
            if !data.exit.operands().iter().all(|&operand| fits(operand, Scalar, block)) {
                return Err(format!("{block} branches on a value that is no scalar, or does not reach it"));
            }
            for phi in data.phis.iter().filter(|phi| matches!(self[phi.value].op, Op::Phi(_)) && uses[phi.value] > 0) {
                let mut inputs = phi.inputs.iter().zip(&data.predecessors);
                let complete = phi.inputs.len() == data.predecessors.len();
                if !complete || !inputs.all(|(&input, &from)| fits(input, self[phi.value].class, from)) {
                    return Err(format!("{} needs an input of its class from each predecessor", phi.value));
                }
            }
        }
        Ok(())
    }

    fn verify_edges(&self) -> Result<(), String> {
        let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
        for (block, data) in &self.blocks {
            leaving.extend({ data.exit }.targets().iter().map(|&to| (block, to)));
            arriving.extend(data.predecessors.iter().map(|&from| (from, block)));
            if block != Block::SETUP && data.predecessors.iter().all(|&from| from >= block) {
                return Err(format!("{block} follows none of its predecessors"));
            }
        }
        leaving.sort_unstable();
        arriving.sort_unstable();
        let unmatched = |these: &[(Block, Block)], those: &[(Block, Block)]| {
            these.iter().copied().find(|edge| those.binary_search(edge).is_err())
        };
        match unmatched(&leaving, &arriving).or_else(|| unmatched(&arriving, &leaving)) {
            Some((from, to)) => Err(format!("the edge from {from} to {to} is not listed at both ends")),
            None => Ok(()),
        }
    }

    fn has_right_classes(&self, node: &Node) -> bool {
        // `Effect` stands for an operand that is left out.
        const NO: Class = Effect;
        let operands = node.args.map(|arg| if arg == Value::NONE { NO } else { self[arg].class });
        match (node.op, node.class, operands) {
            (Op::Const(_), Scalar | Mask, [NO, ..]) | (Op::Lanes(_), Vector, [NO, ..]) => true,
            (Op::Field(_) | Op::GroupField(_) | Op::Phi(_) | Op::Get(_), class, [NO, ..]) => class != Effect,
            (Op::Splat, Vector, [Scalar, NO, ..]) | (Op::Extract(_), Scalar, [Vector, NO, ..]) => true,
            (Op::Ramp(_) | Op::Count(_) | Op::LocateRuns(_) | Op::GatherRuns(..), Vector, [Vector, NO, ..]) => true,
            (Op::Shuffle(picks), Vector, _) => {
                picks.iter().all(|(to, arg, from)| operands[arg] == Vector && to.max(from) < self.target.lanes)
            }
            (Op::Permute, Vector, [Vector, Vector, Vector | NO, NO]) => true,
            (Op::MaskBits, Scalar, [Vector | Mask, NO, ..]) => true,
            (Op::Int(op), class, [a, b, NO, NO]) => a == class && b == class && (class != Mask || op.is_bitwise()),
            (Op::Qword(_), Vector, [Vector, Vector, NO, NO]) | (Op::Logic(_), Vector, [Vector, Vector, Vector, NO]) => {
                true
            }
            (Op::Compare(..), Scalar, [Scalar, Scalar, NO, NO])
            | (Op::Select(_), Scalar, [Scalar, Scalar, Scalar, NO]) => true,
            (Op::Compare(..) | Op::Float(FloatOp::Compare(_), ..), class, [Vector, Vector, guard, NO]) => {
                matches!((class, guard), (Vector, NO) | (Mask, Mask | NO))
            }
            (Op::Select(_), Vector, [Vector | Mask, Vector, Vector, NO]) => true,
            (Op::Float(..), Vector, [Vector, Vector | NO, Vector | NO, NO]) => true,
            (Op::Guarded(_), Vector, [Vector, Vector, Vector, Mask]) => true,
            (Op::ToMask(_), Mask, [Vector | Scalar, NO, ..]) | (Op::FromMask(_), Vector, [Mask, NO, ..]) => true,
            (Op::JoinMasks, Mask, [Mask, Mask, NO, NO]) | (Op::UpperMask, Mask, [Mask, NO, ..]) => true,
            (Op::Pointer(_) | Op::Window(_), Pointer, [Scalar, NO, ..]) => true,
            (Op::Load(Shape::Indexed(..), _), class, operands) => {
                (class, operands) == (Scalar, [Pointer, Scalar, NO, NO])
            }
            (Op::Load(shape, _), class, [Pointer, NO, ..]) => (class == Scalar) == matches!(shape, Shape::One(_)),
            (Op::Gather(access), Vector, [Vector, Vector | Mask | NO, start, Vector | NO]) => {
                start == if let Spacing::Table(_) = access.spacing { Scalar } else { NO }
            }
            (Op::Put(_), Effect, [Scalar | Vector, NO, ..]) => true,
            (Op::Store(access, _), Effect, [base, Vector | Mask | NO, Scalar | Vector, NO]) => {
                base == if access.checked { Scalar } else { Pointer }
            }
            (Op::Scatter(_), Effect, [Vector, Vector | Mask | NO, Vector, Vector | NO]) => true,
            (Op::Atomic(..), Vector, [Vector, Vector | Mask | NO, Vector, Vector | NO]) => true,
            (Op::Poll | Op::Yield, Effect, [Pointer, NO, ..]) => true,
            (Op::Fence | Op::Interpret(_) | Op::Trap(_) | Op::Barrier, Effect, [NO, ..]) => true,
            _ => false,
        }
    }
}

fn is_offered(target: &Target, node: &Node) -> bool {
    match node.op {
        _ if node.class == Mask => target.masks,
        Op::Guarded(_) | Op::Select(Width::Qword) => target.masks,
        Op::Compare(Test::NotEqual | Test::NotGreater | Test::NotAbove, _) => false,
        Op::Compare(Test::Above, _) => target.unsigned || node.class == Scalar,
        Op::Float(FloatOp::FromUint | FloatOp::ToUint, ..) => target.unsigned,
        Op::Load(Shape::Row(_, count), _) => target.masks || (count.is_power_of_two() && usize::from(count) >= QUAD),
        Op::Permute => target.permutes_pairs || node.args[2] == Value::NONE,
        Op::Logic(_) => target.ternary_logic,
        Op::Int(IntOp::Rotate) | Op::Qword(QwordOp::Rotate) => target.rotates,
        Op::Qword(QwordOp::Mul | QwordOp::Sar) => target.full_qwords,
        Op::Count(Bits::LeadingZeros) => target.counts_zeros,
        Op::Count(Bits::Ones) => target.counts_ones,
        Op::Gather(access) | Op::Scatter(access) | Op::Store(access, _) => {
            !access.checked || access.surface.0.area == Area::Context
        }
        _ => true,
    }
}
