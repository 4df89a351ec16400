//! The instruction under test, with the derived facts that several rules share.

use crate::Model;
use crate::isa::{Arf, GRF_BYTES, GenType, Inst, Layout, Located, Op, Place, RegSrc, Region, Src, paired};

/// Which bytes a directly addressed operand touches.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    /// From the start of the operand's first register.
    start: u32,
    region: Region,
    element_bytes: u32,
    lanes: u32,
}

impl Footprint {
    /// The offset of a lane's element from the start of the first register.
    pub fn offset(&self, lane: u32) -> u32 {
        self.start + self.region.element(lane) * self.element_bytes
    }

    /// Which register holds a lane's element, counting from the first.
    pub fn reg(&self, lane: u32) -> u32 {
        self.offset(lane) / GRF_BYTES
    }

    pub fn regs(&self) -> u32 {
        self.reg(self.lanes - 1) + 1
    }

    /// How many lanes' elements start before byte `limit`.
    pub fn lanes_below(&self, limit: u32) -> u32 {
        (0..self.lanes).filter(|&lane| self.offset(lane) < limit).count() as u32
    }
}

pub(super) struct Subject<'a> {
    pub model: Model,
    pub inst: &'a Inst,
    pub lanes: u32,
    pub sources: &'a [Src],
    /// The type that the operation is carried out in.
    pub exec_type: GenType,
    /// Absent for null and indirect operands, and for immediates.
    pub dst: Option<Footprint>,
    pub src: [Option<Footprint>; 3],
    /// The program around the instruction, and its place there. Empty when it is checked alone.
    pub program: &'a [Located],
    pub index: usize,
}

impl<'a> Subject<'a> {
    pub fn new(model: Model, inst: &'a Inst) -> Subject<'a> {
        let (lanes, sources) = (inst.lanes(), inst.sources());
        let footprint = |place: Place, region: Region, ty: GenType| match place {
            Place::Direct { offset, .. } if !place.is_null() && region.width > 0 => {
                // Ivy Bridge counts the lanes and strides of doubles in dwords.
                let element_bytes = if model.counts_doubles_as_pairs() { ty.bytes().min(4) } else { ty.bytes() };
                Some(Footprint { start: offset.into(), region, element_bytes, lanes })
            }
            _ => None,
        };
        let source = |index| sources.get(index).and_then(Src::as_reg).and_then(|s| footprint(s.place, s.region, s.ty));
        let dst = footprint(inst.dst.place, Region::strided(inst.dst.stride), inst.dst.ty);
        let exec_type = exec_type(sources, inst.dst.ty);
        Subject { model, inst, lanes, sources, exec_type, dst, src: [0, 1, 2].map(source), program: &[], index: 0 }
    }

    pub fn is(&self, ops: &[Op]) -> bool {
        ops.contains(&self.inst.op)
    }

    /// The bits that it takes of the execution mask, and of a flag.
    pub fn mask_bits(&self) -> u32 {
        if paired::applies(self.model, self.inst) { self.lanes.div_ceil(2) } else { self.lanes }
    }

    pub fn is_three_src(&self) -> bool {
        self.inst.op.layout() == Layout::ThreeSrc
    }

    pub fn is_align1(&self) -> bool {
        !self.inst.align16 && !self.is_three_src()
    }

    pub fn any_reg_src(&self, test: impl Fn(&RegSrc) -> bool) -> bool {
        self.sources.iter().filter_map(Src::as_reg).any(test)
    }

    pub fn second_source(&self, test: impl Fn(Place) -> bool) -> bool {
        self.sources.get(1).and_then(Src::as_reg).is_some_and(|src| test(src.place))
    }

    /// Tests the regions that Align1 encodes as written, with one start address.
    pub fn any_region(&self, test: impl Fn(Region) -> bool) -> bool {
        self.is_align1() && self.any_reg_src(|src| !matches!(src.place, Place::IndirectRows { .. }) && test(src.region))
    }

    pub fn any_src_type(&self, test: impl Fn(GenType) -> bool) -> bool {
        self.sources.iter().any(|src| test(src.ty().element()))
    }

    pub fn any_type(&self, test: impl Fn(GenType) -> bool) -> bool {
        test(self.inst.dst.ty) || self.any_src_type(test)
    }

    /// Tests the destination and each register source.
    pub fn any_operand(&self, test: impl Fn(Place, GenType) -> bool) -> bool {
        test(self.inst.dst.place, self.inst.dst.ty) || self.any_reg_src(|src| test(src.place, src.ty))
    }

    pub fn any_src_footprint(&self, test: impl Fn(&Footprint) -> bool) -> bool {
        self.src.iter().flatten().any(test)
    }

    pub fn has_source_modifier(&self) -> bool {
        self.any_reg_src(|src| src.negate || src.abs)
    }

    /// Whether a conversion goes between a type that passes `a` and one that passes `b`, in either direction.
    pub fn converts_between(&self, a: impl Fn(GenType) -> bool, b: impl Fn(GenType) -> bool) -> bool {
        (a(self.inst.dst.ty) && self.any_src_type(&b)) || (b(self.inst.dst.ty) && self.any_src_type(&a))
    }

    pub fn mixes_floats(&self) -> bool {
        self.any_type(|ty| ty == GenType::F) && self.any_type(|ty| ty == GenType::HF)
    }

    /// A move that changes no bit.
    pub fn is_raw_move(&self) -> bool {
        let (from, to) = (self.inst.src[0].ty(), self.inst.dst.ty);
        let same_kind = from == to || (from.is_int() && to.is_int() && from.bytes() == to.bytes() && !from.is_vector());
        self.inst.op == Op::Mov && same_kind && !self.inst.saturate && !self.has_source_modifier()
    }

    pub fn dst_regs(&self) -> u32 {
        self.dst.map_or(0, |dst| dst.regs())
    }

    /// Bytes between the lanes of the destination.
    pub fn dst_pitch(&self) -> u32 {
        self.inst.dst.lane_offset(1)
    }

    /// The destination's offset in its register, or zero if that is not known.
    pub fn dst_offset(&self) -> u32 {
        self.dst.map_or(0, |dst| dst.start)
    }

    /// Whether the operation takes the path of 64-bit data, as a dword multiply does.
    pub fn is_wide(&self) -> bool {
        let is_dword_multiply = self.inst.op == Op::Mul && !self.any_src_type(|ty| !is_dword(ty));
        is_dword_multiply || self.any_type(is_wide)
    }
}

fn exec_type(sources: &[Src], dst: GenType) -> GenType {
    let widest = sources.iter().map(|src| src.ty().element()).max_by_key(|ty| ty.bytes());
    match widest.unwrap_or(dst) {
        GenType::B | GenType::UB => GenType::W,
        GenType::HF if sources.len() == 1 || dst == GenType::F => dst,
        ty => ty,
    }
}

pub(super) fn is_dword(ty: GenType) -> bool {
    matches!(ty, GenType::D | GenType::UD)
}

pub(super) fn is_wide(ty: GenType) -> bool {
    ty.bytes() == 8
}

pub(super) fn is_acc(place: Place) -> bool {
    matches!(place.as_arf(), Some(Arf::Acc(_)))
}

/// An architecture register other than null.
pub(super) fn is_real_arf(place: Place) -> bool {
    place.as_arf().is_some() && !place.is_null()
}
