//! Parsing operands.

use super::cursor::{Cursor, Parsed};
use super::{COMPONENTS, sub_register_unit};
use crate::isa::{
    Arf, Descriptor, Dst, Flag, GRF_BYTES, GenType, Grf, Imm, Inst, Layout, Place, Reg, RegSrc, Region, SpecialAcc,
    Src, Swizzle, WriteMask,
};

/// A register operand as written. What its parts mean depends on the instruction.
pub(super) struct Written<'a> {
    place: Place,
    acc: SpecialAcc,
    /// The region's numbers, and whether a semicolon follows the first.
    region: (Vec<u8>, bool),
    components: Option<&'a str>,
    ty: GenType,
    start: Cursor<'a>,
}

fn register(name: &str) -> Option<Reg> {
    if let Some(number) = name.strip_prefix('r') {
        return Grf::checked(number.parse().ok()?).map(Reg::Grf);
    }
    Arf::from_name(name).map(Reg::Arf)
}

impl<'a> Cursor<'a> {
    pub fn flag(&mut self) -> Parsed<Flag> {
        let found = Flag::ALL.iter().copied().find(|flag| self.eat(flag.name()));
        found.ok_or_else(|| self.expected("a flag such as `f0.0`"))
    }

    pub fn descriptor(&mut self) -> Parsed<Descriptor> {
        match self.eat("a0.") {
            true => self.number("a sub-register").map(Descriptor::Address),
            false => self.number("a descriptor").map(Descriptor::Imm),
        }
    }

    /// `default_type` serves if no type is written.
    pub fn register_operand(&mut self, default_type: Option<GenType>) -> Parsed<Written<'a>> {
        let start = *self;
        let mut place = match self.eat("r[a0.") {
            true => self.indirect()?,
            false => Place::Direct { reg: self.named("a register", register)?, offset: 0 },
        };
        let (mut element, mut acc) = (0u8, SpecialAcc::NoAcc);
        if self.eat(".") {
            match self.at_number() {
                true => element = self.number("a sub-register")?,
                false => acc = self.named("a sub-register or a special accumulator", SpecialAcc::from_name)?,
            }
        }
        let region = if self.eat("<") { self.region()? } else { (Vec::new(), false) };
        let components = self.eat(".").then(|| self.word());
        let ty = match self.eat(":") {
            true => self.named("a type", GenType::from_name)?,
            false => default_type.ok_or_else(|| self.expected("`:` and a type"))?,
        };
        let bytes = u32::from(element) * sub_register_unit(place.as_arf(), ty);
        match &mut place {
            Place::Direct { offset, .. } if bytes < GRF_BYTES => *offset = bytes as u8,
            _ if bytes == 0 => {}
            _ => return Err(start.mistake("the sub-register lies outside the register")),
        }
        Ok(Written { place, acc, region, components, ty, start })
    }

    fn indirect(&mut self) -> Parsed<Place> {
        let addr = self.number("a sub-register")?;
        let offset = if self.eat(",") { self.number("an offset")? } else { 0 };
        self.expect("]").map(|()| Place::Indirect { addr, offset })
    }

    fn region(&mut self) -> Parsed<(Vec<u8>, bool)> {
        let mut numbers = vec![self.number("a stride")?];
        let has_vstride = self.eat(";");
        if has_vstride {
            numbers.push(self.number("a width")?);
        }
        if self.eat(",") {
            numbers.push(self.number("a stride")?);
        }
        self.expect(">").map(|()| (numbers, has_vstride))
    }

    pub fn source(&mut self, inst: &Inst) -> Parsed<Src> {
        let mut ahead = *self;
        ahead.eat("-");
        if self.at_number() || ["inf", "qnan", "snan"].iter().any(|name| ahead.eat(name)) {
            return self.immediate().map(Src::Imm);
        }
        let negate = self.eat("-") || self.eat("~");
        let abs = self.eat("(abs)");
        Ok(RegSrc { negate, abs, ..self.register_operand(None)?.source(inst)? }.into())
    }

    fn immediate(&mut self) -> Parsed<Imm> {
        let start = *self;
        let text = self.take_while(|c| c != ':' && !c.is_whitespace());
        self.expect(":")?;
        let ty = self.named("a type", GenType::from_name)?;
        let is_float = ty.is_float() && !ty.is_vector() && !text.starts_with("0x");
        let bits = if is_float { float_bits(text, ty) } else { integer_bits(text, ty) };
        bits.map(|bits| Imm::new(ty, bits)).ok_or_else(|| start.expected(&format!("a value of type `{}`", ty.name())))
    }
}

