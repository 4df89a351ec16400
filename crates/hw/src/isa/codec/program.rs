//! Whole programs: laying instructions out, and reading them back.

use super::{
    DecodeError, EncodeError,
    compact::{compact, is_disputed},
    decode,
    encode::encode,
    inst_size, meaning,
};
use crate::Model;
use crate::isa::{Arf, COMPACT_INST_BYTES, Detail, INST_BYTES, Inst, Layout, MAX_CODE_BYTES, Op};

/// An instruction and where it lies in its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Located {
    pub offset: u32,
    /// 16 bytes, or 8 if compacted.
    pub size: u8,
    pub inst: Inst,
}

impl Located {
    /// The offset in the program that one of this branch's distances leads to.
    pub fn target(&self, distance: i32) -> i64 {
        i64::from(distance) + if self.inst.op == Op::Calla { 0 } else { i64::from(self.offset) }
    }

    /// The offsets that the instruction's JIP and UIP lead to, where it has them.
    pub fn targets(&self, model: Model) -> impl Iterator<Item = i64> + use<> {
        let branch = self.inst.targets().filter(|_| self.inst.sources().is_empty());
        let uip = branch.filter(|_| self.inst.op.has_uip(model.generation())).map(|branch| self.target(branch.uip));
        branch.map(|branch| self.target(branch.jip)).into_iter().chain(uip)
    }
}

/// An error, and the offset of its instruction. For encoding, that counts 16 bytes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at byte {offset}: {error}")]
pub struct ProgramError<E> {
    pub offset: u32,
    pub error: E,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compaction {
    Off,
    On,
}

pub fn decode_program(model: Model, bytes: &[u8]) -> Result<Vec<Located>, ProgramError<DecodeError>> {
    if bytes.len() > MAX_CODE_BYTES {
        return Err(ProgramError { offset: MAX_CODE_BYTES as u32, error: DecodeError::TooLong });
    }
    let mut program = Vec::with_capacity(bytes.len() / INST_BYTES);
    let mut offset = 0;
    while offset < bytes.len() {
        let (inst, size) =
            decode(model, &bytes[offset..]).map_err(|error| ProgramError { offset: offset as u32, error })?;
        program.push(Located { offset: offset as u32, size: size as u8, inst });
        offset += size;
    }
    Ok(program)
}

/// The code without the zeros that pad its end.
pub fn trim_padding(bytes: &[u8]) -> &[u8] {
    let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    let mut end = 0;
    while end < used {
        end += inst_size(&bytes[end..]);
    }
    &bytes[..end.min(bytes.len())]
}

/// Encodes a program whose branch distances count 16 bytes for every instruction, and corrects them for compaction.
/// The code's length is a multiple of 16 bytes.
///
/// Code that computes its own distances, through `ip` or a register, is not compacted.
pub fn encode_program(
    model: Model,
    program: &[Inst],
    compaction: Compaction,
) -> Result<Vec<u8>, ProgramError<EncodeError>> {
    let compaction = if compaction == Compaction::On && program.iter().any(computes_a_distance) {
        Compaction::Off
    } else {
        compaction
    };
    let mut encoded = Vec::with_capacity(program.len());
    for (index, inst) in program.iter().enumerate() {
        encoded.push(Encoded::new(model, inst, compaction).map_err(at_index(index))?);
    }
    if encoded.iter().filter(|inst| inst.is_compact()).count() % 2 == 1
        && let Some(last) = encoded.iter().rposition(Encoded::is_compact)
    {
        encoded[last] = Encoded::new(model, &program[last], Compaction::Off).map_err(at_index(last))?;
    }
    lay_out(model, program, &encoded)
}

/// Debug builds check that the bits say what was meant, so that whoever judges the bits judges the intent.
fn encode_faithfully(model: Model, inst: &Inst) -> Result<u128, EncodeError> {
    let word = encode(model, inst, INST_BYTES)?;
    let decoded = || decode(model, &word.to_le_bytes());
    debug_assert!(
        decoded().is_ok_and(|(read, _)| meaning::is_same(model, inst, &read)),
        "{inst:?} became {:?}",
        decoded()
    );
    Ok(word)
}

fn at_index(index: usize) -> impl Fn(EncodeError) -> ProgramError<EncodeError> {
    move |error| ProgramError { offset: (index * INST_BYTES) as u32, error }
}

fn computes_a_distance(inst: &Inst) -> bool {
    let reads_ip = inst.sources().iter().any(|src| src.as_reg().is_some_and(|src| src.place.as_arf() == Some(Arf::Ip)));
    reads_ip || (inst.op.is_branch() && !inst.sources().is_empty())
}

/// An instruction whose size is settled.
#[derive(Clone, Copy)]
enum Encoded {
    Compact(u64),
    Full(u128),
    /// Encoded last, once its distances are known.
    Branch,
}

impl Encoded {
    fn new(model: Model, inst: &Inst, compaction: Compaction) -> Result<Encoded, EncodeError> {
        if inst.op.is_branch() {
            return Ok(Encoded::Branch);
        }
        let word = encode_faithfully(model, inst)?;
        let may_compact =
            compaction == Compaction::On && matches!(inst.op.layout(), Layout::Basic | Layout::Math | Layout::ThreeSrc);
        let generation = model.generation();
        let compact = may_compact.then(|| compact(generation, word)).flatten();
        Ok(compact.filter(|&compact| !is_disputed(generation, compact)).map_or(Encoded::Full(word), Encoded::Compact))
    }

    fn is_compact(&self) -> bool {
        matches!(self, Encoded::Compact(_))
    }
}

/// Joins the instructions, turning distances of 16 bytes an instruction into true ones.
fn lay_out(model: Model, program: &[Inst], encoded: &[Encoded]) -> Result<Vec<u8>, ProgramError<EncodeError>> {
    let mut offsets = vec![0; encoded.len() + 1];
    for (index, inst) in encoded.iter().enumerate() {
        offsets[index + 1] = offsets[index] + if inst.is_compact() { COMPACT_INST_BYTES } else { INST_BYTES };
    }
    let mut code = Vec::with_capacity(offsets[encoded.len()]);
    for (index, inst) in encoded.iter().enumerate() {
        match *inst {
            Encoded::Compact(word) => code.extend(word.to_le_bytes()),
            Encoded::Full(word) => code.extend(word.to_le_bytes()),
            Encoded::Branch => {
                let word =
                    retarget(program[index], index, &offsets).and_then(|branch| encode_faithfully(model, &branch));
                code.extend(word.map_err(at_index(index))?.to_le_bytes());
            }
        }
    }
    Ok(code)
}

fn retarget(mut inst: Inst, index: usize, offsets: &[usize]) -> Result<Inst, EncodeError> {
    let origin = if inst.op == Op::Calla { 0 } else { index };
    let true_distance = |nominal: i32| {
        let target = origin.checked_add_signed(nominal as isize / INST_BYTES as isize).and_then(|to| offsets.get(to));
        let target = target.filter(|_| nominal % INST_BYTES as i32 == 0);
        let target = target.ok_or(EncodeError::Form("the branch's target is no instruction of the program"))?;
        i32::try_from(*target as i64 - offsets[origin] as i64).map_err(|_| EncodeError::BranchTooFar)
    };
    if let Detail::Branch(branch) = &mut inst.detail {
        (branch.jip, branch.uip) = (true_distance(branch.jip)?, true_distance(branch.uip)?);
    }
    Ok(inst)
}
