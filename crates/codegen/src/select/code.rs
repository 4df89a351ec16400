//! Appends instructions, first bringing their operands into a form that the hardware takes.

use cruller_hw::isa::{CondMod, GRF_BYTES, GenType, Layout, Op};
use cruller_hw::{Gen, Model};
use cruller_ir::Loc;
use rustc_hash::FxHashMap;

use super::flags::Flags;
use crate::interface::{Frequency, Interface};
use crate::mir::{
    Base, Condition, Exec, Function, HALF, Inst, Marker, Node, Opcode, Operand, REPEATED_LANES, VarData, VarKind,
};

/// What a three-source instruction's vectors and destination are aligned to.
const THREE_SOURCE_ALIGN: u32 = 16;
/// The most instructions between two uses of a [`Code::visible_constant`].
const LONGEST_PAUSE: usize = 96;

pub struct Code<'a> {
    model: Model,
    simd: Exec,
    width: u32,
    interface: &'a mut Interface,
    func: Function,
    flags: Flags,
    /// The source of what is appended.
    loc: Loc,
    role: Role,
    /// The branches and loops around what is appended.
    open: Nesting,
    reusables: FxHashMap<Reusable, Operand>,
    /// Those of this block, and the instruction that last used each.
    visible_constants: FxHashMap<u32, (Operand, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Entry,
    Subroutine,
}

#[derive(Default)]
struct Nesting {
    ifs: u32,
    /// For each loop, whether lanes may leave it at different times.
    loops: Vec<bool>,
    divergent_loops: u32,
}

/// What a block computes once, however often it is needed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reusable {
    /// An immediate in a variable, for want of room in the payload.
    Constant(Operand),
    /// An operand of SIMD32 with its halves side by side.
    JoinedHalves(Operand),
    /// The header of per-lane messages.
    PlainHeader,
    FirstActiveLane,
    /// An offset into an array in registers, bounded and scaled to its rows.
    RowDistance {
        offset: Operand,
        element: u32,
        last: u32,
    },
}

fn is_three_source(op: Opcode) -> bool {
    matches!(op, Opcode::Alu(op) if op.layout() == Layout::ThreeSrc)
}

/// The size of the type in which an operation on these sources is carried out.
fn execution_bytes(sources: &[Operand]) -> u32 {
    sources.iter().filter(|src| !src.is_null()).map(|src| src.ty.bytes()).max().unwrap_or(0)
}

/// The same test with the operands exchanged.
fn swapped(cond: CondMod) -> CondMod {
    match cond {
        CondMod::Gt => CondMod::Lt,
        CondMod::Lt => CondMod::Gt,
        CondMod::Ge => CondMod::Le,
        CondMod::Le => CondMod::Ge,
        symmetric => symmetric,
    }
}

/// Exchanges the two sources, if the instruction can be made to mean the same.
fn commute(inst: &mut Inst) {
    match (inst.op, &mut inst.predicate) {
        (Opcode::Alu(Op::Sel), Some(predicate)) => predicate.invert ^= true,
        (Opcode::Alu(Op::Cmp), _) => inst.cond = inst.cond.map(swapped),
        (Opcode::Alu(Op::Add | Op::And | Op::Or | Op::Xor | Op::Sel) | Opcode::MulHigh, _) => {}
        // The wider factor must stay first.
        (Opcode::Alu(Op::Mul), _) if inst.src[0].ty.bytes() <= inst.src[1].ty.bytes() => {}
        _ => return,
    }
    inst.src.swap(0, 1);
}

/// The same number in at most 32 bits, and at least the 16 that an immediate has.
fn encodable(imm: Operand, bits: u64) -> Option<Operand> {
    match imm.ty {
        GenType::UB => Some(Operand::imm(GenType::UW, bits)),
        GenType::B => Some(Operand::imm(GenType::W, bits as i8 as u64)),
        GenType::UQ => u32::try_from(bits).ok().map(Operand::from),
        GenType::Q => i32::try_from(bits as i64).ok().map(|_| Operand::imm(GenType::D, bits)),
        GenType::DF => None,
        _ => Some(imm),
    }
}

impl<'a> Code<'a> {
    pub fn new(model: Model, width: u32, role: Role, interface: &'a mut Interface, expected_length: usize) -> Self {
        let func = Function { code: Vec::with_capacity(expected_length), ..Function::default() };
        let (simd, flags) = (Exec::masked(width.min(HALF)), Flags::new(width));
        let (open, reusables, visible_constants) = Default::default();
        Code { model, simd, width, interface, func, flags, loc: Loc::NONE, role, open, reusables, visible_constants }
    }

    pub fn finish(self, labels: u32) -> Function {
        Function { labels, ..self.func }
    }

    pub fn model(&self) -> Model {
        self.model
    }

