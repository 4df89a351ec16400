//! Loads, stores and atomics: which surface each reaches, and where in it.

use cruller_hw::abi::{Binding, Buffer};
use cruller_hw::isa::GenType;
use cruller_hw::message::{self, Bti, Message, Simd, Space};
use cruller_ir::{self as ir, AtomicOp, InstData, PrivateArray, Surface};

use super::blocks::block_from;
use super::code::Code;
use super::message::{Parts, send};
use super::pointer::{Interleaving, Pointer, read, write};
use super::types::{gen_type, not_lowered};
use super::values::Values;
use crate::error::Error;
use crate::mir::{Exec, Operand};

pub struct Memory<'a> {
    arrays: &'a [PrivateArray],
    /// Each lane's offset into the private buffer, where the lanes take turns by 1, 2 and 4 bytes.
    lane_bases: [Operand; 3],
}

impl<'a> Memory<'a> {
    pub fn new(arrays: &'a [PrivateArray], lane_bases: [Operand; 3]) -> Self {
        Memory { arrays, lane_bases }
    }

    pub fn load(&self, code: &mut Code, values: &mut Values, inst: &InstData, access: ir::Access) -> Result<(), Error> {
        let ty = gen_type(values.ty(inst.result()));
        let pointer = self.pointer(code, values, inst, access, ty)?;
        let exec = access_exec(code, values, inst, pointer);
        // A value that lives long should not keep a larger response in registers.
        let lasting = inst.results().filter(|&value| values.usage(value).escapes).count();
        let is_wasteful = exec.is_scalar() || (ty.bytes() == 4 && 2 * lasting <= inst.results().len());
        let loaded = if pointer.allows_blocks(exec) { block_from(values, inst) } else { inst.results().collect() };
        for (&value, operand) in loaded.iter().zip(read(code, exec, pointer, ty, loaded.len() as u32)) {
            let operand = if is_wasteful && values.usage(value).escapes { code.copy(exec, operand) } else { operand };
            values.bind(code, value, operand);
        }
        Ok(())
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
        let ty = values.ty(inst.result());
        let Pointer { space, address, .. } = self.pointer(code, values, inst, access, gen_type(ty))?;
        let constant = values.as_const(inst.args[1]).filter(|_| !update.is_float()).map(|bits| ty.signed(bits));
        let op = atomic_op(update, constant).ok_or_else(|| not_lowered(inst.op))?;
        let mut parts = Parts::from_slice(&[address]);
        parts.extend(inst.args[1..=op.operands() as usize].iter().map(|&arg| values.operand(arg).raw()));
        let returns = values.usage(inst.result()).count > 0;
        let message = |exec: Exec| Message::Atomic {
            space,
            simd: Simd::holding(exec.lanes),
            op,
            wide: ty.bits() == 64,
            returns,
            header: false,
        };
        if let [old] = send(code, code.simd(), if space.is_a64() { 8 } else { 16 }, &parts, message)[..] {
            values.bind(code, inst.result(), old.retype(gen_type(ty)));
        }
        Ok(())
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

fn atomic_op(update: AtomicOp, constant: Option<i64>) -> Option<message::AtomicOp> {
    use message::AtomicOp as Gen;
    Some(match (update, constant) {
        (AtomicOp::Add, Some(1)) | (AtomicOp::Sub, Some(-1)) => Gen::Inc,
        (AtomicOp::Add, Some(-1)) | (AtomicOp::Sub, Some(1)) => Gen::Dec,
        (AtomicOp::Add, _) => Gen::Add,
        (AtomicOp::Sub, _) => Gen::Sub,
        (AtomicOp::And, _) => Gen::And,
        (AtomicOp::Or, _) => Gen::Or,
        (AtomicOp::Xor, _) => Gen::Xor,
        (AtomicOp::MinS, _) => Gen::IMin,
        (AtomicOp::MinU, _) => Gen::UMin,
        (AtomicOp::MaxS, _) => Gen::IMax,
        (AtomicOp::MaxU, _) => Gen::UMax,
        (AtomicOp::Xchg, _) => Gen::Exchange,
        (AtomicOp::CmpXchg, _) => Gen::CompareExchange,
        (AtomicOp::FMin, _) => Gen::FMin,
        (AtomicOp::FMax, _) => Gen::FMax,
        (AtomicOp::FAdd, _) => return None,
    })
}
