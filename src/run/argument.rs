//! A kernel argument: from its text, to the device, and back to a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cruller_ir::{ArgInfo, ArgKind, ImageDim};
use cruller_runtime::device::{Addressing, Filter, ImageKind, ImageShape, SamplerMode};
use cruller_runtime::{
    self as runtime, ArgValue, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags, Queue, Sampler,
};

use super::array::{Array, Format, Shape};
use super::element::{Element, Scalar};
use super::picture;
use crate::error::{Context, Error, Result, fail};

pub enum Argument {
    Bytes(Vec<u8>),
    Null,
    Local(usize),
    Sampler(SamplerMode),
    Data(Data),
}

/// A buffer or an image.
pub struct Data {
    element: Element,
    /// Absent for an output that takes the global size.
    shape: Option<Shape>,
    /// Absent for zeros.
    initial: Option<Vec<u8>>,
    output: Option<PathBuf>,
    image: Option<ImageKind>,
}

impl Argument {
    pub fn parse(parameter: &ArgInfo, text: &str) -> Result<Argument> {
        let typed = text.split_once(':').and_then(|(name, rest)| Some((Element::named(name)?, rest)));
        let text = typed.map_or(text, |(_, rest)| rest);
        let element = typed.map(|(element, _)| element).or_else(|| Element::named(&parameter.type_name));
        Ok(match parameter.kind {
            ArgKind::Value { size, .. } => sized(element.ok_or_else(|| unknown_type(text))?.parse(text)?, size)?,
            ArgKind::Aggregate { size, .. } => match element {
                Some(element) => sized(element.parse(text)?, size)?,
                None => sized(Array::load(Path::new(text), None)?.bytes, size)?,
            },
            ArgKind::Local { .. } => match text.parse() {
                Ok(bytes @ 1..) => Argument::Local(bytes),
                _ => fail!("`{text}` is not a size in bytes"),
            },
            ArgKind::Sampler => Argument::Sampler(sampler_mode(text)?),
            ArgKind::Buffer(_) if text == "null" => Argument::Null,
            ArgKind::Buffer(_) => Argument::Data(Data::parse(text, element, None)?),
            ArgKind::Image { dim, .. } => Argument::Data(Data::parse(text, element, Some(image_kind(dim)?))?),
        })
    }

    pub fn is_output(&self) -> bool {
        matches!(self, Argument::Data(Data { output: Some(_), .. }))
    }

    pub fn shape(&self) -> Option<&Shape> {
        if let Argument::Data(data) = self { data.shape.as_ref() } else { None }
    }

    /// Sets the kernel's argument. A memory object that is returned must outlive the launch.
    pub fn bind(
        &self,
        context: &Arc<runtime::Context>,
        kernel: &Kernel,
        index: usize,
        global: &Shape,
    ) -> Result<Option<Arc<Memory>>> {
        let sampler;
        let mut memory = None;
        let value = match self {
            Argument::Bytes(bytes) => ArgValue::Bytes(bytes),
            Argument::Null => ArgValue::Null,
            Argument::Local(bytes) => ArgValue::Local(*bytes),
            Argument::Sampler(mode) => {
                sampler = Sampler::new(context, *mode, Vec::new());
                ArgValue::Sampler(&sampler)
            }
            Argument::Data(data) => ArgValue::Memory(memory.insert(data.create(context, global)?)),
        };
        kernel.set_arg(index, value).context("the kernel refuses it").map(|()| memory)
    }

    pub fn save(&self, queue: &Arc<Queue>, memory: &Arc<Memory>, global: &Shape) -> Result<()> {
        let Argument::Data(Data { element, shape, output: Some(path), .. }) = self else { return Ok(()) };
        let bytes = queue.read(memory).context("cannot read it back")?;
        Array { element: *element, shape: shape.as_ref().unwrap_or(global).clone(), bytes }.save(path)
    }
}

fn unknown_type(text: &str) -> Error {
    Error::new(format_args!("its type is not a built-in one, so name one, as in `float:{text}`"))
}

fn sized(bytes: Vec<u8>, size: u32) -> Result<Argument> {
    if bytes.len() != size as usize {
        fail!("it takes {size} bytes, and got {}", bytes.len());
    }
    Ok(Argument::Bytes(bytes))
}

fn image_kind(dim: ImageDim) -> Result<ImageKind> {
    Ok(match dim {
        ImageDim::D1 => ImageKind::D1,
        ImageDim::D1Array => ImageKind::D1Array,
        ImageDim::D2 => ImageKind::D2,
        ImageDim::D2Array => ImageKind::D2Array,
        ImageDim::D3 => ImageKind::D3,
        ImageDim::D1Buffer => fail!("the command line cannot make an image over a buffer"),
    })
}