    /// The lanes that code is selected for: all of the thread's, or the lower half of SIMD32.
    pub fn simd(&self) -> Exec {
        self.simd
    }

    /// The lanes of the whole thread.
    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn interface(&mut self) -> &mut Interface {
        self.interface
    }

    pub fn flags(&mut self) -> &mut Flags {
        &mut self.flags
    }

    pub fn set_source(&mut self, loc: Loc) {
        self.loc = loc;
    }

    pub fn generation(&self) -> Gen {
        self.model.generation()
    }

    /// Whether a `mul` takes two whole dwords in any layout.
    pub fn multiplies_dwords(&self) -> bool {
        self.generation().has_dword_multiply() && !self.model.has_strict_wide_regions()
    }

    /// Whether a branch, a loop or a call around this place may have turned lanes off.
    pub fn is_masked(&self) -> bool {
        self.role == Role::Subroutine || self.open.ifs + self.open.divergent_loops > 0
    }

    pub fn new_node(&mut self) -> Node {
        self.func.predecessors.push(Default::default())
    }

    pub fn link(&mut self, from: Node, to: Node) {
        self.func.predecessors[to].push(from);
    }

    /// Appends a marker, which acts only where the condition holds. A node forgets what holds only within a block.
    pub fn mark(&mut self, marker: Marker, condition: Option<Condition>) {
        match marker {
            Marker::Node(_) => {
                self.reusables.clear();
                self.visible_constants.clear();
                self.flags.forget();
            }
            Marker::If => self.open.ifs += 1,
            Marker::EndIf => self.open.ifs -= 1,
            Marker::Loop { divergent } => {
                self.open.loops.push(divergent);
                if divergent {
                    self.open.divergent_loops += 1;
                }
            }
            Marker::EndLoop if self.open.loops.pop() == Some(true) => self.open.divergent_loops -= 1,
            _ => {}
        }
        let inst = Inst::marker(marker);
        self.append(condition.map_or(inst, |condition| inst.when(condition)));
    }

    pub fn reusable(&self, what: Reusable) -> Option<Operand> {
        self.reusables.get(&what).copied()
    }

    pub fn keep_for_block(&mut self, what: Reusable, operand: Operand) -> Operand {
        self.reusables.insert(what, operand);
        operand
    }

    /// A new variable, as consecutive dwords.
    pub fn var(&mut self, kind: VarKind, bytes: u32) -> Operand {
        Operand::new(Base::Var(self.func.vars.push(VarData { bytes, kind })), GenType::UD, 1)
    }

    /// A new variable with an element every `pitch` bytes.
    pub fn spaced(&mut self, exec: Exec, ty: GenType, pitch: u32) -> Operand {
        if exec.is_scalar() {
            return Operand { ty, stride: 0, ..self.var(VarKind::Scalar, pitch.max(4)) };
        }
        let kind = if exec == self.simd { VarKind::Lanes } else { VarKind::Opaque };
        Operand { ty, stride: (pitch / ty.bytes()) as u8, ..self.var(kind, (exec.lanes * pitch).max(GRF_BYTES)) }
    }

    pub fn temp(&mut self, exec: Exec, ty: GenType) -> Operand {
        self.spaced(exec, ty, ty.bytes())
    }

    /// Keeps a variable from being merged with another.
    pub fn keep_apart(&mut self, operand: Operand) {
        if let Some(var) = operand.var() {
            self.func.vars[var].kind = VarKind::Opaque;
        }
    }

    /// An instruction into a new variable. A narrowing instruction must leave its results as far apart as its sources.
    pub fn build(&mut self, exec: Exec, op: impl Into<Opcode>, ty: GenType, sources: &[Operand]) -> Inst {
        let op = op.into();
        let least = match op {
            _ if !exec.is_scalar() => ty.bytes(),
            // `mach` finds its lane of the accumulator where the destination lies in its register.
            Opcode::MulHigh => GRF_BYTES,
            _ if is_three_source(op) => THREE_SOURCE_ALIGN,
            _ => ty.bytes(),
        };
        Inst::new(op, exec, self.spaced(exec, ty, least.max(execution_bytes(sources))), sources)
    }

    pub fn op(&mut self, exec: Exec, op: impl Into<Opcode>, ty: GenType, sources: &[Operand]) -> Operand {
        let inst = self.build(exec, op, ty, sources);
        self.push(inst)
    }

    /// A `sel` of the operand for which `cond` holds.
    pub fn extreme(&mut self, exec: Exec, cond: CondMod, ty: GenType, sources: [Operand; 2]) -> Operand {
        let inst = self.build(exec, Op::Sel, ty, &sources);
        self.push(Inst { cond: Some(cond), ..inst })
    }

    pub fn mov(&mut self, exec: Exec, dst: Operand, src: Operand) {
        self.push(Inst::mov(exec, dst, src));
    }

