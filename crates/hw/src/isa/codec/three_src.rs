//! The operands of three-source instructions in Align16, before Gen11.
//!
//! The hardware has no SIMD1 form of these. It is encoded, as Intel's tools do it, as one group of lanes with a write
//! mask that keeps one of them. The write mask and swizzles of 64-bit operands name their 32-bit halves; they are
//! turned into offsets and regions here, so that no other code sees that.

use super::fields::{Field, Fields, Reader, Writer, field, gather, type_code};
use super::{DecodeError, EncodeError};
use crate::Model;
use crate::isa::{Dst, ExecSize, GenType, Grf, Inst, Place, RegSrc, Region, SpecialAcc, Src, Swizzle, WriteMask};

const DST_WRITE_MASK: Field = field("write mask", 52, 49);
const DST_DWORD: Field = field("sub-register", 55, 53);
const DST_REG: Field = field("register", 63, 56);
/// With mixed floats: whether the second and the third source are HF.
const IS_HALF: [Field; 2] = [field("source type", 36, 36), field("source type", 35, 35)];

struct SourceFields {
    replicate: Field,
    swizzle: Field,
    /// The offset in words. Its low bit came with Cherry Trail.
    word: [Field; 2],
    reg: Field,
}

const fn source(base: u8) -> SourceFields {
    SourceFields {
        replicate: field("replication", base, base),
        swizzle: field("swizzle", base + 8, base + 1),
        word: [field("sub-register", base + 20, base + 20), field("", base + 11, base + 9)],
        reg: field("register", base + 19, base + 12),
    }
}

const SOURCES: [SourceFields; 3] = [source(64), source(85), source(106)];

/// The swizzles that give both lanes of a pair its first, or its second, 64-bit element.
const PAIR_SWIZZLES: [Swizzle; 2] = [Swizzle(0b01_00_01_00), Swizzle(0b11_10_11_10)];
/// What those swizzles read.
const PAIRED: Region = Region::new(2, 2, 0);

/// The lanes that one write mask covers.
fn group(ty: GenType) -> ExecSize {
    if ty.bytes() == 8 { ExecSize::Simd2 } else { ExecSize::Simd4 }
}

/// The write mask that keeps only one lane of a group.
fn single_lane(ty: GenType, lane: u32) -> WriteMask {
    WriteMask(if ty.bytes() == 8 { 3 << (2 * lane) } else { 1 << lane })
}

/// Whether the result is the same whichever lane computes it.
fn lane_is_immaterial(inst: &Inst) -> bool {
    inst.no_mask && !inst.uses_flag()
}

fn shifted(place: Place, bytes: u32) -> Result<Place, DecodeError> {
    let address = place.grf_address().unwrap_or(0) + bytes;
    Grf::checked(address / 32).map(|_| Place::grf_at(address)).ok_or(DecodeError::Unsupported("an operand past r127"))
}

pub(super) fn encoded_size(inst: &Inst) -> ExecSize {
    if inst.exec_size == ExecSize::Simd1 && !inst.is_macro() { group(inst.dst.ty) } else { inst.exec_size }
}

pub(super) fn encode(model: Model, inst: &Inst, bits: &mut Writer) {
    let fields = Fields::of(model.generation());
    encode_dst(inst, bits);
    let first_type = inst.src[0].ty();
    bits.put_code(fields.three_src_dst_type, type_code(fields.three_src_types, inst.dst.ty));
    bits.put_code(fields.three_src_src_type, type_code(fields.three_src_types, first_type));
    let mut modifiers = 0;
    for (index, src) in inst.src.iter().enumerate() {
        let Src::Reg(src) = src else {
            return bits.fail(EncodeError::Form("three sources leave no room for an immediate"));
        };
        if index > 0 && mixes(model, first_type) {
            bits.require(mixes(model, src.ty), "three sources must have one type, or mix F and HF");
            bits.put(IS_HALF[index - 1], src.ty == GenType::HF);
        } else {
            bits.require(src.ty == first_type, "three sources must have one type");
        }
        modifiers |= (u8::from(src.abs) | u8::from(src.negate) << 1) << (2 * index);
        encode_src(model, inst, src, &SOURCES[index], bits);
    }
    bits.put(fields.three_src_modifiers, modifiers);
}

fn mixes(model: Model, ty: GenType) -> bool {
    model.has_mixed_floats() && matches!(ty, GenType::F | GenType::HF)
}

fn address(place: Place, bits: &mut Writer) -> u32 {
    bits.require(place.as_grf().is_some(), "three-source operands must be direct general registers");
    place.grf_address().unwrap_or(0)
}

fn encode_dst(inst: &Inst, bits: &mut Writer) {
    let dst = inst.dst;
    let (mut address, mut mask) = (address(dst.place, bits), dst.write_mask);
    if encoded_size(inst) != inst.exec_size {
        let lane = address / dst.ty.bytes() % group(dst.ty).lanes();
        let allowed = lane == 0 || lane_is_immaterial(inst);
        bits.require(allowed, "a single three-source lane off a 16-byte boundary needs NoMask and no flag");
        bits.require(mask == WriteMask::XYZW, "a single lane takes no write mask");
        let alike = group(dst.ty) == group(inst.src[0].ty());
        bits.require(alike, "a single three-source lane cannot mix 64-bit and narrower types");
        (address, mask) = (address - lane * dst.ty.bytes(), single_lane(dst.ty, lane));
    } else {
        bits.require(dst.stride == 1, "a three-source destination must be packed");
        bits.require(dst.ty.bytes() < 8 || mask == WriteMask::XYZW, "64-bit lanes take no write mask");
    }
    bits.require(address % 4 == 0, "a three-source destination must start on a dword");
    bits.put(DST_REG, address / 32);
    bits.put(DST_DWORD, address % 32 / 4);
    bits.put(DST_WRITE_MASK, if inst.is_macro() { dst.acc.code() } else { mask.0.into() });
}

