//! Images: reads go through textures, and writes through surfaces or straight to a buffer.
//!
//! The format is known only at launch, so the code swaps channels and packs texels as the parameter block says.

use cruller_ir::{ImageDim, ImageProperty, InstData, Op, Query, SamplerRef, Type};

use crate::emitter::{Emitter, Reg, braces, emit};
use crate::memory::Direction;
use crate::params::{Field, ImageField};

/// Each size of pixel, with its access's shape and the registers that hold it.
const PIXELS: [(u32, &str, &str); 5] = [
    (1, "b8", "{%sh0}"),
    (2, "b16", "{%sh0}"),
    (4, "b32", "{%sr0}"),
    (8, "v2.b32", "{%sr0, %sr1}"),
    (16, "v4.b32", "{%sr0, %sr1, %sr2, %sr3}"),
];

/// The geometry's name, and the coordinates in PTX's order: the layer first, and never three of them.
fn address(dim: ImageDim, at: &[String]) -> (&'static str, String) {
    let (geometry, order): (_, &[usize]) = match dim {
        ImageDim::D1 | ImageDim::D1Buffer => ("1d", &[0]),
        ImageDim::D1Array => ("a1d", &[1, 0]),
        ImageDim::D2 => ("2d", &[0, 1]),
        ImageDim::D2Array => ("a2d", &[2, 0, 1, 1]),
        ImageDim::D3 => ("3d", &[0, 1, 2, 2]),
    };
    (geometry, braces(&order.iter().map(|&index| &at[index]).collect::<Vec<_>>()))
}

impl Emitter<'_, '_> {
    fn handle(&self, data: &InstData, index: usize) -> u64 {
        self.func.as_const(data.args[index]).expect("lowering makes handles constant")
    }

    fn image_field(&mut self, to: &str, image: u16, field: ImageField) {
        self.load_field(to, if to.starts_with("%sd") { 64 } else { 32 }, Field::Image(image, field));
    }

    /// Sets `%sp0` to whether a field is not zero.
    fn test_field(&mut self, image: u16, field: ImageField) {
        self.image_field("%sr15", image, field);
        emit!(self, "setp.ne.b32 %sp0, %sr15, 0");
    }

    pub fn read_image(&mut self, dim: ImageDim, data: &InstData, args: &[Reg], results: &[Reg]) {
        let image = self.handle(data, 0) as u16;
        let sampler = matches!(data.op, Op::ImageSample(_)).then(|| SamplerRef::from_handle(self.handle(data, 1)));
        let mut at: Vec<String> = args[args.len() - dim.coordinates()..].iter().map(Reg::to_string).collect();
        // Only a texture over a buffer takes integer coordinates, and a layer is always an integer.
        let by_index = dim == ImageDim::D1Buffer;
        for (axis, coordinate) in at.iter_mut().enumerate().filter(|_| !by_index) {
            let is_layer = matches!((dim, axis), (ImageDim::D1Array, 1) | (ImageDim::D2Array, 2));
            let scratch = format!("%sr{}", 4 + axis);
            match (is_layer, sampler) {
                (true, Some(_)) => emit!(self, "cvt.rni.u32.f32 {scratch}, {coordinate}"),
                (false, None) => emit!(self, "cvt.rn.f32.s32 {scratch}, {coordinate}"),
                _ => continue,
            }
            *coordinate = scratch;
        }
        let ((geometry, at), is_float) = (address(dim, &at), results[0].ty == Type::F32);
        self.image_field("%sd0", image, ImageField::Texture(sampler));
        let types = [is_float, !by_index].map(|float| if float { "f32" } else { "s32" }).join(".");
        emit!(self, "tex.{geometry}.v4.{types} {{%sr0, %sr1, %sr2, %sr3}}, [%sd0, {at}]");
        self.test_field(image, ImageField::IsBgra);
        emit!(self, "selp.b32 {}, %sr2, %sr0, %sp0", results[0]);
        emit!(self, "mov.b32 {}, %sr1", results[1]);
        emit!(self, "selp.b32 {}, %sr0, %sr2, %sp0", results[2]);
        self.test_field(image, ImageField::HasAlpha);
        emit!(self, "selp.b32 {}, %sr3, {:#x}, %sp0", results[3], if is_float { 1f32.to_bits() } else { 1 });
    }

    pub fn write_image(&mut self, dim: ImageDim, data: &InstData, args: &[Reg]) {
        let image = self.handle(data, 0) as u16;
        let (at, colour) = args[1..].split_at(dim.coordinates());
        self.pack_texel(image, colour);
        self.move_pixel(Direction::Store, dim, image, at);
    }

    pub fn read_texel(&mut self, data: &InstData, args: &[Reg], results: &[Reg]) {
        self.move_pixel(Direction::Load, ImageDim::D2, self.handle(data, 0) as u16, &args[1..]);
        emit!(self, "setp.lt.u32 %sp0, %sr8, 4");
        emit!(self, "@%sp0 cvt.u32.u16 %sr0, %sh0");
        emit!(self, "setp.eq.b32 %sp0, %sr8, 1");
        emit!(self, "@%sp0 and.b32 %sr0, %sr0, 0xff");
        results.iter().enumerate().for_each(|(index, result)| emit!(self, "mov.b32 {result}, %sr{index}"));
    }