    pub fn convert(&mut self, exec: Exec, ty: GenType, src: Operand) -> Operand {
        self.op(exec, Op::Mov, ty, &[src])
    }

    /// A copy with an element every `pitch` bytes. Modifiers stay on the operand.
    pub fn copy_spaced(&mut self, exec: Exec, src: Operand, pitch: u32) -> Operand {
        let copy = self.spaced(exec, src.ty, pitch);
        self.mov(exec, copy.raw(), src.unmodified().raw());
        Operand { negate: src.negate, abs: src.abs, ..copy }
    }

    pub fn copy(&mut self, exec: Exec, src: Operand) -> Operand {
        self.copy_spaced(exec, src, src.ty.bytes())
    }

    /// The same elements, where an index reaches those of all the thread's lanes.
    pub fn whole_width(&mut self, src: Operand) -> Operand {
        if self.width == self.simd.lanes {
            self.keep_apart(src);
            return src;
        }
        if let Some(known) = self.reusable(Reusable::JoinedHalves(src)) {
            return known;
        }
        let whole = self.spaced(Exec::unmasked(self.width), src.ty, src.ty.bytes().max(4));
        self.mov(Exec::unmasked(self.simd.lanes), whole.raw().spanning_halves(), src.raw());
        self.keep_for_block(Reusable::JoinedHalves(src), whole)
    }

    /// An integer plus a constant.
    pub fn offset(&mut self, exec: Exec, base: Operand, bytes: u32) -> Operand {
        match base.as_imm() {
            _ if bytes == 0 => base,
            Some(bits) => Operand::imm(base.ty, bits.wrapping_add(bytes.into())),
            None if base.ty == GenType::UQ && !self.model.has_qwords() => self.offset_in_halves(exec, base, bytes),
            None => self.op(exec, Op::Add, base.ty, &[base, bytes.into()]),
        }
    }

    /// Adding less than 2³¹ carries exactly when it clears the top bit of the low half.
    fn offset_in_halves(&mut self, exec: Exec, base: Operand, bytes: u32) -> Operand {
        const UD: GenType = GenType::UD;
        let [low, high] = [0, 1].map(|half| base.part(UD, half));
        let sum = self.op(exec, Op::Add, UD, &[low, bytes.into()]);
        let inverted = self.op(exec, Op::Not, UD, &[sum]);
        let cleared = self.op(exec, Op::And, UD, &[low, inverted]);
        let carry = self.op(exec, Op::Shr, UD, &[cleared, 31.into()]);
        let high = self.op(exec, Op::Add, UD, &[high, carry]);
        self.join(exec, [sum, high])
    }

    /// A 64-bit integer from two dwords.
    pub fn join(&mut self, exec: Exec, halves: [Operand; 2]) -> Operand {
        let writers = Exec { no_mask: exec.no_mask || !self.model.masks_spaced_dwords(), ..exec };
        let whole = self.temp(writers, GenType::UQ);
        for (index, half) in (0..).zip(halves) {
            self.mov(writers, whole.part(GenType::UD, index), half.raw());
        }
        // Lanes that have left a loop must keep what they had.
        if writers != exec && self.open.divergent_loops > 0 { self.copy(exec, whole) } else { whole }
    }

    /// The operand itself, or a register with an immediate's value.
    pub fn in_register(&mut self, src: Operand) -> Operand {
        let Some(bits) = src.as_imm() else { return src };
        let frequency = if self.open.loops.is_empty() { Frequency::Once } else { Frequency::InLoop };
        let known = self.interface.constant(bits, src.ty, frequency);
        known.or_else(|| self.reusable(Reusable::Constant(src))).unwrap_or_else(|| {
            let register = match src.ty.bytes() {
                8 if self.model.has_qwords() => self.copy(Exec::SCALAR, src.raw()),
                8 => self.join(Exec::SCALAR, [0, 1].map(|half| src.part(GenType::UD, half))),
                _ => self.copy(Exec::SCALAR, Operand::imm(GenType::UD, bits)),
            };
            self.keep_for_block(Reusable::Constant(src), register.retype(src.ty))
        })
    }

    /// A scalar that the code itself sets, so that whoever reads the code knows its value. It is set again after a long
    /// pause, which keeps it from being spilled.
    pub fn visible_constant(&mut self, bits: u32) -> Operand {
        let now = self.func.code.len();
        let recent = self
            .visible_constants
            .get(&bits)
            .filter(|&&(_, used)| now - used <= LONGEST_PAUSE)
            .map(|&(known, _)| known);
        let register = recent.unwrap_or_else(|| self.copy(Exec::SCALAR, bits.into()));
        self.visible_constants.insert(bits, (register, now));
        register
    }

