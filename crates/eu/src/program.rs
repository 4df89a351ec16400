//! Kernels, decoded and validated.

use cruller_hw::Model;
use cruller_hw::isa::{self, Arf, Descriptor, GenType, INST_BYTES, Imm, Inst, Op, Predicate, Src, paired};
use cruller_hw::message::{Message, header};

use crate::fault::{Fault, FaultKind};
use crate::memory::Span;

/// One instruction of a [`Program`]. Branch targets are indices into the program.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// Hardware's oddities are undone: an immediate `add` to `ip` appears as a `jmpi`, every `goto` takes the channels
    /// whose predicate holds, vector immediates have one element for each lane, and a double takes one lane.
    pub inst: Inst,
    /// Bytes from the entry point.
    pub offset: u32,
    /// The JIP of a branch with immediate targets, or the loop's head for a backward `goto`; otherwise the next instruction.
    pub jump: u32,
    /// Where the channels that a branch parks will wake; otherwise the next instruction. That is the JIP of `if` and
    /// `else`, the UIP of `cont`, `halt` and a forward `goto`, the instruction after the `while` for `break`, and the
    /// next instruction for `while` and a backward `goto`, which park the channels that do not loop.
    pub resume: u32,
    /// Whether this is the `resume` of some branch, or follows a call.
    pub wakes: bool,
    /// What a send asks for, if its descriptors are immediate.
    pub message: Option<Message>,
}

/// A kernel with its subroutines. It starts at index 0.
pub struct Program {
    pub code: Vec<Instruction>,
    pub bytes: Vec<u8>,
    /// Whether threads may find memory by their hardware id, so that no two running threads may share one.
    pub uses_thread_id: bool,
    /// Whether any branch may lead back. If not, a thread waits for no other group, and its time is bounded.
    pub has_loops: bool,
}

impl Program {
    pub fn load(model: Model, memory: Span) -> Result<Program, Fault> {
        let (mut code, bytes) = decode_reachable(model, memory)?;
        link(&mut code)?;
        let uses_thread_id = uses_thread_id(&code);
        let has_loops = code.iter().zip(0..).any(|(each, index)| each.jump <= index || is_computed(&each.inst));
        Ok(Program { code, bytes, uses_thread_id, has_loops })
    }

    /// The instruction that starts `offset` bytes from the entry point.
    pub fn index_at(&self, offset: i64) -> Result<u32, FaultKind> {
        index_at(&self.code, offset)
    }
}

fn index_at(code: &[Instruction], offset: i64) -> Result<u32, FaultKind> {
    code.binary_search_by_key(&offset, |instruction| instruction.offset.into())
        .map(|index| index as u32)
        .map_err(|_| FaultKind::InvalidCode(format!("a branch goes to byte {offset}, where no instruction starts")))
}

/// Nothing says how long a kernel is. It ends at the first instruction that control cannot pass, once no branch
/// points further. With a computed branch, it ends where the bytes stop being instructions.
fn decode_reachable(model: Model, memory: Span) -> Result<(Vec<Instruction>, Vec<u8>), Fault> {
    let (mut code, mut bytes) = (Vec::new(), Vec::new());
    let (mut furthest, mut computed_branch) = (0, false);
    loop {
        let offset = bytes.len() as u32;
        let mut word = [0; INST_BYTES];
        let decoded = match memory.read(offset.into(), &mut word) {
            Some(()) => decode(model, &word),
            None => Err(FaultKind::InvalidCode("the kernel runs past the end of its buffer".into())),
        };
        let (inst, message, size) = match decoded {
            Ok(decoded) => decoded,
            Err(_) if i64::from(offset) > furthest => break,
            Err(kind) => return Err(kind.at(offset)),
        };
        bytes.extend(&word[..size]);
        let next = code.len() as u32 + 1;
        code.push(Instruction { inst, offset, jump: next, resume: next, wakes: false, message });
        if let Some(branch) = inst.targets() {
            computed_branch |= is_computed(&inst);
            furthest = furthest.max(i64::from(offset) + i64::from(branch.jip.max(branch.uip)));
        }
        let stops = inst.ends_thread() || (inst.predicate.is_none() && matches!(inst.op, Op::Ret | Op::Jmpi));
        if !stops {
            furthest = furthest.max(bytes.len() as i64);
        } else if furthest <= offset.into() && !computed_branch {
            break;
        }
    }
    Ok((code, bytes))
}

/// Whether a branch takes its target from a register, or from the instruction base.
pub fn is_computed(inst: &Inst) -> bool {
    inst.op.is_branch() && (!inst.src[0].is_null() || inst.op == Op::Calla)
}

fn decode(model: Model, bytes: &[u8]) -> Result<(Inst, Option<Message>, usize), FaultKind> {
    let (inst, size) = isa::decode(model, bytes).map_err(|error| FaultKind::InvalidCode(error.to_string()))?;
    if inst.op == Op::Illegal {
        return Err(FaultKind::InvalidCode("the illegal instruction".into()));
    }
    if let Some(rule) = isa::first_fault(model, &inst) {
        return Err(FaultKind::InvalidCode(format!("`{}`: {} ({})", inst.display(model), rule.text, rule.name)));
    }
    if paired::applies(model, &inst) {
        let unsupported = || FaultKind::Unsupported(format!("`{}`", inst.display(model)));
        return Ok((paired::to_lanes(&inst).ok_or_else(unsupported)?, None, size));
    }
    let message = inst.send_info().and_then(|info| match (info.desc, info.ex_desc) {
        (Descriptor::Imm(desc), Descriptor::Imm(ex_desc)) => {
            Message::decode(model.generation(), info.sfid, desc, ex_desc).ok()
        }
        _ => None,
    });
    Ok((long_jump(&inst).or_else(|| forward_goto(model, &inst)).unwrap_or(with_packed_vectors(inst)), message, size))
}

