//! PNG files, with 8 or 16 bits a channel.

use png::{BitDepth, ColorType, Decoder, Encoder, Limits, Transformations};

use super::array::{Array, Flavour, Shape};
use super::element::{Element, Scalar};
use crate::error::{Context, Result, fail};
use crate::text::counted;

pub const RGBA: Element = Element { scalar: Scalar::UCHAR, lanes: 4 };
pub const DEEP_RGBA: Element = Element { scalar: Scalar::USHORT, lanes: 4 };

/// The most bytes that a picture may decode to: a buffer's limit.
const LARGEST: usize = 2 << 30;

/// The channels in one element. A `uint` packs four, with red in its low byte.
pub fn channels(element: Element) -> Result<usize> {
    match (element.scalar, element.lanes) {
        (Scalar::UINT, 1) => Ok(4),
        (Scalar::UCHAR | Scalar::USHORT | Scalar::FLOAT, lanes @ (1 | 4)) => Ok(lanes),
        _ => fail!(
            "a PNG's pixels can be uchar4, ushort4, float4 or uint for colour, or uchar, ushort or float for grey; \
             not {element}"
        ),
    }
}

pub fn check(element: Element, shape: &Shape) -> Result<()> {
    if shape.0.len() > 2 {
        fail!("a PNG has two dimensions, not the shape {shape}");
    }
    channels(element).map(drop)
}

pub fn decode(file: &[u8], wanted: Option<Element>) -> Result<Array> {
    let mut decoder = Decoder::new_with_limits(file, Limits { bytes: LARGEST });
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().context("not a PNG file")?;
    let is_deep = reader.info().bit_depth == BitDepth::Sixteen;
    let (own, flavour, top) = if is_deep { (DEEP_RGBA, Flavour::Deep, u16::MAX) } else { (RGBA, Flavour::Plain, 0xff) };
    let element = wanted.unwrap_or(own);
    let channels = channels(element)?;
    if is_deep && element.bytes() == channels {
        fail!("it has 16 bits a channel, and {element} holds 8; take it as ushort or float, or save it with 8 bits");
    }
    let shape = Shape(vec![reader.info().width as usize, reader.info().height as usize]);
    if shape.elements().saturating_mul(element.bytes().max(own.bytes())) > LARGEST {
        fail!("a picture of {shape} is too large for a buffer");
    }
    let mut samples = vec![0; reader.output_buffer_size()];
    let frame = reader.next_frame(&mut samples).context("a damaged PNG file")?;
    let mut bytes = Vec::with_capacity(shape.elements() * element.bytes());
    for pixel in samples[..frame.buffer_size()].chunks(frame.color_type.samples() * own.scalar.bytes) {
        let colour = rgba(pixel, own.scalar.bytes, top);
        let levels = if channels == 4 { colour } else { [grey(colour); 4] };
        for &level in &levels[..channels] {
            match element.scalar {
                Scalar::FLOAT => bytes.extend((f32::from(level) / f32::from(top)).to_le_bytes()),
                Scalar::USHORT => bytes.extend((level * (u16::MAX / top)).to_le_bytes()),
                _ => bytes.push(level as u8),
            }
        }
    }
    Ok(Array { element, shape, bytes, flavour })
}

/// A pixel has one to four samples of `size` bytes, with alpha last if they are an even number.
fn rgba(pixel: &[u8], size: usize, opaque: u16) -> [u16; 4] {
    let sample = |index: usize| pixel[index * size..][..size].iter().fold(0, |high, &low| high << 8 | u16::from(low));
    let count = pixel.len() / size;
    let [red, green, blue] = if count >= 3 { [0, 1, 2] } else { [0; 3] }.map(sample);
    [red, green, blue, if count.is_multiple_of(2) { sample(count - 1) } else { opaque }]
}

/// Luma by the weights of ITU-R BT.601.
fn grey([red, green, blue, _]: [u16; 4]) -> u16 {
    ((299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue) + 500) / 1000) as u16
}

pub fn encode(array: &Array) -> Result<Vec<u8>> {
    let floats = || array.bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
    if array.element.scalar == Scalar::FLOAT {
        // What rounds to an end of the range loses nothing.
        let outside = floats().filter(|level| !(-0.001..=1.001).contains(level)).count();
        if outside != 0 {
            let values = counted(outside, "value is", "values are");
            eprintln!("cruller: warning: {values} outside the range of a PNG, 0 to 1; a .npy file would keep them");
        }
    }
    let (depth, samples) = match (array.element.scalar, array.flavour) {
        (Scalar::FLOAT, Flavour::Deep) => {
            (BitDepth::Sixteen, &floats().flat_map(|level| ((level * 65535.0).round() as u16).to_be_bytes()).collect())
        }
        (Scalar::FLOAT, _) => (BitDepth::Eight, &floats().map(|level| (level * 255.0).round() as u8).collect()),
        (Scalar::USHORT, _) => {
            (BitDepth::Sixteen, &array.bytes.as_chunks().0.iter().flat_map(|&[low, high]| [high, low]).collect())
        }
        _ => (BitDepth::Eight, &array.bytes),
    };
    let (width, height) = (array.shape.0[0], array.shape.0.get(1).map_or(1, |&height| height));
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(if channels(array.element)? == 4 { ColorType::Rgba } else { ColorType::Grayscale });
    encoder.set_depth(depth);
    let written =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(samples).and_then(|()| writer.finish()));
    written.context("cannot encode the PNG").map(|()| file)
}