    /// Appends an instruction that is legal as it is.
    pub fn append(&mut self, inst: Inst) {
        self.func.code.push(Inst { loc: self.loc, ..inst });
    }

    /// Appends an instruction, after any moves that its sources need, and gives its destination.
    pub fn push(&mut self, mut inst: Inst) -> Operand {
        let is_misplaced_byte =
            |model: Model, src: Operand| src.ty.bytes() == 1 && !src.is_imm() && !model.has_bytes_in_any_source();
        if (inst.src[0].is_imm() && !inst.src[1].is_null() && !inst.src[1].is_imm())
            || (is_misplaced_byte(self.model, inst.src[1]) && !inst.src[0].is_imm())
        {
            commute(&mut inst);
        }
        for index in 0..inst.src.len() {
            if let Some(bits) = inst.src[index].as_imm() {
                inst.src[index] = self.immediate(&inst, index, bits);
            }
        }
        if let byte = inst.src[1]
            && is_misplaced_byte(self.model, byte)
        {
            let exec = if byte.is_scalar() { Exec::SCALAR } else { inst.exec };
            inst.src[1] = self.convert(exec, GenType::W, byte);
        }
        if matches!(inst.op, Opcode::Math(_)) && !self.model.has_math_modifiers() {
            for src in inst.src.iter_mut().filter(|src| src.is_modified()) {
                *src = self.convert(if src.is_scalar() { Exec::SCALAR } else { inst.exec }, src.ty, *src);
            }
        }
        for index in 0..inst.src.len() {
            if let Some(pitch) = self.pitch_to_copy_with(&inst, inst.src[index]) {
                let src = inst.src[index];
                let repeats =
                    is_three_source(inst.op) && src.is_scalar() && pitch == 8 && inst.exec.lanes > REPEATED_LANES;
                let exec = if repeats { Exec::unmasked(REPEATED_LANES) } else { inst.exec };
                inst.src[index] = Operand { repeats, ..self.copy_spaced(exec, src, pitch) };
            }
        }
        self.append(inst);
        inst.dst
    }

    /// Only the last of one or two sources can be immediate, and only a move's can have 64 bits.
    fn immediate(&mut self, inst: &Inst, index: usize, bits: u64) -> Operand {
        let imm = inst.src[index];
        let is_last = inst.src.get(index + 1).is_some_and(|next| next.is_null());
        let allowed = match inst.op {
            _ if imm.ty.bytes() == 8 && !self.model.has_qwords() => None,
            Opcode::Alu(Op::Mov) if imm.ty.bytes() == 8 => Some(imm),
            // A byte can only be put at any place by a move from a byte.
            Opcode::Alu(_) | Opcode::MulHigh if is_last && inst.dst.ty.bytes() > 1 => encodable(imm, bits),
            _ => None,
        };
        allowed.unwrap_or_else(|| self.in_register(imm))
    }

    /// If the instruction cannot read this source where it is, the pitch of a copy that it can read.
    /// Source: Mesa's `elk_eu_validate.c` and `elk_fs_lower_regioning.cpp`.
    fn pitch_to_copy_with(&self, inst: &Inst, src: Operand) -> Option<u32> {
        if src.is_null() || src.is_imm() {
            return None;
        }
        let bytes = src.ty.bytes();
        let packed_at = |align: u32| src.stride == 1 && src.offset.is_multiple_of(align);
        let has_qwords = inst.dst.ty.bytes().max(execution_bytes(&inst.src)) == 8;
        let needs_whole_halves = bytes == 2 && !inst.exec.is_scalar() && self.model.needs_whole_half_vectors();
        let (readable, pitch) = match inst.op {
            op if is_three_source(op) && !self.model.has_align16() => (src.is_scalar() || packed_at(GRF_BYTES), bytes),
            op if is_three_source(op) && needs_whole_halves => (packed_at(GRF_BYTES), bytes),
            // Only dwords can be replicated, and they are counted in dwords.
            op if is_three_source(op) && src.is_scalar() => {
                (src.offset.is_multiple_of(4) && (bytes < 8 || inst.exec.is_scalar()), bytes)
            }
            op if is_three_source(op) => (packed_at(THREE_SOURCE_ALIGN), bytes),
            Opcode::Divide | Opcode::SquareRoot => (packed_at(GRF_BYTES), bytes),
            _ if src.is_scalar() => return None,
            Opcode::Math(_) => (packed_at(GRF_BYTES), bytes),
            // The Atom designs cannot move an element to another qword of the register in a 64-bit operation.
            Opcode::Alu(_) if has_qwords && self.model.has_strict_wide_regions() => {
                (src.pitch() == 8 && src.offset.is_multiple_of(GRF_BYTES), 8)
            }
            _ => return None,
        };
        (!readable).then_some(pitch)
    }
}
