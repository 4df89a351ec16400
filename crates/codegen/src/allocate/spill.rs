//! Writes an allocation into the code, with the messages that store and reload spilled variables.
//!
//! They move whole registers without the mask. That is right under divergence because a spilled variable is reloaded
//! before every write but its first. What scratch memory has no room for goes to the end of the thread's private memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use cruller_hw::isa::{GRF_BYTES, GenType, Op};
use cruller_hw::message::{Access, BlockSize, Bti, Message, OWORD_BYTES, Space, header};
use cruller_hw::{Model, abi};
use rustc_hash::FxHashMap;

use super::allocation::Allocation;
use crate::interface::local_ids_address;
use crate::mir::{Base, Exec, Function, Inst, Opcode, Operand, Var};

/// The most registers that one message moves on every generation.
const MESSAGE_REGISTERS: u32 = 4;
/// Before Gen9 the data must follow the header, so it is copied there, this many registers at a time.
const STAGED_REGISTERS: u32 = 2;

/// The spills in private memory.
#[derive(Clone, Copy)]
pub struct FarSpills {
    pub surface: Bti,
    /// Holds their offset in the surface, in owords.
    pub start: Operand,
}

/// Whether a header of its own comes before the staged data. Otherwise `r0` serves.
fn has_header(model: Model, far: Option<FarSpills>) -> bool {
    !model.has_split_sends() || far.is_some()
}

/// The registers that spilling needs for itself: one for scalars, or a header and room after it.
pub fn staging_registers(model: Model, far: Option<FarSpills>) -> u32 {
    if has_header(model, far) { 1 + STAGED_REGISTERS } else { 1 }
}

pub fn scratch_message(access: Access, offset: u32, regs: u32) -> (Exec, Message) {
    let message = Message::Scratch { access, offset: offset as u16, regs: regs as u8, per_dword: false };
    (Exec::unmasked(8 * regs.min(2)), message)
}

pub struct Spiller {
    pub model: Model,
    pub far: Option<FarSpills>,
    /// The address of the [`staging_registers`].
    pub staging: u32,
    /// Registers of scratch memory that are taken. Each function's frame lies above those of the functions before it.
    pub scratch_registers: u32,
    /// Those of private memory that are taken. Their slots are numbered on from the end of scratch memory.
    pub far_registers: u32,
    pub messages: u32,
}

fn register(address: u32) -> Operand {
    Operand::at(address, GenType::UD)
}

/// Cuts a run of registers into powers of two: each piece's start, and its length.
fn pieces(count: u32, most: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece = move |start: u32| (start < count).then(|| (start, 1 << (count - start).min(most).ilog2()));
    std::iter::successors(piece(0), move |&(start, length)| piece(start + length))
}

impl Spiller {
    fn has_header(&self) -> bool {
        has_header(self.model, self.far)
    }

    fn first_far_slot(&self) -> u32 {
        abi::max_spill_bytes(self.model) / GRF_BYTES
    }

    fn new_slot(&mut self, size: u32) -> u32 {
        if self.scratch_registers + size <= self.first_far_slot() {
            self.scratch_registers += size;
            return self.scratch_registers - size;
        }
        self.far_registers += size;
        self.first_far_slot() + self.far_registers - size
    }

    /// A message that moves registers from a slot on, and its header, which is made ready.
    fn message(&mut self, code: &mut Vec<Inst>, access: Access, slot: u32, regs: u32) -> (Exec, Message, Operand) {
        self.messages += 1;
        let (exec, scratch) = scratch_message(access, slot, regs);
        let staged = register(self.staging);
        let Some((far, slot)) = self.far.zip(slot.checked_sub(self.first_far_slot())) else {
            return (exec, scratch, if access == Access::Write && self.has_header() { staged } else { Operand::R0 });
        };
        let owords = slot * GRF_BYTES / OWORD_BYTES;
        code.push(Inst::new(Op::Add, Exec::SCALAR, staged.lane(header::OFFSET), &[far.start, owords.into()]));
        let (space, size) = (Space::Surface(far.surface), BlockSize::Regs(regs as u8));
        (exec, Message::Block { access, space, size, unaligned: false }, staged)
    }

    fn staged_data(&self) -> u32 {
        self.staging + if self.has_header() { GRF_BYTES } else { 0 }
    }

