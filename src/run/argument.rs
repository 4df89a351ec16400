//! A kernel argument: from its text, to the device, and back to a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cruller_ir::{ArgInfo, ArgKind, ArgRole, ImageDim};
use cruller_runtime::device::{Addressing, Filter, ImageKind, ImageShape, SamplerMode};
use cruller_runtime::{
    self as runtime, ArgValue, HostMemory, ImageDescription, Kernel, Memory, MemoryFlags, Queue, Sampler,
};

use super::array::{Array, Flavour, Shape};
use super::element::{Element, Scalar};
use super::format::Format;
use super::picture;
use crate::error::{Context, Error, Result, fail};
use crate::output::Staged;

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
    flavour: Flavour,
    /// Whether neither the kernel nor the user gave `element` in full. An output then follows the inputs.
    is_guess: bool,
}

impl Argument {
    /// Where the kernel `lacks_signs`, an integer's sign is whichever suits the argument.
    pub fn parse(parameter: &ArgInfo, lacks_signs: bool, text: &str) -> Result<Argument> {
        if let Some((element, rest)) = text.split_once(':').and_then(|(name, rest)| Some((Element::named(name)?, rest)))
        {
            return Argument::parse_as(parameter, Some(element), rest);
        }
        let element = Element::named(&parameter.type_name);
        let parsed = Argument::parse_as(parameter, element, text);
        match (parsed, element.and_then(Element::unsigned).filter(|_| lacks_signs)) {
            (Ok(Argument::Data(data)), Some(_)) => {
                Ok(Argument::Data(Data { is_guess: data.initial.is_none(), ..data }))
            }
            (Err(error), Some(unsigned)) => Argument::parse_as(parameter, Some(unsigned), text).or(Err(error)),
            (parsed, _) => parsed,
        }
    }

    fn parse_as(parameter: &ArgInfo, element: Option<Element>, text: &str) -> Result<Argument> {
        Ok(match parameter.kind {
            _ if parameter.role != ArgRole::Plain => fail!("a pipe or a device queue needs a program that makes it"),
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

    pub fn output(&self) -> Option<&Path> {
        if let Argument::Data(data) = self { data.output.as_deref() } else { None }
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
                sampler = Sampler::new(context, *mode);
                ArgValue::Sampler(&sampler)
            }
            Argument::Data(data) => ArgValue::Memory(memory.insert(data.create(context, global)?)),
        };
        kernel.set_arg(index, value).context("the kernel refuses it").map(|()| memory)
    }

    pub fn save(&self, queue: &Arc<Queue>, memory: &Arc<Memory>, global: &Shape) -> Result<Option<Staged>> {
        let Argument::Data(data @ Data { element, flavour, output: Some(path), .. }) = self else { return Ok(None) };
        let bytes = queue.read(memory).context("cannot read it back")?;
        let depends_on_sign = || bytes.chunks(element.scalar.bytes).any(|value| value[value.len() - 1] >= 0x80);
        if data.is_guess && data.image.is_none() && depends_on_sign() {
            let name = path.display();
            eprintln!(
                "cruller: warning: the SPIR-V module does not say whether `out={name}` is signed, and its values depend \
                 on that. They were taken as {element}; name the type, as in `{element}:out={name}`"
            );
        }
        let shape = data.shape.as_ref().unwrap_or(global).clone();
        Array { element: *element, shape, bytes, flavour: *flavour }.save(path).map(Some)
    }
}

/// Gives the outputs what only the inputs can tell: the depth of pictures, and signs that the kernel lacks.
pub fn follow_inputs(arguments: &mut [Argument]) {
    let all =
        arguments.iter_mut().filter_map(|argument| if let Argument::Data(data) = argument { Some(data) } else { None });
    let (inputs, outputs): (Vec<_>, Vec<_>) = all.partition(|data| data.initial.is_some());
    let is_deep = inputs.iter().any(|input| input.flavour == Flavour::Deep);
    let is_input = |element: Element| inputs.iter().any(|input| input.element.scalar == element.scalar);
    for output in outputs {
        if is_deep {
            output.flavour = Flavour::Deep;
        }
        let better = match output.element {
            picture::RGBA => is_deep.then_some(picture::DEEP_RGBA),
            signed => signed.unsigned().filter(|&unsigned| is_input(unsigned) && !is_input(signed)),
        };
        output.element = better.filter(|_| output.is_guess).unwrap_or(output.element);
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
    fn zeros(element: Element, shape: Option<Shape>, image: Option<ImageKind>) -> Data {
        Data { element, shape, initial: None, output: None, image, flavour: Flavour::Plain, is_guess: false }
    }

    fn parse(text: &str, element: Option<Element>, image: Option<ImageKind>) -> Result<Data> {
        if let Some(shape) = text.strip_prefix("zeros=") {
            let (element, shape) = (element.ok_or_else(|| unknown_type(text))?, shape.parse().map_err(Error::new)?);
            return Ok(Data::zeros(element, Some(shape), image));
        }
        if let Some(target) = text.strip_prefix("out=") {
            return Data::output(target, element, image).and_then(|data| data.ok_or_else(|| unknown_type(text)));
        }
        let (input, output) = text.split_once(",out=").map_or((text, None), |(from, to)| (from, Some(to.into())));
        let mut array = Array::load(Path::new(input), element)?;
        if element.is_none()
            && array.element.lanes == 1
            && image.is_some_and(|kind| array.shape.0.len() > axes(kind).len())
        {
            array.element.lanes = array.shape.0.remove(0);
        }
        let Array { element, shape, bytes, flavour } = array;
        Ok(Data { initial: Some(bytes), output, flavour, ..Data::zeros(element, Some(shape), image) })
    }

    /// `FILE[:SHAPE]`, or nothing if the type of its elements is unknown.
    fn output(target: &str, element: Option<Element>, image: Option<ImageKind>) -> Result<Option<Data>> {
        let (path, shape) = match target.rsplit_once(':').filter(|_| Format::of(Path::new(target)).is_err()) {
            Some((path, shape)) => (Path::new(path), Some(shape.parse().map_err(Error::new)?)),
            None => (Path::new(target), None),
        };
        let is_picture = Format::of(path)? == Format::Png;
        let pixel = if is_picture { picture::RGBA } else { Element { scalar: Scalar::FLOAT, lanes: 4 } };
        let Some(chosen) = element.or(image.map(|_| pixel)) else { return Ok(None) };
        if is_picture {
            picture::channels(chosen)?;
        }
        Ok(Some(Data { output: Some(path.into()), is_guess: element.is_none(), ..Data::zeros(chosen, shape, image) }))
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