/// The axes of an image that a shape gives, as positions in [`ImageShape::size`].
fn axes(kind: ImageKind) -> &'static [usize] {
    match kind {
        ImageKind::D1 | ImageKind::D1Buffer => &[0],
        ImageKind::D1Array => &[0, 2],
        ImageKind::D2 => &[0, 1],
        ImageKind::D2Array | ImageKind::D3 => &[0, 1, 2],
    }
}

fn sampler_mode(text: &str) -> Result<SamplerMode> {
    let mut mode = SamplerMode { normalized: false, addressing: Addressing::ClampToEdge, filter: Filter::Nearest };
    for word in text.split(',') {
        match word {
            "nearest" => mode.filter = Filter::Nearest,
            "linear" => mode.filter = Filter::Linear,
            "normalized" => mode.normalized = true,
            "edge" => mode.addressing = Addressing::ClampToEdge,
            "clamp" => mode.addressing = Addressing::Clamp,
            "repeat" => mode.addressing = Addressing::Repeat,
            "mirror" => mode.addressing = Addressing::MirroredRepeat,
            _ => fail!("`{word}` is none of nearest, linear, normalized, edge, clamp, repeat and mirror"),
        }
    }
    Ok(mode)
}

impl Data {
    fn parse(text: &str, element: Option<Element>, image: Option<ImageKind>) -> Result<Data> {
        if let Some(shape) = text.strip_prefix("zeros=") {
            let (element, shape) = (element.ok_or_else(|| unknown_type(text))?, shape.parse().map_err(Error::new)?);
            return Ok(Data { element, shape: Some(shape), initial: None, output: None, image });
        }
        if let Some(target) = text.strip_prefix("out=") {
            return Data::output(target, element, image).and_then(|data| data.ok_or_else(|| unknown_type(text)));
        }
        let (input, output) = text.split_once(",out=").map_or((text, None), |(from, to)| (from, Some(to.into())));
        let mut array = Array::load(Path::new(input), element)?;
        if element.is_none() && image.is_some_and(|kind| array.shape.0.len() > axes(kind).len()) {
            array.element.lanes = array.shape.0.remove(0);
        }
        Ok(Data { element: array.element, shape: Some(array.shape), initial: Some(array.bytes), output, image })
    }

    /// `FILE[:SHAPE]`, or nothing if the type of its elements is unknown.
    fn output(target: &str, element: Option<Element>, image: Option<ImageKind>) -> Result<Option<Data>> {
        let (path, shape) = match target.rsplit_once(':').filter(|_| Format::of(Path::new(target)).is_err()) {
            Some((path, shape)) => (Path::new(path), Some(shape.parse().map_err(Error::new)?)),
            None => (Path::new(target), None),
        };
        let pixel =
            if Format::of(path)? == Format::Png { picture::RGBA } else { Element { scalar: Scalar::FLOAT, lanes: 4 } };
        let element = element.or(image.map(|_| pixel));
        Ok(element.map(|element| Data { element, shape, initial: None, output: Some(path.into()), image }))
    }

    fn create(&self, context: &Arc<runtime::Context>, global: &Shape) -> Result<Arc<Memory>> {
        let shape = self.shape.as_ref().unwrap_or(global);
        if let Some(path) = &self.output {
            Format::of(path)?.check(self.element, shape)?;
        }
        let (size, most) =
            (shape.elements().saturating_mul(self.element.bytes()), context.devices()[0].info().max_allocation);
        if size as u64 > most {
            fail!("{shape} elements of type {} are more than the device's limit of {most} bytes", self.element);
        }
        let contents = self.initial.as_deref().map_or_else(|| HostMemory::allocate(size, 1), HostMemory::copy_of);
        let contents = Some(contents.map_err(Error::new)?);
        let Some(kind) = self.image else {
            return Memory::buffer(context, MemoryFlags::COPY_HOST, size, contents).context("cannot make the buffer");
        };
        if shape.0.len() > axes(kind).len() {
            fail!("the shape {shape} has more dimensions than the image");
        }
        let mut size = [1; 3];
        axes(kind).iter().zip(&shape.0).for_each(|(&axis, &side)| size[axis] = side);
        let description = ImageDescription::new(ImageShape { kind, format: self.element.image_format()?, size });
        Memory::image(context, MemoryFlags::COPY_HOST, description, contents)
            .context(format_args!("cannot make a {shape} image of {}", self.element))
    }
}