fn encode_src(model: Model, inst: &Inst, src: &RegSrc, fields: &SourceFields, bits: &mut Writer) {
    let (mut address, mut swizzle) = (address(src.place, bits), src.swizzle);
    let stride = src.region.stride(inst.lanes());
    let is_wide = src.ty.bytes() == 8;
    bits.require(
        swizzle == Swizzle::XYZW || !(is_wide || stride == Some(0)),
        "scalars and 64-bit lanes take no swizzle",
    );
    if inst.is_macro() {
        bits.require(stride == Some(1) || inst.lanes() == 1, "the sources of madm must be packed");
        swizzle = Swizzle(src.acc.code() as u8);
    } else if is_wide && (stride == Some(0) || src.region == PAIRED) {
        bits.require(inst.lanes() <= 2 || src.region == PAIRED, "a 64-bit scalar source reaches only two lanes");
        let element = address / 8 % 2;
        (address, swizzle) = (address - 8 * element, PAIR_SWIZZLES[element as usize]);
    } else {
        bits.require(matches!(stride, Some(0 | 1)), "a source of a three-source instruction must be scalar or packed");
        bits.put(fields.replicate, stride == Some(0));
    }
    let unit = if model.has_mixed_floats() { 2 } else { 4 };
    bits.require(address % unit == 0, "a source of a three-source instruction must start on a dword");
    bits.put(fields.reg, address / 32);
    bits.put_pieces(&fields.word, (address % 32 / 2).into());
    bits.put(fields.swizzle, swizzle.0);
}

pub(super) fn decode(model: Model, bits: Reader, inst: &mut Inst) -> Result<(), DecodeError> {
    let fields = Fields::of(model.generation());
    let lookup_type = |field| bits.lookup(field, |code| fields.three_src_types.get(code as usize).copied());
    let place = shifted(bits.lookup(DST_REG, Grf::checked)?.into(), bits.get(DST_DWORD) * 4)?;
    inst.dst = Dst::new(place, lookup_type(fields.three_src_dst_type)?);
    let first_type = lookup_type(fields.three_src_src_type)?;
    let mut sources = [RegSrc::new(place, Region::VEC4, first_type); 3];
    for (index, src) in sources.iter_mut().enumerate() {
        if index > 0 && mixes(model, first_type) {
            src.ty = if bits.is_set(IS_HALF[index - 1]) { GenType::HF } else { GenType::F };
        }
        let modifiers = bits.get(fields.three_src_modifiers) >> (2 * index);
        (src.abs, src.negate) = (modifiers & 1 != 0, modifiers & 2 != 0);
        decode_src(bits, inst, &SOURCES[index], src)?;
    }
    if inst.is_macro() {
        inst.dst.acc = bits.lookup(DST_WRITE_MASK, SpecialAcc::from_code)?;
    } else {
        inst.dst.write_mask = WriteMask(bits.get(DST_WRITE_MASK) as u8);
        narrow_to_one_lane(inst, &mut sources)?;
    }
    inst.src = sources.map(Src::Reg);
    Ok(())
}

fn decode_src(bits: Reader, inst: &Inst, fields: &SourceFields, src: &mut RegSrc) -> Result<(), DecodeError> {
    let offset = gather(&fields.word, bits.0) as u32 * 2;
    src.place = shifted(bits.lookup(fields.reg, Grf::checked)?.into(), offset)?;
    let swizzle = Swizzle(bits.get(fields.swizzle) as u8);
    match (src.ty.bytes() == 8, bits.is_set(fields.replicate)) {
        _ if inst.is_macro() => src.acc = bits.lookup(fields.swizzle, SpecialAcc::from_code)?,
        (false, true) => src.region = Region::SCALAR,
        (false, false) => src.swizzle = swizzle,
        (true, false) if swizzle == Swizzle::XYZW => {}
        (true, false) if PAIR_SWIZZLES.contains(&swizzle) => {
            src.place = shifted(src.place, if swizzle == PAIR_SWIZZLES[0] { 0 } else { 8 })?;
            src.region = if inst.lanes() <= 2 { Region::SCALAR } else { PAIRED };
        }
        (true, _) => return Err(DecodeError::Unsupported("replicating or splitting a 64-bit source")),
    }
    Ok(())
}

/// Turns one group with one lane written into SIMD1, where that means the same.
fn narrow_to_one_lane(inst: &mut Inst, sources: &mut [RegSrc; 3]) -> Result<(), DecodeError> {
    let (ty, mask) = (inst.dst.ty, inst.dst.write_mask);
    let lane = match inst.exec_size {
        ExecSize::Simd1 => (mask.0 & single_lane(ty, 0).0 == single_lane(ty, 0).0).then_some(0),
        size => (0..size.lanes()).find(|&lane| size == group(ty) && single_lane(ty, lane) == mask),
    };
    match lane {
        Some(lane) if lane == 0 || lane_is_immaterial(inst) => {
            inst.exec_size = ExecSize::Simd1;
            inst.dst = Dst::new(shifted(inst.dst.place, lane * ty.bytes())?, ty);
            for src in sources {
                src.place = shifted(src.place, src.lane_offset(lane))?;
                (src.region, src.swizzle) = (Region::SCALAR, Swizzle::XYZW);
            }
            Ok(())
        }
        _ if (ty.bytes() == 8 || inst.lanes() == 1) && mask != WriteMask::XYZW => {
            Err(DecodeError::Unsupported("that write mask"))
        }
        _ => Ok(()),
    }
}
