//! Instructions, labels and constants, over `iced_x86`'s encoder.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

use serde::{Deserialize, Serialize};

use super::backend::Backend;
use super::codes::{self, DWORD, Form, NONE, QWORD, Spread, quad};
use crate::ssa::{Address, Area, LaneSet, Lanes, MOST_LANES};

pub const CONTEXT: Register = Register::R15;
pub const FRAME: Register = Register::RBP;
/// Free for any one operation to use, as are `rax`, `rcx`, `rdx` and the first vector register. `k0` cannot guard.
pub const SCRATCH_MASK: Register = Register::K7;
pub const TEST_MASK: Register = Register::K0;

/// Where the encoder believes the code starts. Constants grow down from here, so their addresses are known at once.
const ORIGIN: u64 = 1 << 30;
const LINE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mem {
    base: Register,
    index: Register,
    scale: u32,
    displacement: i32,
    /// As a vector, it may be one element that stands for all.
    pub spread: Spread,
}

impl Mem {
    pub fn at(base: Register, displacement: i32) -> Mem {
        Mem { base: r64(base), index: Register::None, scale: 1, displacement, spread: NONE }
    }

    pub fn sum(base: Register, index: Register) -> Mem {
        Mem { index: r64(index), ..Mem::at(base, 0) }
    }

    /// The element of 1, 2, 4 or 8 bytes that `index` counts to from here.
    pub fn indexed(self, index: Register, bytes: u8) -> Mem {
        Mem { index: r64(index), scale: bytes.into(), ..self }
    }

    pub fn dword(self, index: Register) -> Mem {
        self.indexed(index, 4)
    }

    /// The dword here, in every lane.
    pub fn in_all_lanes(self) -> Mem {
        Mem { spread: DWORD, ..self }
    }

    /// A lane of a vector here.
    pub fn lane(self, lane: usize) -> Mem {
        let period = [(DWORD, 1), (QWORD, 2)].into_iter().find(|(size, _)| self.spread & size != 0);
        Mem { spread: NONE, ..self.plus(4 * period.map_or(lane, |(_, lanes)| lane % lanes)) }
    }

    pub fn plus(self, bytes: usize) -> Mem {
        self.displaced(bytes as i32)
    }

    pub fn displaced(self, bytes: i32) -> Mem {
        Mem { displacement: self.displacement + bytes, ..self }
    }

    fn operand(self) -> MemoryOperand {
        let size = u32::from(self.displacement != 0);
        MemoryOperand::new(
            self.base,
            self.index,
            self.scale,
            self.displacement.into(),
            size,
            self.spread != NONE,
            Register::None,
        )
    }
}

