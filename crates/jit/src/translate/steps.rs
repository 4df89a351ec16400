//! The instructions as translation takes them. What a compiler had to split for Gen's sake is joined again.

use std::ops::Range;

use cruller_eu::program::Instruction;
use cruller_hw::isa::{Descriptor, Dst, ExecSize, Inst, MathFn, Op, Place, PredMode, RegSrc, Region, Src};
use cruller_hw::message::{Lengths, Message};

use crate::ssa::QUAD;

/// The instruction is left to the interpreter.
pub struct Unsupported;

pub type Translated<T = ()> = Result<T, Unsupported>;

/// One instruction, or several as one. Branch targets are indices of steps.
#[derive(Clone)]
pub struct Step {
    /// It may be wider than hardware allows, and its destination may have an address for each lane.
    pub inst: Inst,
    /// The program's instructions that it stands for.
    pub indices: Range<u32>,
    /// Bytes from the entry point.
    pub offset: u32,
    pub jump: u32,
    pub resume: u32,
    pub wakes: bool,
    /// Whether a branch leads here.
    pub is_target: bool,
    /// Of a send whose descriptors are known.
    pub message: Option<Message>,
    pub lengths: Option<Lengths>,
}

/// A fence this close before a barrier is part of it.
const BARRIER_DISTANCE: usize = 8;

/// Whether the first step is a fence that other groups may rely on. Within a group, the host's own order is enough.
pub fn is_lone_fence(steps: &[Step]) -> bool {
    let mut following = steps.iter().take(BARRIER_DISTANCE).take_while(|next| !next.inst.op.is_branch());
    matches!(steps[0].message, Some(Message::Fence { .. }))
        && !following.any(|next| next.message == Some(Message::Barrier))
}

/// `dispatch_mask` is that of every thread, if they have the same.
pub fn steps(code: &[Instruction], dispatch_mask: Option<u32>) -> Vec<Step> {
    let mut is_target = vec![false; code.len() + 1];
    for branch in code.iter().filter(|instruction| instruction.inst.op.is_branch()) {
        (is_target[branch.jump as usize], is_target[branch.resume as usize]) = (true, true);
    }
    let (mut steps, mut numbers) = (Vec::with_capacity(code.len()), Vec::with_capacity(code.len() + 1));
    while let Some(&Instruction { inst, offset, jump, resume, wakes, message }) = code.get(numbers.len()) {
        let first = numbers.len();
        let straight = 1 + is_target[first + 1..code.len()].iter().take(15).take_while(|&&target| !target).count();
        let run = &code[first..first + straight];
        let (inst, count) = join_halves(run).or_else(|| join_lanes(run)).unwrap_or((inst, 1));
        let inst = dispatch_mask.and_then(|mask| narrow(&inst, message, mask)).unwrap_or(inst);
        let lengths = inst.send_info().and_then(|info| match (info.desc, info.ex_desc) {
            (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) => Some(Lengths::of(desc, ex_desc)),
            _ => None,
        });
        let (indices, is_target) = (first as u32..(first + count) as u32, is_target[first]);
        numbers.resize(first + count, steps.len() as u32);
        steps.push(Step { inst, indices, offset, jump, resume, wakes, is_target, message, lengths });
    }
    numbers.push(steps.len() as u32);
    for step in &mut steps {
        (step.jump, step.resume) = (numbers[step.jump as usize], numbers[step.resume as usize]);
    }
    steps
}

/// Whether what it does in one lane does not depend on how many there are.
fn is_lanewise(inst: &Inst) -> bool {
    inst.op.has_dst()
        && !(inst.op.is_send() || inst.op.is_branch() || matches!(inst.op, Op::Mac | Op::Ret | Op::Wait))
        && !(inst.acc_write || inst.is_macro() || inst.math_fn() == Some(MathFn::IntDivRem))
        && is_predicated_by_lane(inst)
}

fn is_predicated_by_lane(inst: &Inst) -> bool {
    inst.predicate.is_none_or(|predicate| predicate.mode == PredMode::Normal)
}

