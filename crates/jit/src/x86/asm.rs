//! Instructions, labels and constants, over `iced_x86`'s encoder.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

use crate::ssa::{Address, Area, LANES, Lanes};

pub(super) const CONTEXT: Register = Register::R15;
pub(super) const FRAME: Register = Register::RBP;
/// Free for any one operation to use, as are `rax`, `rcx` and `rdx`.
pub(super) const SCRATCH: Register = Register::YMM15;

/// Where the encoder believes the code starts. Constants grow down from here, so their addresses are known at once.
const ORIGIN: u64 = 1 << 30;
/// A constant takes half a cache line.
const CONSTANT_BYTES: usize = size_of::<Lanes>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mem {
    base: Register,
    index: Register,
    scale: u32,
    displacement: i32,
}

impl Mem {
    pub fn at(base: Register, displacement: i32) -> Mem {
        Mem { base: r64(base), index: Register::None, scale: 1, displacement }
    }

    pub fn sum(base: Register, index: Register) -> Mem {
        Mem { index: r64(index), ..Mem::at(base, 0) }
    }

    /// The dword that `index` counts to from here.
    pub fn dword(self, index: Register) -> Mem {
        Mem { index: r64(index), scale: 4, ..self }
    }

    pub fn plus(self, bytes: usize) -> Mem {
        self.displaced(bytes as i32)
    }

    pub fn displaced(self, bytes: i32) -> Mem {
        Mem { displacement: self.displacement + bytes, ..self }
    }

    fn operand(self) -> MemoryOperand {
        let size = u32::from(self.displacement != 0);
        MemoryOperand::new(self.base, self.index, self.scale, self.displacement.into(), size, false, Register::None)
    }
}

impl From<Address> for Mem {
    fn from(address: Address) -> Mem {
        Mem::at(if address.area == Area::Context { CONTEXT } else { FRAME }, address.offset as i32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    Reg(Register),
    Mem(Mem),
    Imm(i32),
}

impl From<Register> for Arg {
    fn from(register: Register) -> Arg {
        Arg::Reg(register)
    }
}

impl From<Mem> for Arg {
    fn from(mem: Mem) -> Arg {
        Arg::Mem(mem)
    }
}

impl From<Address> for Arg {
    fn from(address: Address) -> Arg {
        Arg::Mem(address.into())
    }
}

impl From<i32> for Arg {
    fn from(immediate: i32) -> Arg {
        Arg::Imm(immediate)
    }
}

impl From<u8> for Arg {
    fn from(immediate: u8) -> Arg {
        Arg::Imm(immediate.into())
    }
}

impl Arg {
    /// The low half of a vector.
    pub fn low(self) -> Arg {
        if let Arg::Reg(register) = self { Arg::Reg(xmm(register)) } else { self }
    }

    /// A lane of a vector in memory.
    pub fn lane(self, lane: u8) -> Arg {
        if let Arg::Mem(mem) = self { Arg::Mem(mem.plus(4 * usize::from(lane))) } else { self }
    }
}

pub(super) fn xmm(vector: Register) -> Register {
    Register::XMM0 + (vector as u32 - Register::YMM0 as u32)
}

const WIDENING: u32 = Register::RAX as u32 - Register::EAX as u32;

pub(super) fn r32(register: Register) -> Register {
    if register.is_gpr64() { register - WIDENING } else { register }
}

pub(super) fn r64(register: Register) -> Register {
    if register.is_gpr32() { register + WIDENING } else { register }
}

/// `emit!(asm, Code, operands…)`
macro_rules! emit {
    ($asm:expr, $code:expr $(, $operand:expr)*) => {{
        let operands = [$($crate::x86::asm::Arg::from($operand)),*];
        $asm.instruction($code, &operands)
    }};
}
pub(super) use emit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Label(usize);

/// Writes a path that is rarely taken.
type Stub = Box<dyn FnOnce(&mut Assembler)>;

pub(super) struct Assembler {
    encoder: Encoder,
    len: usize,
    labels: Vec<usize>,
    /// The ends of the instructions that close with a 32-bit distance to a label.
    references: Vec<(usize, Label)>,
    /// The same, for those that close with a label's offset in the code.
    offsets: Vec<(usize, Label)>,
    constants: FxHashMap<Lanes, usize>,
    stubs: Vec<(Label, Stub)>,
    error: Option<IcedError>,
}

/// Constants, then code.
pub(crate) struct Image {
    pub bytes: Vec<u8>,
    pub entry: usize,
}

fn build(code: Code, operands: &[Arg]) -> Result<Instruction, IcedError> {
    use Arg::{Imm as I, Mem as M, Reg as R};
    match *operands {
        [] => Ok(Instruction::with(code)),
        [R(a)] => Instruction::with1(code, a),
        [M(a)] => Instruction::with1(code, a.operand()),
        [R(a), R(b)] => Instruction::with2(code, a, b),
        [R(a), M(b)] => Instruction::with2(code, a, b.operand()),
        [R(a), I(b)] => Instruction::with2(code, a, b),
        [M(a), R(b)] => Instruction::with2(code, a.operand(), b),
        [M(a), I(b)] => Instruction::with2(code, a.operand(), b),
        [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c.operand()),
        [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), R(c)] => Instruction::with3(code, a, b.operand(), c),
        [R(a), M(b), I(c)] => Instruction::with3(code, a, b.operand(), c),
        [M(a), R(b), R(c)] => Instruction::with3(code, a.operand(), b, c),
        [M(a), R(b), I(c)] => Instruction::with3(code, a.operand(), b, c),
        [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c.operand(), d),
        [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c.operand(), d),
        _ => unreachable!("{code:?} has no form for {operands:?}"),
    }
}

impl Assembler {
    pub fn new() -> Assembler {
        let (labels, references, offsets, constants, stubs) = Default::default();
        Assembler { encoder: Encoder::new(64), len: 0, labels, references, offsets, constants, stubs, error: None }
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        match instruction.and_then(|instruction| self.encoder.encode(&instruction, ORIGIN + self.len as u64)) {
            Ok(len) => self.len += len,
            Err(error) => self.error = self.error.take().or(Some(error)),
        }
    }