impl From<Address> for Mem {
    fn from(address: Address) -> Mem {
        Mem::at(if address.area == Area::Context { CONTEXT } else { FRAME }, address.offset as i32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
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

/// The first so many lanes of a vector register: 4, 8 or 16.
pub fn first_lanes(vector: Register, count: usize) -> Register {
    let number = (vector as u32 - Register::XMM0 as u32) % (Register::YMM0 as u32 - Register::XMM0 as u32);
    [Register::XMM0, Register::YMM0, Register::ZMM0][count / 8] + number
}

pub fn xmm(vector: Register) -> Register {
    first_lanes(vector, 4)
}

const WIDENING: u32 = Register::RAX as u32 - Register::EAX as u32;

pub fn r32(register: Register) -> Register {
    if register.is_gpr64() { register - WIDENING } else { register }
}

pub fn r64(register: Register) -> Register {
    if register.is_gpr32() { register + WIDENING } else { register }
}

/// An instruction, or the forms that it has for each kind of processor.
pub trait Opcode: Copy {
    fn code(self, backend: Backend) -> Code;
}

impl Opcode for Code {
    fn code(self, _: Backend) -> Code {
        self
    }
}

impl Opcode for Form {
    fn code(self, backend: Backend) -> Code {
        if backend.avx512 { self.avx512 } else { self.avx2 }
    }
}

/// What AVX-512 does with the lanes that a mask register leaves out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    None,
    Keep(Register),
    Clear(Register),
}

/// `emit!(asm, code, operands…)`, or `emit!(asm, code; guard, operands…)`
macro_rules! emit {
    ($asm:expr, $code:expr; $guard:expr $(, $operand:expr)*) => {{
        let (guard, operands) = ($guard, [$($crate::x86::asm::Arg::from($operand)),*]);
        $asm.instruction($code, guard, &operands)
    }};
    ($asm:expr, $code:expr $(, $operand:expr)*) => {
        emit!($asm, $code; $crate::x86::asm::Guard::None $(, $operand)*)
    };
}
pub(super) use emit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(usize);

/// Writes a path that is rarely taken.
type Stub = Box<dyn FnOnce(&mut Assembler)>;

pub struct Assembler {
    pub backend: Backend,
    encoder: Encoder,
    len: usize,
    labels: Vec<usize>,
    /// The ends of the instructions that close with a 32-bit distance to a label.
    references: Vec<(usize, Label)>,
    /// The same, for those that close with a label's offset in the code.
    offsets: Vec<(usize, Label)>,
    /// Each with how far below the code it starts, and its bytes there.
    constants: FxHashMap<Lanes, (usize, usize)>,
    /// The bytes that constants take, and where the next one of eight bytes goes unless that starts a line.
    constant_bytes: usize,
    next_small: usize,
    stubs: Vec<(Label, Stub)>,
    error: Option<IcedError>,
}

/// Constants, then code.
#[derive(Serialize, Deserialize)]
pub struct Image {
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
    pub fn new(backend: Backend) -> Assembler {
        let (len, labels, references, offsets, constants, constant_bytes, next_small, stubs, error) =
            Default::default();
        let encoder = Encoder::new(64);
        Assembler {
            backend,
            encoder,
            len,
            labels,
            references,
            offsets,
            constants,
            constant_bytes,
            next_small,
            stubs,
            error,
        }
    }

    /// Dwords in a vector.
    pub fn lanes(&self) -> usize {
        if self.backend.avx512 { 16 } else { 8 }
    }

    pub fn vector(&self, number: usize) -> Register {
        first_lanes(Register::XMM0 + number as u32, self.lanes())
    }

    pub fn scratch(&self) -> Register {
        self.vector(0)
    }

    /// The low half of a vector.
    pub fn half(&self, vector: impl Into<Arg>) -> Arg {
        match vector.into() {
            Arg::Reg(register) => first_lanes(register, self.lanes() / 2).into(),
            other => other,
        }
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        match instruction.and_then(|instruction| self.encoder.encode(&instruction, ORIGIN + self.len as u64)) {
            Ok(len) => self.len += len,
            Err(error) => self.error = self.error.take().or(Some(error)),
        }
    }

    pub fn instruction(&mut self, opcode: impl Opcode, guard: Guard, operands: &[Arg]) {
        self.encode(build(opcode.code(self.backend), operands).map(|mut instruction| {
            if let Guard::Keep(mask) | Guard::Clear(mask) = guard {
                instruction.set_op_mask(mask);
                instruction.set_zeroing_masking(guard == Guard::Clear(mask));
            }
            instruction
        }));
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

    /// Pads the code to the next multiple of so many bytes, with few instructions.
    pub fn align(&mut self, bytes: usize) {
        const NOPS: [&[u8]; 4] = [&[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0], &[0x0f, 0x1f, 0x40, 0], &[0x66, 0x90], &[0x90]];
        while let Some(nop) = NOPS.iter().find(|nop| nop.len() <= self.len.next_multiple_of(bytes) - self.len) {
            self.encode(Instruction::with_declare_byte(nop));
        }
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

    /// For AVX-512, one that repeats takes only eight bytes.
    pub fn constant(&mut self, lanes: Lanes) -> Mem {
        let repeats = |period: usize| self.backend.avx512 && lanes[period..] == lanes[..MOST_LANES - period];
        let spread = if repeats(1) {
            DWORD | QWORD
        } else if repeats(2) {
            QWORD
        } else {
            NONE
        };
        let bytes = if spread == NONE { 4 * self.lanes() } else { 8 };
        let (depth, _) = *self.constants.entry(lanes).or_insert_with(|| {
            if spread == NONE {
                self.constant_bytes += bytes;
                return (self.constant_bytes, bytes);
            }
            if self.next_small.is_multiple_of(LINE) {
                self.next_small = self.constant_bytes;
                self.constant_bytes += LINE;
            }
            self.next_small += bytes;
            (self.next_small, bytes)
        });
        Mem { spread, ..Mem::at(Register::RIP, (ORIGIN as usize - depth) as i32) }
    }

    pub fn splat(&mut self, bits: u32) -> Mem {
        self.constant([bits; MOST_LANES])
    }

    pub fn dword(&mut self, bits: u32) -> Mem {
        self.splat(bits).lane(0)
    }

    /// Each lane's number times `step`.
    pub fn steps(&mut self, step: u8) -> Mem {
        self.constant(std::array::from_fn(|lane| lane as u32 * u32::from(step)))
    }

    /// Puts a constant in the scratch mask register.
    pub fn fixed_mask(&mut self, lanes: LaneSet) -> Register {
        let bits = self.dword(lanes.0.into());
        self.mov(SCRATCH_MASK, bits);
        SCRATCH_MASK
    }

    /// A move of any kind but from memory to memory. It keeps the flags.
    pub fn mov(&mut self, to: impl Into<Arg>, from: impl Into<Arg>) {
        let (to, from, is_vector) =
            (to.into(), from.into(), |register: Register| register.is_ymm() || register.is_zmm());
        let code = match (to, from) {
            _ if to == from => return,
            (Arg::Reg(to), Arg::Mem(from)) if from.spread != NONE => {
                let code = if from.spread & DWORD != 0 {
                    Code::EVEX_Vpbroadcastd_zmm_k1z_xmmm32
                } else {
                    Code::EVEX_Vpbroadcastq_zmm_k1z_xmmm64
                };
                return emit!(self, code, to, from.lane(0));
            }
            (Arg::Reg(to), Arg::Reg(from)) if to.is_k() && from.is_gpr32() => Code::VEX_Kmovw_kr_r32,
            (Arg::Reg(to), _) if to.is_k() => Code::VEX_Kmovw_kr_km16,
            (Arg::Reg(_), Arg::Reg(from)) if from.is_k() => Code::VEX_Kmovw_r32_kr,
            (_, Arg::Reg(from)) if from.is_k() => Code::VEX_Kmovw_m16_kr,
            (Arg::Reg(to), _) if is_vector(to) => codes::load_row(4, self.lanes()).code(self.backend),
            (Arg::Reg(_), Arg::Imm(_)) => Code::Mov_r32_imm32,
            (Arg::Reg(to), _) if to.is_gpr64() => Code::Mov_r64_rm64,
            (Arg::Reg(_), _) => Code::Mov_r32_rm32,
            (_, Arg::Reg(from)) if is_vector(from) => codes::store_row(4, self.lanes()).code(self.backend),
            (_, Arg::Reg(from)) if from.is_gpr64() => Code::Mov_rm64_r64,
            (_, Arg::Reg(_)) => Code::Mov_rm32_r32,
            _ => Code::Mov_rm32_imm32,
        };
        emit!(self, code, to, from);
    }

    pub fn clear(&mut self, vector: Register) {
        emit!(self, quad::CLEAR, xmm(vector), xmm(vector), xmm(vector));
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

    /// Copies a scalar, or the first lane of a vector, to every lane.
    pub fn broadcast(&mut self, to: Register, from: impl Into<Arg>) {
        let from = match from.into() {
            Arg::Reg(from) if from.is_gpr32() && self.backend.avx512 => {
                return emit!(self, Code::EVEX_Vpbroadcastd_zmm_k1z_r32, to, from);
            }
            Arg::Reg(from) if from.is_gpr32() => {
                emit!(self, quad::FROM_DWORD, xmm(to), from);
                xmm(to).into()
            }
            Arg::Reg(from) => xmm(from).into(),
            from => from,
        };
        let form = codes::form(Code::VEX_Vpbroadcastd_ymm_xmmm32, Code::EVEX_Vpbroadcastd_zmm_k1z_xmmm32, NONE);
        emit!(self, form, to, from);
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
        let entry = self.constant_bytes.next_multiple_of(LINE);
        let mut bytes = vec![0; entry];
        for (lanes, (depth, len)) in self.constants {
            bytes[entry - depth..][..len].copy_from_slice(&lanes.map(u32::to_le_bytes).as_flattened()[..len]);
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