/// A value may be written signed or unsigned, whichever its type is.
fn integer_bits(text: &str, ty: GenType) -> Option<u64> {
    let mut cursor = Cursor(text);
    let value: i128 = cursor.number("").ok()?;
    let max = i128::from(Imm::new(ty, u64::MAX).bits);
    (cursor.at_end() && (-(max + 1) / 2..=max).contains(&value)).then_some(value as u64)
}

fn float_bits(text: &str, ty: GenType) -> Option<u64> {
    let decimal = |text: &str| match ty {
        GenType::HF => text.parse().ok().map(|value| half::f16::from_f32(value).to_bits().into()),
        GenType::F => text.parse().ok().map(|value: f32| value.to_bits().into()),
        _ => text.parse().ok().map(f64::to_bits),
    };
    let Some((kind, payload)) = text.split_once("nan(") else { return decimal(text) };
    let infinity: u64 = decimal(if kind.starts_with('-') { "-inf" } else { "inf" })?;
    let quiet_bit = 1 << (infinity.trailing_zeros() - 1);
    let payload = integer_bits(payload.strip_suffix(')')?, ty).filter(|&payload| payload < quiet_bit)?;
    Some(infinity | payload | if kind.ends_with('q') { quiet_bit } else { 0 })
}

impl Written<'_> {
    /// The operand with no region or modifier, as sends and branches have them.
    pub fn bare(&self) -> (Place, GenType) {
        (self.place, self.ty)
    }

    fn lanes_named(&self) -> Parsed<Option<Vec<u8>>> {
        let lane = |c| COMPONENTS.find(c).map(|lane| lane as u8).ok_or_else(|| self.start.expected("x, y, z or w"));
        self.components.map(|text| text.chars().map(lane).collect()).transpose()
    }

    pub fn destination(&self) -> Parsed<Dst> {
        let stride = match self.region.0[..] {
            [] => 1,
            [stride] => stride,
            _ => return Err(self.start.mistake("a destination has one stride, as in `<1>`")),
        };
        let mask = self.lanes_named()?.map(|lanes| WriteMask(lanes.iter().fold(0, |mask, lane| mask | 1 << lane)));
        Ok(Dst { place: self.place, ty: self.ty, stride, write_mask: mask.unwrap_or(WriteMask::XYZW), acc: self.acc })
    }

    fn source(&self, inst: &Inst) -> Parsed<RegSrc> {
        let three_src = inst.op.layout() == Layout::ThreeSrc;
        let (place, region) = match (&self.region.0[..], self.region.1, self.place) {
            (&[vstride, width @ 1..=u8::MAX, hstride], ..) => (self.place, Region::new(vstride, width, hstride)),
            (&[width @ 1..=u8::MAX, hstride], false, Place::Indirect { addr, offset }) => {
                (Place::IndirectRows { addr, offset }, Region::new(0, width, hstride))
            }
            (&[stride] | &[0, stride @ 0] | &[_, stride @ 1..=4], ..) if three_src => {
                (self.place, Region::of_three_source(stride))
            }
            ([], ..) if inst.is_macro() && !three_src && self.ty.bytes() == 8 => (self.place, Region::new(2, 2, 1)),
            ([], ..) if inst.is_macro() => (self.place, Region::VEC4),
            _ => return Err(self.start.mistake("expected a source with a region, as in `r1.0<8;8,1>:f`")),
        };
        let swizzle = match self.lanes_named()?.as_deref() {
            None => Swizzle::XYZW,
            Some(&[x, y, z, w]) => Swizzle(x | y << 2 | z << 4 | w << 6),
            Some(_) => return Err(self.start.mistake("a swizzle has four components")),
        };
        Ok(RegSrc { swizzle, acc: self.acc, ..RegSrc::new(place, region, self.ty) })
    }
}