/// A vector of integers expands to words, which lanes read at the destination's pitch: with dwords, each lane takes
/// every second element. This packs those elements. Source: `fixDstAlignmentWithVectorImm` in IGC's `ReduceExecSize.cpp`.
fn with_packed_vectors(mut inst: Inst) -> Inst {
    for source in &mut inst.src {
        if let Src::Imm(Imm { ty: GenType::V | GenType::UV, bits }) = source
            && inst.dst.lane_offset(1) == 4
        {
            *bits = (0..8).map(|lane| (*bits >> (lane % 4 * 8) & 15) << (4 * lane)).sum();
        }
    }
    inst
}

/// Before Gen11, a forward `goto` takes the channels whose predicate fails, and so none if it has no predicate.
/// Source: `processGoto` in IGC's `FlowGraph.cpp`.
fn forward_goto(model: Model, inst: &Inst) -> Option<Inst> {
    (!model.goes_to_on_true()).then_some(())?;
    inst.targets().filter(|branch| inst.op == Op::Goto && branch.jip.min(branch.uip) >= 0)?;
    let predicate = inst.predicate.map(|predicate| Predicate { invert: !predicate.invert, ..predicate });
    Some(Inst { op: if predicate.is_some() { Op::Goto } else { Op::Join }, predicate, ..*inst })
}

/// Ivy Bridge jumps further than `jmpi` reaches by adding to `ip`.
fn long_jump(inst: &Inst) -> Option<Inst> {
    let is_ip = |place: isa::Place| place.as_arf() == Some(Arf::Ip);
    match inst.src {
        [Src::Reg(base), Src::Imm(distance), _] if inst.op == Op::Add && is_ip(inst.dst.place) && is_ip(base.place) => {
            let jump = Inst::branch(Op::Jmpi, inst.exec_size, distance.bits as i32, 0);
            Some(Inst { predicate: inst.predicate, flag: inst.flag, ..jump })
        }
        _ => None,
    }
}

fn link(code: &mut [Instruction]) -> Result<(), Fault> {
    for index in 0..code.len() {
        let Instruction { inst, offset, .. } = code[index];
        if matches!(inst.op, Op::Call | Op::Calla) {
            code[index + 1].wakes = true;
        }
        let Some(branch) = inst.targets().filter(|_| !is_computed(&inst)) else { continue };
        let target = |by: i32| index_at(code, i64::from(offset) + i64::from(by)).map_err(|kind| kind.at(offset));
        // A `join` or `endif` that control cannot fail to pass may leave its JIP at 0.
        let passes = branch.jip == 0 && matches!(inst.op, Op::Join | Op::Endif);
        let loops = inst.op == Op::While || (inst.op == Op::Goto && branch.jip.min(branch.uip) < 0);
        let jump = if passes {
            index as u32 + 1
        } else {
            target(if loops { branch.jip.min(branch.uip) } else { branch.jip })?
        };
        let resume = match inst.op {
            _ if loops => Some(index as u32 + 1),
            Op::Else if branch.control => Some(target(branch.uip)?),
            Op::If | Op::Else => Some(jump),
            Op::Goto | Op::Cont | Op::Halt => Some(target(branch.uip)?),
            Op::Break => Some(target(branch.uip).map(|end| end + u32::from(code[end as usize].inst.op == Op::While))?),
            _ => None,
        };
        code[index].jump = jump;
        if let Some(resume) = resume {
            code[index].resume = resume;
            code[resume as usize].wakes = true;
        }
    }
    Ok(())
}

/// The id is in `sr0.0` and `r0.5`, which also holds the thread's scratch address. Compilers copy `r0` before they
/// read it, and pass it whole as the header of scratch and stateless messages.
fn uses_thread_id(code: &[Instruction]) -> bool {
    let mut copies_of_r0 = 1u128;
    code.iter().any(|Instruction { inst, message, .. }| {
        let by_header = match message {
            Some(Message::Scratch { .. }) => true,
            Some(Message::Block { space, .. } | Message::Scattered { space, header: true, .. }) => {
                !space.is_a64() && space.bti().is_stateless()
            }
            _ => false,
        };
        by_header
            || inst.sources().iter().filter_map(Src::as_reg).any(|source| {
                let Some(address) = source.place.grf_address() else {
                    return matches!(
                        source.place,
                        isa::Place::Direct { reg: isa::Reg::Arf(Arf::State(0)), offset: 0..4 }
                    );
                };
                if copies_of_r0 >> (address / isa::GRF_BYTES) & 1 == 0 {
                    return false;
                }
                if let (Op::Mov, 0, Some(copy)) = (inst.op, address, inst.dst.place.as_grf()) {
                    copies_of_r0 |= 1 << copy.number();
                }
                address % isa::GRF_BYTES / 4 == header::BASE
            })
    })
}
