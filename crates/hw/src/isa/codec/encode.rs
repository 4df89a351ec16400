//! From an instruction to 128 bits.

use super::fields::*;
use super::{EncodeError, three_src, three_src_align1};
use crate::isa::control::AccessMode::{self, Align1, Align16};
use crate::isa::{
    Arf, Branch, Descriptor, Dst, GenType, Imm, Inst, Layout, Op, Place, Reg, RegSrc, Region, SendInfo, Src, Swizzle,
    WriteMask,
};
use crate::{Gen, Model};

/// `size` is that which the instruction will have, since `jmpi` counts from its end.
pub(super) fn encode(model: Model, inst: &Inst, size: usize) -> Result<u128, EncodeError> {
    let generation = model.generation();
    let mut encoder = Encoder { bits: Writer::default(), generation, fields: Fields::of(generation), inst, size };
    encoder.bits.put_code(OPCODE, inst.op.exists_on(generation).then_some(inst.op.info().code.into()));
    encoder.bits.put(BREAKPOINT, inst.breakpoint);
    if inst.op.layout() != Layout::Bare {
        encoder.controls();
    }
    match (inst.op.layout(), inst.send_info(), inst.targets()) {
        (Layout::Bare, ..) => {}
        (Layout::Basic | Layout::Math, None, None) => encoder.operands(),
        (Layout::ThreeSrc, None, None) if generation.has_align16() => three_src::encode(model, inst, &mut encoder.bits),
        (Layout::ThreeSrc, None, None) => three_src_align1::encode(inst, &mut encoder.bits),
        (Layout::Send, Some(info), _) => encoder.send(info),
        (Layout::SplitSend, Some(info), _) => encoder.split_send(info),
        (Layout::Jip | Layout::JipUip | Layout::Jump | Layout::Call, _, Some(branch)) => encoder.branch(branch),
        (Layout::SrcOnly, None, None) => encoder.src_only(),
        _ => return Err(EncodeError::Form("the instruction's detail does not suit its opcode")),
    }
    encoder.bits.finish()
}

/// The region of a return address and its call mask.
const RETURN_PAIR: Region = Region::new(2, 2, 1);

struct Encoder<'a> {
    bits: Writer,
    generation: Gen,
    fields: &'static Fields,
    inst: &'a Inst,
    size: usize,
}