/// Leaves out the upper lanes if no thread has them. A write would otherwise blend in whatever they held, and nothing
/// would be known of its result. A message would seem to read lanes that nothing writes, which keeps them live for ever.
fn narrow(inst: &Inst, message: Option<Message>, dispatch_mask: u32) -> Option<Inst> {
    let lanes = (u32::BITS - dispatch_mask.leading_zeros()).next_power_of_two().max(QUAD as u32);
    let exec_size = ExecSize::from_lanes(lanes).filter(|_| inst.channel_offset == 0 && lanes < inst.lanes())?;
    let is_access =
        matches!(message, Some(Message::Untyped { .. } | Message::Scattered { .. } | Message::Atomic { .. }))
            && is_predicated_by_lane(inst);
    ((is_lanewise(inst) || is_access) && !inst.no_mask).then_some(Inst { exec_size, ..*inst })
}

/// An operand spans two registers at most, so one of 16 qwords takes two instructions.
fn join_halves(run: &[Instruction]) -> Option<(Inst, usize)> {
    const HALF: u32 = 8;
    let [Instruction { inst: low, .. }, Instruction { inst: high, .. }, ..] = run else { return None };
    (is_lanewise(low) && low.lanes() == HALF && low.channel_offset % 16 == 0).then_some(())?;

    let bytes = |place: Place, len: u32| place.grf_address().map(|start| start..start + len);
    let written = if low.dst.place.is_null() { 0..0 } else { bytes(low.dst.place, low.dst.lane_offset(HALF))? };
    let mut expected = Inst { channel_offset: low.channel_offset + HALF as u8, ..*low };
    (expected.dst.place, expected.no_dd_clear, expected.no_dd_check) =
        (high.dst.place, high.no_dd_clear, high.no_dd_check);
    (high.dst.place.grf_address().unwrap_or(0) == written.end && high.dst.place.is_null() == written.is_empty())
        .then_some(())?;
    for (index, source) in low.sources().iter().enumerate() {
        match (source, high.src[index]) {
            (Src::Imm(imm), _) => (imm.ty == imm.ty.element()).then_some(())?,
            (Src::Reg(source), Src::Reg(RegSrc { place, .. })) => {
                let reach = (0..HALF).map(|lane| source.lane_offset(lane)).max()? + source.ty.bytes();
                let read = bytes(place, reach)?;
                let continues = source.place.grf_address()? + source.lane_offset(HALF) == read.start;
                let is_apart = read.start >= written.end || read.end <= written.start;
                (continues && is_apart && u32::from(source.region.width) <= HALF).then_some(())?;
                expected.src[index] = RegSrc { place, ..*source }.into();
            }
            _ => return None,
        }
    }
    (expected == *high).then_some((Inst { exec_size: ExecSize::Simd16, ..*low }, 2))
}

/// A destination cannot have an address for each lane, so a write at indices that vary is one move a lane.
fn join_lanes(run: &[Instruction]) -> Option<(Inst, usize)> {
    let first = run[0].inst;
    let Place::Indirect { addr: 0, offset } = first.dst.place else { return None };
    let is_plain = first.op == Op::Mov && first.no_mask && first.predicate.is_none() && first.cond.is_none();
    (is_plain && first.lanes() == 1 && !first.acc_write && first.dst.ty.bytes() <= 4).then_some(())?;
    let address = |inst: &Inst| inst.src[0].as_reg().map_or(Some(0), |source| source.place.grf_address());
    let (start, size) = (address(&first)?, first.src[0].ty().bytes());
    let step =
        address(&run.get(1)?.inst)?.checked_sub(start).filter(|step| [0, size, 2 * size, 4 * size].contains(step))?;
    let is_lane = |(lane, next): &(u8, &Instruction)| {
        let mut expected = Inst { dst: Dst { place: Place::Indirect { addr: *lane, offset }, ..first.dst }, ..first };
        if let (Src::Reg(source), Some(own)) = (&mut expected.src[0], next.inst.src[0].as_reg()) {
            source.place = own.place;
        }
        next.inst == expected && address(&next.inst) == Some(start + u32::from(*lane) * step)
    };
    let count = (0..).zip(run).take_while(is_lane).count() / 8 * 8;
    let mut joined = Inst { exec_size: ExecSize::from_lanes(count as u32)?, channel_offset: 0, ..first };
    joined.dst.place = Place::IndirectRows { addr: 0, offset };
    if let Src::Reg(source) = &mut joined.src[0] {
        source.region = Region::strided((step / size) as u8);
    }
    Some((joined, count))
}