    pub fn instruction(&mut self, code: Code, operands: &[Arg]) {
        self.encode(build(code, operands));
    }

    /// An instruction that other processors see as one step, if `locked`.
    pub fn atomic(&mut self, code: Code, operands: &[Arg], locked: bool) {
        self.encode(build(code, operands).map(|mut instruction| {
            instruction.set_has_lock_prefix(locked);
            instruction
        }));
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.len;
    }

    /// A jump or call, in its 32-bit form.
    pub fn branch(&mut self, code: Code, label: Label) {
        self.encode(Instruction::with_branch(code, ORIGIN));
        self.references.push((self.len, label));
    }

    pub fn jump(&mut self, label: Label) {
        self.branch(Code::Jmp_rel32_64, label);
    }

    /// An instruction whose 32-bit immediate is a label's offset in the code.
    pub fn with_offset(&mut self, code: Code, operand: impl Into<Arg>, label: Label) {
        emit!(self, code, operand.into(), 0);
        self.offsets.push((self.len, label));
    }

    /// Jumps to an offset in the code.
    pub fn jump_to_offset(&mut self, offset: impl Into<Arg>) {
        self.mov(Register::ECX, offset);
        emit!(self, Code::Lea_r64_m, Register::RAX, Mem::at(Register::RIP, ORIGIN as i32));
        emit!(self, Code::Add_r64_rm64, Register::RAX, Register::RCX);
        emit!(self, Code::Jmp_rm64, Register::RAX);
    }

    /// Code to be placed after everything else.
    pub fn stub(&mut self, write: impl FnOnce(&mut Assembler) + 'static) -> Label {
        let label = self.label();
        self.stubs.push((label, Box::new(write)));
        label
    }

    pub fn constant(&mut self, lanes: Lanes) -> Mem {
        let next = self.constants.len() + 1;
        let index = *self.constants.entry(lanes).or_insert(next);
        Mem::at(Register::RIP, (ORIGIN as usize - index * CONSTANT_BYTES) as i32)
    }

    pub fn spread(&mut self, bits: u32) -> Mem {
        self.constant([bits; LANES])
    }

    /// A move of any kind but from memory to memory. It keeps the flags.
    pub fn mov(&mut self, to: impl Into<Arg>, from: impl Into<Arg>) {
        let (to, from) = (to.into(), from.into());
        let code = match (to, from) {
            _ if to == from => return,
            (Arg::Reg(to), _) if to.is_ymm() => Code::VEX_Vmovups_ymm_ymmm256,
            (Arg::Reg(_), Arg::Imm(_)) => Code::Mov_r32_imm32,
            (Arg::Reg(to), _) if to.is_gpr64() => Code::Mov_r64_rm64,
            (Arg::Reg(_), _) => Code::Mov_r32_rm32,
            (_, Arg::Reg(from)) if from.is_ymm() => Code::VEX_Vmovups_ymmm256_ymm,
            (_, Arg::Reg(from)) if from.is_gpr64() => Code::Mov_rm64_r64,
            (_, Arg::Reg(_)) => Code::Mov_rm32_r32,
            _ => Code::Mov_rm32_imm32,
        };
        emit!(self, code, to, from);
    }

    /// A move that goes through `scratch` if both ends are in memory.
    pub fn mov_through(&mut self, scratch: Register, to: impl Into<Arg>, from: impl Into<Arg>) {
        match (to.into(), from.into()) {
            (Arg::Mem(to), Arg::Mem(from)) => {
                self.mov(scratch, from);
                self.mov(to, scratch);
            }
            (to, from) => self.mov(to, from),
        }
    }

    /// Copies a scalar to every lane.
    pub fn broadcast(&mut self, to: Register, from: Arg) {
        let from = match from {
            Arg::Reg(from) if from.is_gpr32() => {
                emit!(self, Code::VEX_Vmovd_xmm_rm32, xmm(to), from);
                xmm(to).into()
            }
            _ => from.low(),
        };
        emit!(self, Code::VEX_Vpbroadcastd_ymm_xmmm32, to, from);
    }

    pub fn finish(mut self) -> Result<Image, IcedError> {
        while !self.stubs.is_empty() {
            for (label, write) in std::mem::take(&mut self.stubs) {
                self.bind(label);
                write(&mut self);
            }
        }
        if let Some(error) = self.error {
            return Err(error);
        }
        let entry = (self.constants.len() * CONSTANT_BYTES).next_multiple_of(2 * CONSTANT_BYTES);
        let mut bytes = vec![0; entry];
        for (lanes, index) in self.constants {
            let place = &mut bytes[entry - index * CONSTANT_BYTES..][..CONSTANT_BYTES];
            place.copy_from_slice(lanes.map(u32::to_le_bytes).as_flattened());
        }
        bytes.append(&mut self.encoder.take_buffer());
        let relative = self.references.into_iter().map(|(end, label)| (end, label, end));
        for (end, label, from) in relative.chain(self.offsets.into_iter().map(|(end, label)| (end, label, 0))) {
            let distance = self.labels[label.0] as i32 - from as i32;
            bytes[entry + end - 4..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        Ok(Image { bytes, entry })
    }
}
