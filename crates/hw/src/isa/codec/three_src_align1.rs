//! The operands of three-source instructions in Align1, from Gen11 on.
//!
//! Source: Mesa's `brw_inst.h` and `brw_reg_type.c`, checked against what `iga64` assembles.

use super::fields::{Field, Reader, Writer, field, stride_code, stride_of, type_code};
use super::{DecodeError, EncodeError};
use crate::isa::GenType::{self, *};
use crate::isa::{Arf, Dst, Grf, Inst, Place, Reg, RegSrc, Region, Src, Swizzle, WriteMask};

/// Chooses between the two lists of types, for all operands at once.
const IS_FLOAT: Field = field("execution type", 35, 35);
const INTEGERS: &[GenType] = &[UD, D, UW, W, UB, B];
const FLOATS: &[GenType] = &[HF, F];

const DST_IS_ACCUMULATOR: Field = field("destination file", 36, 36);
const DST_TYPE: Field = field("destination type", 48, 46);
/// One less than the stride.
const DST_STRIDE: Field = field("destination stride", 49, 49);
const DST_QWORD: Field = field("sub-register", 55, 54);
const DST_REG: Field = field("register", 63, 56);

struct SourceFields {
    abs: Field,
    negate: Field,
    /// An immediate, where the source has room for one, and else an accumulator.
    is_special: Field,
    ty: Field,
    immediate: Option<Field>,
    /// 0, 2, 4 or 8. The width is this over the horizontal stride.
    vstride: Option<Field>,
    hstride: Field,
    offset: Field,
    reg: Field,
}

const fn source(index: u8) -> SourceFields {
    let (base, abs) = (64 + 21 * index, 37 + 2 * index);
    SourceFields {
        abs: field("source modifier", abs, abs),
        negate: field("source modifier", abs + 1, abs + 1),
        is_special: field("register file", 43 + index, 43 + index),
        ty: field("source type", base + 2, base),
        immediate: if index == 1 { None } else { Some(field("immediate", base + 18, base + 3)) },
        vstride: if index == 2 { None } else { Some(field("vertical stride", base + 4, base + 3)) },
        hstride: field("horizontal stride", base + 6, base + 5),
        offset: field("sub-register", base + 11, base + 7),
        reg: field("register", base + 19, base + 12),
    }
}

const SOURCES: [SourceFields; 3] = [source(0), source(1), source(2)];

fn types(is_float: bool) -> &'static [GenType] {
    if is_float { FLOATS } else { INTEGERS }
}

/// Whether the operand is an accumulator, its register's code, and its offset.
fn encoded_place(place: Place, bits: &mut Writer) -> (bool, u32, u8) {
    match place {
        Place::Direct { reg: Reg::Grf(grf), offset } => (false, grf.number(), offset),
        Place::Direct { reg: Reg::Arf(arf @ (Arf::Acc(0..2) | Arf::Null)), offset } => {
            (true, arf.code().into(), offset)
        }
        _ => {
            bits.fail(EncodeError::Form("three-source operands must be direct general registers or accumulators"));
            (false, 0, 0)
        }
    }
}

pub(super) fn encode(inst: &Inst, bits: &mut Writer) {
    let (dst, types) = (inst.dst, types(inst.dst.ty.is_float()));
    let (is_accumulator, reg, offset) = encoded_place(dst.place, bits);
    bits.require(offset % 8 == 0, "a three-source destination must start on a qword");
    bits.require(dst.write_mask == WriteMask::XYZW, "a write mask needs Align16");
    bits.put(IS_FLOAT, dst.ty.is_float());
    bits.put(DST_IS_ACCUMULATOR, is_accumulator);
    bits.put_code(DST_TYPE, type_code(types, dst.ty));
    bits.put(DST_STRIDE, dst.stride.wrapping_sub(1));
    bits.put(DST_QWORD, offset / 8);
    bits.put(DST_REG, reg);
    for (src, fields) in inst.src.iter().zip(&SOURCES) {
        bits.put_code(fields.ty, type_code(types, src.ty()));
        match (src, fields.immediate) {
            (Src::Reg(src), _) => encode_register(src, inst.lanes(), fields, bits),
            (Src::Imm(imm), Some(field)) if imm.ty.bytes() == 2 => {
                bits.put(fields.is_special, true);
                bits.put(field, imm.bits);
            }
            _ => {
                bits.fail(EncodeError::Form("of three sources, only the first or last can be an immediate, of 16 bits"))
            }
        }
    }
}

