//! Loads, stores and atomics: which surface each reaches, and where in it.

use cruller_hw::abi::{Binding, Buffer};
use cruller_hw::isa::{GenType, Op as Alu};
use cruller_hw::message::{Bti, Channels, Space};
use cruller_ir::{self as ir, AtomicOp, InstData, PrivateArray, Surface, Value};

use super::atomics::atomic;
use super::blocks::{block_from, fills_lanes, is_block_size};
use super::code::Code;
use super::lanes::lane_offsets;
use super::message::Parts;
use super::pointer::{Interleaving, Pointer, read, read_channels, write};
use super::private::PrivateShare;
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Operand};
use crate::prepare::Prepared;

pub struct Memory<'a> {
    arrays: &'a [PrivateArray],
    /// Each lane's offset into the private buffer, where the lanes take turns by 1, 2 and 4 bytes.
    lane_bases: [Operand; 3],
    /// The offset of each lane's dword in a read across the lanes, if the function may have one.
    dword_offsets: Option<Operand>,
}

impl<'a> Memory<'a> {
    pub fn new(code: &mut Code, function: &Prepared, arrays: &'a [PrivateArray], private: &PrivateShare) -> Self {
        let lane_bases = if function.uses_private_memory { private.lane_bases(code) } else { [Operand::NULL; 3] };
        let may_read_across = function.uses_local_memory || function.half_uniformity.is_some();
        Memory { arrays, lane_bases, dword_offsets: may_read_across.then(|| lane_offsets(code, 4)) }
    }

    pub fn load(&self, code: &mut Code, values: &mut Values, inst: &InstData, access: ir::Access) -> Result<(), Error> {
        let ty = gen_type(values.ty(inst.result()));
        let pointer = self.pointer(code, values, inst, access, ty)?;
        let exec = access_exec(code, values, inst, pointer);
        if self.load_across_lanes(code, values, inst, pointer) {
            return Ok(());
        }
        // A value that lives long should not keep a larger response in registers.
        let lasting = inst.results().filter(|&value| values.usage(value).escapes).count();
        let is_wasteful = exec.is_scalar() || (ty.bytes() == 4 && 2 * lasting <= inst.results().len());
        let mut loaded = if pointer.allows_blocks(exec) {
            block_from(values, inst, is_block_size)
        } else {
            inst.results().collect()
        };
        let is_one_message =
            ty.bytes() == 4 && loaded.len() <= Channels::XYZW.count() as usize && pointer.interleaved.is_none();
        let is_used = |value: Value| values.usage(value).count > 0;
        let operands = if is_one_message && !exec.is_scalar() && loaded.iter().any(|&value| is_used(value)) {
            let used = loaded.iter().rev().fold(0, |mask, &value| mask << 1 | u8::from(is_used(value)));
            loaded.retain(|&mut value| is_used(value));
            read_channels(code, exec, pointer, Channels(used))
        } else {
            read(code, exec, pointer, ty, loaded.len() as u32)
        };
        for (&value, operand) in loaded.iter().zip(operands) {
            let operand = if is_wasteful && values.usage(value).escapes { code.copy(exec, operand) } else { operand };
            values.bind(code, value, operand);
        }
        Ok(())
    }

    /// Where all lanes want the same dwords and no block message can fetch them, has each lane read one of them. That
    /// moves a register or two, where reading them all in each lane would move one or two for every dword.
    fn load_across_lanes(&self, code: &mut Code, values: &mut Values, inst: &InstData, pointer: Pointer) -> bool {
        let (address, ty) = (inst.args[0], gen_type(values.ty(inst.result())));
        let is_uniform = values.is_uniform(address);
        let is_possible = match is_uniform {
            true => pointer.space == Space::LOCAL,
            // Each lane adds to its own copy of the address, so none may be off.
            false => values.is_half_uniform(address) && !code.is_masked() && !pointer.space.is_a64() && ty.bytes() == 4,
        };
        let is_plain =
            pointer.align >= 4 && pointer.interleaved.is_none() && pointer.space != Space::Surface(Bti::PROBE);
        let Some(offsets) = self.dword_offsets.filter(|_| is_possible && is_plain) else { return false };
        let loaded = block_from(values, inst, fills_lanes);
        let bytes = loaded.len() as u32 * ty.bytes();
        if !fills_lanes(bytes) || bytes / 4 > code.simd().lanes {
            return false;
        }
        let exec = Exec { no_mask: is_uniform, ..Exec::masked(bytes / 4) };
        let addresses = code.op(exec, Alu::Add, GenType::UD, &[offsets, pointer.address]);
        let dwords = read(code, exec, Pointer { address: addresses, ..pointer }, GenType::UD, 1)[0];
        code.keep_apart(dwords);
        for (index, &value) in (0..).zip(&loaded) {
            let element = Operand { ty, ..dwords }.lane(index);
            let is_lasting = is_uniform && values.usage(value).escapes;
            let operand = if is_lasting { code.copy(Exec::SCALAR, element) } else { element };
            values.bind(code, value, operand);
            if !is_uniform {
                values.note_half_scalar(value, element);
            }
        }
        true
    }

