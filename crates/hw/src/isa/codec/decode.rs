//! From 128 bits to an instruction. Fields that an instruction ignores get their default values.

use super::fields::*;
use super::{DecodeError, three_src, three_src_align1};
use crate::isa::control::AccessMode::{self, Align1, Align16};
use crate::isa::{
    Arf, Branch, CondMod, Descriptor, Detail, Dst, ExecSize, Flag, GenType, Grf, Inst, Layout, MathFn, Op, Place,
    PredMode, Predicate, Reg, RegSrc, Region, SendInfo, Sfid, SpecialAcc, Src, Swizzle, ThreadControl, WriteMask,
};
use crate::{Gen, Model};

type Result<T> = std::result::Result<T, DecodeError>;

/// `size` is that of the encoded instruction, which `jmpi` counts from the end of.
pub(super) fn decode(model: Model, word: u128, size: usize) -> Result<Inst> {
    let generation = model.generation();
    let bits = Reader(word);
    let op = bits.lookup(OPCODE, |code| Op::from_code(code as u8, generation))?;
    if op.layout() == Layout::Bare {
        return Ok(Inst { breakpoint: bits.is_set(BREAKPOINT), ..Inst::new(op, ExecSize::Simd1) });
    }
    let decoder = Decoder { bits, generation, fields: Fields::of(generation) };
    let mut inst = decoder.controls(op)?;
    match op.layout() {
        Layout::Bare | Layout::Basic | Layout::Math => decoder.operands(&mut inst)?,
        Layout::ThreeSrc if inst.align16 => three_src::decode(model, bits, &mut inst)?,
        Layout::ThreeSrc => three_src_align1::decode(bits, &mut inst)?,
        Layout::Send => decoder.send(&mut inst)?,
        Layout::SplitSend => decoder.split_send(&mut inst)?,
        Layout::Jip | Layout::JipUip | Layout::Jump | Layout::Call => decoder.branch(&mut inst, size)?,
        Layout::SrcOnly => inst.src[0] = Src::scalar(decoder.src_place(0)?, inst.op.implied_type()),
    }
    Ok(inst)
}

struct Decoder {
    bits: Reader,
    generation: Gen,
    fields: &'static Fields,
}

impl Decoder {
    fn controls(&self, op: Op) -> Result<Inst> {
        let Decoder { bits, fields, .. } = *self;
        let mut inst = Inst::new(op, bits.lookup(EXEC_SIZE, ExecSize::from_code)?);
        if bits.is_set(ALIGN16) && !self.generation.has_align16() {
            return Err(DecodeError::Reserved { field: ALIGN16.name, value: 1 });
        }
        inst.align16 = self.generation.has_align16() && (inst.align16 || (bits.is_set(ALIGN16) && op != Op::Wait));
        inst.channel_offset = (bits.get(QUARTER) * 8 + bits.get(fields.nibble) * 4) as u8;
        inst.no_mask = bits.is_set(fields.no_mask);
        inst.no_dd_clear = bits.is_set(fields.no_dd_clear);
        inst.no_dd_check = bits.is_set(fields.no_dd_check);
        inst.thread_control = bits.lookup(THREAD_CONTROL, ThreadControl::from_code)?;
        inst.breakpoint = bits.is_set(BREAKPOINT);
        inst.saturate = bits.is_set(SATURATE);
        inst.acc_write = bits.is_set(ACC_WRITE) && !op.is_branch();
        if bits.is_set(PREDICATE) {
            let mode = bits.lookup(PREDICATE, |code| PredMode::from_field(code, inst.access_mode()))?;
            inst.predicate = Some(Predicate { mode, invert: bits.is_set(PREDICATE_INVERT) });
        }
        match op.layout() {
            Layout::Math => inst.detail = Detail::Math(bits.lookup(MATH_FN, MathFn::from_code)?),
            Layout::Basic | Layout::ThreeSrc if bits.is_set(COND) => {
                inst.cond = Some(bits.lookup(COND, CondMod::from_code)?);
            }
            _ => {}
        }
        if inst.uses_flag() {
            let flag = if op.layout() == Layout::ThreeSrc { fields.three_src_flag } else { fields.flag };
            inst.flag = bits.lookup(flag, Flag::from_code)?;
        }
        Ok(inst)
    }