    pub fn write_texel(&mut self, data: &InstData, args: &[Reg]) {
        let (at, words) = args[1..].split_at(2);
        words.iter().enumerate().for_each(|(index, word)| emit!(self, "mov.b32 %sr{index}, {word}"));
        emit!(self, "cvt.u16.u32 %sh0, %sr0");
        self.move_pixel(Direction::Store, ImageDim::D2, self.handle(data, 0) as u16, at);
    }

    /// Moves a pixel between the image and the registers of [`PIXELS`]. Leaves its size in `%sr8`.
    fn move_pixel(&mut self, direction: Direction, dim: ImageDim, image: u16, at: &[Reg]) {
        self.image_field("%sd0", image, ImageField::Storage);
        self.image_field("%sr8", image, ImageField::PixelBytes);
        self.image_field("%sr9", image, ImageField::Pitch);
        emit!(self, "mul.lo.u32 %sr10, {}, %sr8", at[0]);
        if dim != ImageDim::D1Buffer {
            let in_bytes: Vec<String> =
                std::iter::once("%sr10".into()).chain(at[1..].iter().map(Reg::to_string)).collect();
            let (geometry, place) = address(dim, &in_bytes);
            emit!(self, "setp.eq.b32 %sp1, %sr9, 0");
            self.for_pixel_size(|shape, regs| match direction {
                Direction::Load => format!("suld.b.{geometry}.{shape}.zero {regs}, [%sd0, {place}]"),
                Direction::Store => format!("sust.b.{geometry}.{shape}.zero [%sd0, {place}], {regs}"),
            });
        }
        if matches!(dim, ImageDim::D1Buffer | ImageDim::D2) {
            emit!(self, "setp.ne.b32 %sp1, %sr9, 0");
            for (coordinate, size) in at.iter().zip([ImageProperty::Width, ImageProperty::Height]) {
                self.load_field("%sr15", 32, Field::Query(Query::Image(image, size)));
                emit!(self, "setp.lt.and.u32 %sp1, {coordinate}, %sr15, %sp1");
            }
            at.iter()
                .zip(["%sr8", "%sr9"])
                .for_each(|(coordinate, step)| emit!(self, "mad.wide.u32 %sd0, {coordinate}, {step}, %sd0"));
            self.for_pixel_size(|shape, regs| match direction {
                Direction::Load => format!("ld.global.{shape} {regs}, [%sd0]"),
                Direction::Store => format!("st.global.{shape} [%sd0], {regs}"),
            });
        }
    }

    /// Where `%sp1` holds, does the access for the pixel size in `%sr8`.
    fn for_pixel_size(&mut self, access: impl Fn(&str, &str) -> String) {
        for (bytes, shape, regs) in PIXELS {
            emit!(self, "setp.eq.and.b32 %sp0, %sr8, {bytes}, %sp1");
            emit!(self, "@%sp0 {}", access(shape, regs));
        }
    }

    /// Leaves the texel's bytes from `%sr0` up, and its first two in `%sh0`.
    fn pack_texel(&mut self, image: u16, colour: &[Reg]) {
        self.test_field(image, ImageField::IsBgra);
        for (channel, swapped) in [2, 1, 0, 3].into_iter().enumerate() {
            emit!(self, "selp.b32 %sr{channel}, {}, {}, %sp0", colour[swapped], colour[channel]);
        }
        let fields = [ImageField::Scale, ImageField::Lowest, ImageField::Highest, ImageField::ChannelBits];
        ["%sr8", "%sr9", "%sr10", "%sr11"]
            .into_iter()
            .zip(fields)
            .for_each(|(reg, field)| self.image_field(reg, image, field));
        emit!(self, "setp.eq.b32 %sp1, %sr11, 16");
        // The format says how to read the colour's bits, whatever their declared type: normalised, signed or half.
        emit!(self, "setp.ne.b32 %sp2, %sr8, 0");
        emit!(self, "setp.ne.or.b32 %sp3, %sr9, 0, %sp2");
        emit!(self, "setp.eq.and.b32 %sp4, %sr10, -1, %sp1");
        for channel in ["%sr0", "%sr1", "%sr2", "%sr3"] {
            emit!(self, "cvt.rn.f16.f32 %sh0, {channel}");
            emit!(self, "@%sp4 cvt.u32.u16 {channel}, %sh0");
            emit!(self, "@%sp2 mul.rn.f32 {channel}, {channel}, %sr8");
            emit!(self, "@%sp2 cvt.rni.s32.f32 {channel}, {channel}");
            emit!(self, "@%sp3 max.s32 {channel}, {channel}, %sr9");
            emit!(self, "@%sp3 min.s32 {channel}, {channel}, %sr10");
            emit!(self, "@!%sp3 min.u32 {channel}, {channel}, %sr10");
        }
        emit!(self, "prmt.b32 %sr4, %sr0, %sr1, 0x5410");
        emit!(self, "prmt.b32 %sr5, %sr2, %sr3, 0x5410");
        emit!(self, "@%sp1 mov.b32 %sr0, %sr4");
        emit!(self, "@%sp1 mov.b32 %sr1, %sr5");
        emit!(self, "setp.eq.b32 %sp1, %sr11, 8");
        emit!(self, "@%sp1 prmt.b32 %sr0, %sr4, %sr5, 0x6420");
        emit!(self, "cvt.u16.u32 %sh0, %sr0");
    }
}