fn encode_register(src: &RegSrc, lanes: u32, fields: &SourceFields, bits: &mut Writer) {
    let (is_accumulator, reg, offset) = encoded_place(src.place, bits);
    bits.require(
        !is_accumulator || fields.immediate.is_none(),
        "of three sources, only the second can be an accumulator",
    );
    bits.require(src.swizzle == Swizzle::XYZW, "a swizzle needs Align16");
    bits.put(fields.is_special, is_accumulator);
    bits.put(fields.abs, src.abs);
    bits.put(fields.negate, src.negate);
    bits.put(fields.reg, reg);
    bits.put(fields.offset, offset);
    let stride = src.region.stride(lanes.max(2)).and_then(|stride| stride_code(stride.try_into().ok()?));
    bits.put_code(fields.hstride, stride);
    if let Some(vstride) = fields.vstride {
        // The same code here means twice as much: rows of two.
        bits.put_code(vstride, stride);
    }
}

fn decode_place(bits: Reader, is_accumulator: bool, reg: Field, offset: u32) -> Result<Place, DecodeError> {
    let accumulator = |code| Arf::from_code(code as u8).filter(|arf| matches!(arf, Arf::Acc(0..2) | Arf::Null));
    let reg = match is_accumulator {
        true => Reg::Arf(bits.lookup(reg, accumulator)?),
        false => Reg::Grf(bits.lookup(reg, Grf::checked)?),
    };
    Ok(if reg == Reg::Arf(Arf::Null) { Place::NULL } else { Place::Direct { reg, offset: offset as u8 } })
}

pub(super) fn decode(bits: Reader, inst: &mut Inst) -> Result<(), DecodeError> {
    let lookup_type = |field| bits.lookup(field, |code| types(bits.is_set(IS_FLOAT)).get(code as usize).copied());
    let place = decode_place(bits, bits.is_set(DST_IS_ACCUMULATOR), DST_REG, 8 * bits.get(DST_QWORD))?;
    inst.dst = Dst::new(place, lookup_type(DST_TYPE)?).with_stride(1 + bits.get(DST_STRIDE) as u8);
    for (src, fields) in inst.src.iter_mut().zip(&SOURCES) {
        let (ty, is_special) = (lookup_type(fields.ty)?, bits.is_set(fields.is_special));
        *src = match fields.immediate.filter(|_| is_special) {
            Some(immediate) => Src::imm(ty, immediate.get_wide(bits.0)),
            None => {
                let place = decode_place(bits, is_special, fields.reg, bits.get(fields.offset))?;
                let plain = RegSrc::new(place, decode_region(bits, fields)?, ty);
                RegSrc { abs: bits.is_set(fields.abs), negate: bits.is_set(fields.negate), ..plain }.into()
            }
        };
    }
    Ok(())
}

/// A source has no field for its width, so its lanes are evenly spaced.
fn decode_region(bits: Reader, fields: &SourceFields) -> Result<Region, DecodeError> {
    let stride = bits.lookup(fields.hstride, stride_of)?;
    let vstride = fields.vstride.map_or(stride, |field| [0, 2, 4, 8][bits.get(field) as usize]);
    if vstride < stride || (stride == 0 && vstride != 0) {
        return Err(DecodeError::Unsupported("that region in a three-source instruction"));
    }
    Ok(Region::of_three_source(stride))
}