    fn operands(&self, inst: &mut Inst) -> Result<()> {
        if inst.is_macro() && !inst.align16 {
            return Err(DecodeError::Unsupported("an Align1 math macro"));
        }
        inst.dst = self.dst(inst)?;
        for index in 0..inst.sources().len() {
            if index == 1 && inst.src[0].is_imm() {
                return Err(DecodeError::Unsupported("an immediate as the first of two sources"));
            }
            inst.src[index] = self.src(inst, index)?;
        }
        Ok(())
    }

    fn reg_type(&self, operand: &OperandFields) -> Result<GenType> {
        self.bits.lookup(operand.ty, |code| self.fields.reg_types.get(code as usize).copied())
    }

    fn reg(&self, file: Field, number: Field) -> Result<Reg> {
        match self.bits.get(file) {
            FILE_ARF => self.bits.lookup(number, |code| Arf::from_code(code as u8)).map(Reg::Arf),
            FILE_GRF => self.bits.lookup(number, Grf::checked).map(Reg::Grf),
            value => Err(DecodeError::Reserved { field: file.name, value }),
        }
    }

    fn place(&self, operand: &OperandFields, mode: AccessMode) -> Result<Place> {
        let bits = self.bits;
        if !bits.is_set(operand.indirect) {
            let reg = self.reg(operand.file, operand.reg)?;
            let offset = if mode == Align16 { bits.get(operand.half) * 16 } else { bits.get(operand.offset) };
            return Ok(if reg == Reg::Arf(Arf::Null) {
                Place::NULL
            } else {
                Place::Direct { reg, offset: offset as u8 }
            });
        }
        if mode == Align16 || bits.get(operand.file) != FILE_GRF {
            return Err(DecodeError::Unsupported("indirect addressing other than Align1 in general registers"));
        }
        let offset = sign_extend(gather(&operand.addr_offset, bits.0), ADDR_OFFSET_BITS) as i16;
        Ok(Place::Indirect { addr: bits.get(operand.addr) as u8, offset })
    }

    fn src_place(&self, index: usize) -> Result<Place> {
        self.place(&self.fields.src[index], Align1)
    }

    fn dst(&self, inst: &Inst) -> Result<Dst> {
        let mut dst = Dst::new(self.place(&self.fields.dst, inst.access_mode())?, self.reg_type(&self.fields.dst)?);
        if inst.is_macro() {
            dst.acc = self.bits.lookup(DST_WRITE_MASK, SpecialAcc::from_code)?;
        } else if inst.align16 {
            dst.write_mask = WriteMask(self.bits.get(DST_WRITE_MASK) as u8);
        } else {
            dst.stride = self.bits.lookup(DST_STRIDE, |code| stride_of(code).filter(|&stride| stride > 0))?;
        }
        Ok(dst)
    }

    fn src(&self, inst: &Inst, index: usize) -> Result<Src> {
        let (bits, operand, region) = (self.bits, &self.fields.src[index], &REGIONS[index]);
        if bits.get(operand.file) == FILE_IMM {
            return self.imm(inst.op, index);
        }
        let mut src = RegSrc::new(self.place(operand, inst.access_mode())?, Region::SCALAR, self.reg_type(operand)?);
        (src.abs, src.negate) = (bits.is_set(region.abs), bits.is_set(region.negate));
        match src.place {
            Place::Indirect { addr, offset } if bits.get(region.vstride) == VSTRIDE_ROWS => {
                src.place = Place::IndirectRows { addr, offset };
            }
            _ => src.region.vstride = bits.lookup(region.vstride, stride_of)?,
        }
        if !inst.align16 {
            src.region.width = bits.lookup(region.width, |code| (code <= 4).then(|| 1 << code))?;
            src.region.hstride = bits.lookup(region.hstride, stride_of)?;
            return Ok(src.into());
        }
        (src.region.width, src.region.hstride) = (align16_width(src.ty), 1);
        if inst.is_macro() {
            src.acc = bits.lookup(region.swizzle[0], SpecialAcc::from_code)?;
        } else {
            src.swizzle = Swizzle(gather(&region.swizzle, bits.0) as u8);
        }
        Ok(src.into())
    }