    pub fn store(&self, code: &mut Code, values: &Values, inst: &InstData, access: ir::Access) -> Result<(), Error> {
        let stored: Parts = inst.args[1..].iter().map(|&value| values.operand(value).raw()).collect();
        let pointer = self.pointer(code, values, inst, access, stored[0].ty)?;
        let exec = access_exec(code, values, inst, pointer);
        write(code, exec, pointer, &stored);
        Ok(())
    }

    pub fn atomic(
        &self,
        code: &mut Code,
        values: &mut Values,
        inst: &InstData,
        update: AtomicOp,
        access: ir::Access,
    ) -> Result<(), Error> {
        let pointer = self.pointer(code, values, inst, access, gen_type(values.ty(inst.result())))?;
        atomic(code, values, inst, update, pointer)
    }

    fn pointer(
        &self,
        code: &mut Code,
        values: &Values,
        inst: &InstData,
        access: ir::Access,
        element: GenType,
    ) -> Result<Pointer, Error> {
        let space = match access.surface {
            Surface::Local => Space::LOCAL,
            Surface::Probe => Space::Surface(Bti::PROBE),
            Surface::Private | Surface::Array(_) => Space::Surface(code.interface().binding(Binding::Private)),
            Surface::Flat => {
                code.interface().note_flat_access();
                if code.generation().has_wide_addresses() {
                    Space::GLOBAL
                } else {
                    Space::Surface(code.interface().binding(Binding::AllMemory))
                }
            }
            named => {
                let buffer = buffer(named).ok_or_else(|| not_lowered(inst.op))?;
                Space::Surface(code.interface().binding(Binding::Buffer(buffer)))
            }
        };
        let align = element.bytes().max(access.align.into());
        let pointer = Pointer::new(space, values.operand(inst.args[0]), align);
        let Surface::Array(number) = access.surface else {
            return Ok(Pointer {
                interleaved: (access.surface == Surface::Private).then(|| self.interleaving(4)),
                ..pointer
            });
        };
        let array = self.arrays[usize::from(number)];
        let address = code.offset(values.exec_for(&inst.args[..1]), pointer.address, array.offset);
        Ok(Pointer { address, align: array.element, interleaved: Some(self.interleaving(array.element)), ..pointer })
    }

    fn interleaving(&self, unit: u32) -> Interleaving {
        Interleaving { unit, base: self.lane_bases[unit.ilog2() as usize] }
    }
}

/// One lane does an access whose operands are uniform, unless each lane has memory of its own.
fn access_exec(code: &Code, values: &Values, inst: &InstData, pointer: Pointer) -> Exec {
    let each_counts = pointer.interleaved.is_some() || pointer.space == Space::Surface(Bti::PROBE);
    if each_counts { code.simd() } else { values.exec_for(&inst.args) }
}

pub fn buffer(surface: Surface) -> Option<Buffer> {
    match surface {
        Surface::Arg(index) => Some(Buffer::Arg(index)),
        Surface::Data => Some(Buffer::Data),
        Surface::Printf => Some(Buffer::Printf),
        Surface::Pointer | Surface::Flat | Surface::Local | Surface::Private | Surface::Array(_) | Surface::Probe => {
            None
        }
    }
}