    /// Variables whose lives do not overlap share a slot.
    pub fn slots(&mut self, func: &Function, allocation: &Allocation) -> SecondaryMap<Var, u32> {
        let mut spilled: Vec<Var> = allocation.spilled.iter().filter(|(_, is)| **is).map(|(var, _)| var).collect();
        spilled.sort_by_key(|&var| allocation.lives.start(var));
        let mut slots = SecondaryMap::new();
        let mut by_size = FxHashMap::<u32, BinaryHeap<Reverse<(u32, u32)>>>::default();
        for var in spilled {
            let size = func.vars[var].bytes.div_ceil(GRF_BYTES);
            let taken = by_size.entry(size).or_default();
            slots[var] = match taken.peek() {
                Some(&Reverse((end, slot))) if end < allocation.lives.start(var) => {
                    taken.pop();
                    slot
                }
                _ => self.new_slot(size),
            };
            taken.push(Reverse((allocation.lives.end(var), slots[var])));
        }
        slots
    }

    fn reload(&mut self, code: &mut Vec<Inst>, slot: u32, address: u32, bytes: u32) {
        let landing = if bytes < GRF_BYTES { self.staged_data() } else { address };
        for (start, regs) in pieces(bytes.div_ceil(GRF_BYTES), MESSAGE_REGISTERS) {
            let (exec, message, header) = self.message(code, Access::Read, slot + start, regs);
            code.push(Inst::new(Opcode::Send(message, 0), exec, register(landing + start * GRF_BYTES), &[header]));
        }
        if landing != address {
            code.push(copy(address, landing, bytes));
        }
    }

    fn store(&mut self, code: &mut Vec<Inst>, slot: u32, address: u32, bytes: u32) {
        let most = if self.has_header() { STAGED_REGISTERS } else { MESSAGE_REGISTERS };
        for (start, regs) in pieces(bytes.div_ceil(GRF_BYTES), most) {
            let mut data = address + start * GRF_BYTES;
            if self.has_header() || bytes < GRF_BYTES {
                code.push(copy(self.staged_data(), data, bytes.min(regs * GRF_BYTES)));
                data = self.staged_data();
            }
            let (exec, message, header) = self.message(code, Access::Write, slot + start, regs);
            code.push(if self.has_header() {
                Inst::new(Opcode::Send(message, 0), exec, Operand::NULL, &[header])
            } else {
                Inst::new(Opcode::Send(message, regs as u8), exec, Operand::NULL, &[header, register(data)])
            });
        }
    }
}

fn copy(to: u32, from: u32, bytes: u32) -> Inst {
    Inst::mov(Exec::unmasked(bytes / 4), register(to), register(from))
}

/// The function's code, with every operand in the register file.
pub fn rewrite(func: &Function, allocation: &Allocation, payload: &abi::Kernel, spiller: &mut Spiller) -> Vec<Inst> {
    let slots = spiller.slots(func, allocation);
    let mut code = Vec::with_capacity(func.code.len() + allocation.reloads.len() * 2);
    if spiller.has_header() && allocation.spilled.values().any(|&spilled| spilled) {
        code.push(copy(spiller.staging, 0, GRF_BYTES));
    }
    let mut stored_from = SecondaryMap::new();
    allocation.late_stores.iter().for_each(|store| stored_from[store.var] = store.before);
    let mut late_stores = allocation.late_stores.iter().peekable();
    let mut reloads = allocation.reloads.iter().peekable();
    for ((index, inst), addresses) in (0..).zip(&func.code).zip(&allocation.addresses) {
        let first = code.len();
        while let Some(store) = late_stores.next_if(|store| store.before == index) {
            spiller.store(&mut code, slots[store.var], store.address, func.vars[store.var].bytes);
        }
        while let Some(reload) = reloads.next_if(|reload| reload.before == index) {
            spiller.reload(&mut code, slots[reload.var], reload.address, func.vars[reload.var].bytes);
        }
        let mut placed = *inst;
        for (operand, &address) in placed.operands_mut().zip(addresses) {
            let address = match operand.base {
                Base::Var(_) => address.into(),
                Base::LocalIds(dimension) => local_ids_address(payload, dimension),
                _ => continue,
            };
            *operand = Operand { base: Base::File, ..operand.plus(address) };
        }
        if !placed.is_idle_copy() {
            code.push(placed);
        }
        if let Some(var) = inst.dst.var().filter(|&var| allocation.spilled[var] && index >= stored_from[var]) {
            let skipped = inst.dst.offset / GRF_BYTES;
            let end = (inst.dst.offset + inst.written_bytes()).next_multiple_of(GRF_BYTES).min(func.vars[var].bytes);
            let address = placed.dst.offset - inst.dst.offset + skipped * GRF_BYTES;
            spiller.store(&mut code, slots[var] + skipped, address, end - skipped * GRF_BYTES);
        }
        code[first..].iter_mut().for_each(|added| added.loc = inst.loc);
    }
    code
}