    fn imm(&self, op: Op, index: usize) -> Result<Src> {
        let ty = match op {
            Op::Dim => GenType::DF,
            _ => {
                self.bits.lookup(self.fields.src[index].ty, |code| self.fields.imm_types.get(code as usize).copied())?
            }
        };
        match (ty.bytes(), op.info().srcs) {
            (8, 1) => Ok(Src::imm(ty, IMM64.get_wide(self.bits.0))),
            (8, _) => Err(DecodeError::Unsupported("a 64-bit immediate beside another source")),
            _ => Ok(Src::imm(ty, IMM32.get_wide(self.bits.0))),
        }
    }

    /// A payload or response: a whole register, whose other fields may hold something else.
    fn whole_reg(&self, file: Field, operand: &OperandFields) -> Result<Place> {
        if self.bits.is_set(operand.indirect) {
            return Err(DecodeError::Unsupported("indirect addressing in a send"));
        }
        Ok(Place::Direct { reg: self.reg(file, operand.reg)?, offset: 0 })
    }

    fn send_info(&self, desc_in_address: bool, ex_desc: Descriptor) -> Result<Detail> {
        let desc = if desc_in_address { Descriptor::Address(0) } else { Descriptor::Imm(self.bits.get(DESC)) };
        let sfid = self.bits.lookup(SFID, Sfid::from_code)?;
        Ok(Detail::Send(SendInfo { sfid, eot: self.bits.is_set(EOT), desc, ex_desc }))
    }

    fn send(&self, inst: &mut Inst) -> Result<()> {
        let (dst, [payload, desc]) = (&self.fields.dst, &self.fields.src);
        inst.dst = Dst::new(self.whole_reg(dst.file, dst)?, self.reg_type(dst)?);
        inst.src[0] = Src::scalar(self.whole_reg(payload.file, payload)?, self.reg_type(payload)?);
        let ex_desc = if self.generation >= Gen::Gen9 { gather(&SEND_EX_DESC, self.bits.0) << 16 } else { 0 };
        inst.detail = self.send_info(self.bits.get(desc.file) != FILE_IMM, Descriptor::Imm(ex_desc as u32))?;
        Ok(())
    }

    fn split_send(&self, inst: &mut Inst) -> Result<()> {
        let (bits, dst) = (self.bits, &self.fields.dst);
        inst.dst = Dst::new(self.whole_reg(split::DST_IS_GRF, dst)?, self.reg_type(dst)?);
        inst.src[0] = Src::scalar(bits.lookup(self.fields.src[0].reg, Grf::checked)?, GenType::UD);
        let second = self.reg(split::SRC1_IS_GRF, split::SRC1_REG)?;
        inst.src[1] = Src::scalar(Place::Direct { reg: second, offset: 0 }, GenType::UD);
        let ex_desc = match bits.is_set(split::EX_DESC_IN_ADDRESS) {
            true => Descriptor::Address(bits.get(split::EX_DESC_ADDRESS) as u8),
            false => Descriptor::Imm(bits.get(split::EX_DESC_HIGH) << 16 | bits.get(split::SRC1_LENGTH) << 6),
        };
        inst.detail = self.send_info(bits.is_set(split::DESC_IN_ADDRESS), ex_desc)?;
        Ok(())
    }

    fn branch(&self, inst: &mut Inst, size: usize) -> Result<()> {
        let (bits, op) = (self.bits, inst.op);
        let (jip, unit) = Fields::jip_and_unit(self.generation, op);
        let distance = |field: Field| sign_extend(field.get_wide(bits.0), field.width.into()) * unit;
        let mut branch =
            Branch { control: op.has_branch_control(self.generation) && bits.is_set(ACC_WRITE), ..Branch::default() };
        if op.layout() == Layout::Call {
            inst.dst = Dst::new(self.place(&self.fields.dst, Align1)?, op.implied_type());
        }
        if matches!(op.layout(), Layout::Jump | Layout::Call) && bits.get(self.fields.src[1].file) != FILE_IMM {
            let place = Some(self.src_place(1)?).filter(|place| !place.is_null());
            inst.src[0] = Src::scalar(place.ok_or(DecodeError::Unsupported("a jump by null"))?, op.implied_type());
        } else {
            branch.jip = distance(jip).wrapping_add(if op == Op::Jmpi { size as i32 } else { 0 });
        }
        if op.has_uip(self.generation) {
            branch.uip = distance(self.fields.uip);
        }
        inst.detail = Detail::Branch(branch);
        Ok(())
    }
}