impl Encoder<'_> {
    fn controls(&mut self) {
        let (bits, fields, inst) = (&mut self.bits, self.fields, self.inst);
        let three_src = inst.op.layout() == Layout::ThreeSrc;
        let align16 = if three_src { self.generation.has_align16() } else { inst.align16 };
        bits.require(!align16 || self.generation.has_align16(), "there is no Align16 mode");
        bits.put(ALIGN16, align16);
        bits.put(EXEC_SIZE, if three_src && align16 { three_src::encoded_size(inst) } else { inst.exec_size }.code());
        bits.require(inst.channel_offset.is_multiple_of(4), "the channel offset must be a multiple of 4");
        bits.put(QUARTER, inst.channel_offset / 8);
        bits.put(fields.nibble, inst.channel_offset / 4 % 2);
        bits.put(fields.no_mask, inst.no_mask);
        bits.put(fields.no_dd_clear, inst.no_dd_clear);
        bits.put(fields.no_dd_check, inst.no_dd_check);
        bits.put(THREAD_CONTROL, inst.thread_control.code());
        bits.put(SATURATE, inst.saturate);
        bits.put(ACC_WRITE, inst.acc_write && !inst.op.is_branch());
        if let Some(predicate) = inst.predicate {
            bits.put_code(PREDICATE, predicate.mode.field(if align16 { Align16 } else { Align1 }));
            bits.put(PREDICATE_INVERT, predicate.invert);
        }
        if let Some(cond) = inst.cond {
            bits.require(three_src || inst.op.layout() == Layout::Basic, "this opcode takes no condition modifier");
            bits.put(COND, cond.code());
        }
        if inst.op == Op::Math {
            bits.put_code(MATH_FN, inst.math_fn().map(|function| function.code()));
        }
        if inst.uses_flag() {
            bits.require(inst.op != Op::Dim, "the immediate of dim leaves no room for a flag");
            bits.put(if three_src { fields.three_src_flag } else { fields.flag }, inst.flag.code());
        }
    }

    fn operands(&mut self) {
        let inst = self.inst;
        self.bits.require(inst.align16 || !inst.is_macro(), "a math macro must be Align16");
        self.dst(&inst.dst, inst.access_mode());
        let sources = inst.sources();
        for (index, src) in sources.iter().enumerate() {
            match src {
                Src::Reg(src) => self.reg_src(index, src, inst.access_mode()),
                Src::Imm(imm) => {
                    self.bits.require(index + 1 == sources.len(), "only the last source can be an immediate");
                    self.imm(index, *imm);
                }
            }
        }
    }

    fn reg(&mut self, file: Field, number: Field, reg: Reg) {
        let (file_code, code) = match reg {
            Reg::Grf(grf) => (FILE_GRF, Some(grf.number())),
            Reg::Arf(arf) => (FILE_ARF, (Arf::from_code(arf.code()) == Some(arf)).then_some(arf.code().into())),
        };
        self.bits.put(file, file_code);
        self.bits.put_code(number, code);
    }

    fn place(&mut self, operand: &OperandFields, place: Place, ty: GenType, mode: AccessMode) {
        self.bits.put_code(operand.ty, type_code(self.fields.reg_types, ty));
        match place {
            Place::Direct { reg, offset } => {
                self.reg(operand.file, operand.reg, reg);
                self.bits.require(mode == Align1 || offset % 16 == 0, "an Align16 operand must start on 16 bytes");
                self.bits.put(operand.offset, offset);
            }
            Place::Indirect { addr, offset } | Place::IndirectRows { addr, offset } => {
                let low_bits = offset as u64 % (1 << ADDR_OFFSET_BITS);
                self.bits.require(mode == Align1, "an Align16 operand must be direct");
                let fits = sign_extend(low_bits, ADDR_OFFSET_BITS) == offset.into();
                self.bits.require(fits, "an indirect offset must be from -512 to 511");
                self.bits.put(operand.file, FILE_GRF);
                self.bits.put(operand.indirect, true);
                self.bits.put(operand.addr, addr);
                self.bits.put_pieces(&operand.addr_offset, low_bits);
            }
        }
    }

    fn dst(&mut self, dst: &Dst, mode: AccessMode) {
        self.place(&self.fields.dst, dst.place, dst.ty, mode);
        let bits = &mut self.bits;
        bits.require(!matches!(dst.place, Place::IndirectRows { .. }), "a destination has only one address");
        bits.require(mode == Align1 || dst.stride == 1, "an Align16 destination must be packed");
        bits.require(mode == Align16 || dst.write_mask == WriteMask::XYZW, "a write mask needs Align16");
        if self.inst.is_macro() {
            bits.put(DST_WRITE_MASK, dst.acc.code());
        } else if mode == Align16 {
            bits.put(DST_WRITE_MASK, dst.write_mask.0);
        }
        // Align16 ignores the stride, but the manuals ask for 1 (Mesa's `elk_set_dest`).
        bits.put_code(DST_STRIDE, stride_code(dst.stride).filter(|&code| code > 0));
    }

    fn reg_src(&mut self, index: usize, src: &RegSrc, mode: AccessMode) {
        self.place(&self.fields.src[index], src.place, src.ty, mode);
        let (bits, fields, region) = (&mut self.bits, &REGIONS[index], src.region);
        bits.put(fields.abs, src.abs);
        bits.put(fields.negate, src.negate);
        if mode == Align16 {
            let width = align16_width(src.ty);
            let is_native = (region.width, region.hstride) == (width, 1);
            let lanes = self.inst.lanes();
            bits.require(
                is_native || lanes == 1 || region.stride(lanes) == Some(1),
                "an Align16 source must be packed",
            );
            bits.put_code(fields.vstride, stride_code(if is_native { region.vstride } else { width }));
            let select = if self.inst.is_macro() { src.acc.code() } else { src.swizzle.0.into() };
            return bits.put_pieces(&fields.swizzle, select.into());
        }
        bits.require(src.swizzle == Swizzle::XYZW, "a swizzle needs Align16");
        let by_rows = matches!(src.place, Place::IndirectRows { .. });
        bits.put_code(fields.vstride, if by_rows { Some(VSTRIDE_ROWS) } else { stride_code(region.vstride) });
        bits.put_code(
            fields.width,
            (region.width.is_power_of_two() && region.width <= 16).then(|| region.width.ilog2()),
        );
        bits.put_code(fields.hstride, stride_code(region.hstride));
    }

    fn imm_type(&mut self, index: usize, ty: GenType) {
        self.bits.put(self.fields.src[index].file, FILE_IMM);
        self.bits.put_code(self.fields.src[index].ty, type_code(self.fields.imm_types, ty));
    }

    fn imm(&mut self, index: usize, imm: Imm) {
        let is_dim = self.inst.op == Op::Dim;
        self.bits.require(!is_dim || imm.ty == GenType::DF, "dim takes a 64-bit float");
        self.imm_type(index, if is_dim { GenType::F } else { imm.ty });
        if imm.ty.bytes() == 8 {
            self.bits.require(self.inst.op.info().srcs == 1, "a 64-bit immediate must be the only source");
            self.bits.put(IMM64, imm.bits);
        } else if imm.ty.bytes() == 2 && !imm.ty.is_vector() {
            // The hardware may read either half.
            self.bits.put(IMM32, imm.bits << 16 | imm.bits);
        } else {
            self.bits.put(IMM32, imm.bits);
        }
    }

    /// The place of a source that must be in registers.
    fn src_place(&mut self, index: usize) -> Place {
        let place = self.inst.src[index].as_reg().map(|src| src.place);
        self.bits.require(place.is_some(), "this source cannot be an immediate");
        place.unwrap_or(Place::NULL)
    }

    fn whole_reg(&mut self, place: Place) -> Reg {
        if let Place::Direct { reg, offset: 0 } = place {
            return reg;
        }
        self.bits.fail(EncodeError::Form("a send's operands are whole registers"));
        Reg::Arf(Arf::Null)
    }

    /// The fields that both kinds of send share. Returns whether the descriptor is in `a0`.
    fn send_info(&mut self, info: SendInfo) -> bool {
        self.bits.put(SFID, info.sfid.code());
        self.bits.put(EOT, info.eot);
        match info.desc {
            Descriptor::Imm(desc) => self.bits.put(DESC, desc),
            Descriptor::Address(dword) => self.bits.require(dword == 0, "a descriptor can only come from a0.0"),
        }
        matches!(info.desc, Descriptor::Address(_))
    }

    fn send(&mut self, info: SendInfo) {
        let (inst, [payload, desc]) = (self.inst, &self.fields.src);
        let place = self.src_place(0);
        self.whole_reg(place);
        self.whole_reg(inst.dst.place);
        self.dst(&Dst::new(inst.dst.place, inst.dst.ty), inst.access_mode());
        self.place(payload, place, inst.src[0].ty(), Align1);
        if self.send_info(info) {
            self.reg(desc.file, desc.reg, Reg::Arf(Arf::Address));
        } else {
            self.bits.put(desc.file, FILE_IMM);
        }
        match info.ex_desc {
            Descriptor::Imm(0) => {}
            Descriptor::Imm(ex_desc) if self.generation >= Gen::Gen9 && ex_desc as u16 == 0 => {
                self.bits.put_pieces(&SEND_EX_DESC, (ex_desc >> 16).into());
            }
            _ => self.bits.fail(EncodeError::Field("extended descriptor")),
        }
    }

    fn split_send(&mut self, info: SendInfo) {
        let (inst, dst) = (self.inst, &self.fields.dst);
        let response = self.whole_reg(inst.dst.place);
        self.reg(split::DST_IS_GRF, dst.reg, response);
        self.bits.put_code(dst.ty, type_code(self.fields.reg_types, inst.dst.ty));
        let [first, second] = [0, 1].map(|index| self.src_place(index));
        self.whole_reg(first);
        self.bits.put_code(self.fields.src[0].reg, first.as_grf().map(|grf| grf.number()));
        let second = self.whole_reg(second);
        self.reg(split::SRC1_IS_GRF, split::SRC1_REG, second);
        let desc_in_address = self.send_info(info);
        self.bits.put(split::DESC_IN_ADDRESS, desc_in_address);
        match info.ex_desc {
            Descriptor::Imm(ex_desc) => {
                self.bits.require(ex_desc % 64 == 0, "the extended descriptor's low bits are fields of their own");
                self.bits.put(split::SRC1_LENGTH, ex_desc as u16 >> 6);
                self.bits.put(split::EX_DESC_HIGH, ex_desc >> 16);
            }
            Descriptor::Address(dword) => {
                self.bits.put(split::EX_DESC_IN_ADDRESS, true);
                self.bits.put(split::EX_DESC_ADDRESS, dword);
            }
        }
    }

    /// `wait` names its notification register twice. `ret` reads a pair.
    fn src_only(&mut self) {
        let (place, ty) = (self.src_place(0), self.inst.op.implied_type());
        let (dst, region) = match self.inst.op {
            Op::Wait => (Dst::new(place, ty), Region::SCALAR),
            _ => (Dst::null(GenType::UD), RETURN_PAIR),
        };
        self.dst(&dst, self.inst.access_mode());
        self.reg_src(0, &RegSrc::new(place, region, ty), Align1);
    }

    fn branch(&mut self, branch: Branch) {
        let op = self.inst.op;
        self.bits.require(!branch.control || op.has_branch_control(self.generation), "this branch has no control bit");
        self.bits.put(ACC_WRITE, branch.control);
        let (jip, unit) = Fields::jip_and_unit(self.generation, op);
        if matches!(op.layout(), Layout::Jump | Layout::Call) {
            return self.jump(branch.jip, jip, unit);
        }
        // Before Gen8 these are the operands that Mesa gives a branch; from then on, those that `iga64` does.
        let (null_type, imm_type) = if unit == 8 { (GenType::D, GenType::W) } else { (GenType::UD, GenType::D) };
        self.dst(&Dst::null(null_type), Align1);
        if unit == 1 && op.has_uip(self.generation) {
            self.imm_type(0, imm_type);
        } else {
            self.place(&self.fields.src[0], Place::NULL, null_type, Align1);
            self.imm_type(1, imm_type);
        }
        self.distance(jip, unit, branch.jip.into());
        if op.has_uip(self.generation) {
            self.distance(self.fields.uip, unit, branch.uip.into());
        }
    }

    fn jump(&mut self, target: i32, jip: Field, unit: i32) {
        let (inst, ty) = (self.inst, self.inst.op.implied_type());
        let (dst, src) = match inst.op {
            Op::Jmpi => (Dst::new(Arf::Ip, GenType::UD), RegSrc::new(Arf::Ip, Region::SCALAR, GenType::UD)),
            _ => (Dst::new(inst.dst.place, ty), RegSrc::new(Place::NULL, RETURN_PAIR, GenType::UD)),
        };
        self.dst(&dst, Align1);
        self.reg_src(0, &src, Align1);
        if !inst.src[0].is_null() {
            let place = self.src_place(0);
            return self.reg_src(1, &RegSrc::new(place, Region::SCALAR, ty), Align1);
        }
        let bytes = i64::from(target) - if inst.op == Op::Jmpi { self.size as i64 } else { 0 };
        self.imm_type(1, ty);
        self.distance(jip, unit, bytes);
        // A 16-bit distance still fills the dword immediate with its sign.
        self.bits.put(IMM32, (bytes / i64::from(unit)) as u32);
    }

    fn distance(&mut self, field: Field, unit: i32, bytes: i64) {
        self.bits.require(bytes % 8 == 0, "a branch distance must be a multiple of 8 bytes");
        let count = bytes / i64::from(unit);
        let low_bits = count as u64 % (1 << field.width);
        if i64::from(sign_extend(low_bits, field.width.into())) != count {
            self.bits.fail(EncodeError::BranchTooFar);
        }
        self.bits.put(field, low_bits);
    }
}
