//! PNG files, with 8 bits a channel.

use png::{BitDepth, ColorType, Decoder, Encoder, Limits, Transformations};

use super::array::{Array, Shape};
use super::element::{Element, Scalar};
use crate::error::{Context, Result, fail};

pub const RGBA: Element = Element { scalar: Scalar::UCHAR, lanes: 4 };

/// The most bytes that a picture may decode to: a buffer's limit.
const LARGEST: usize = 2 << 30;

/// The channels in one element. A `uint` packs four, with red in its low byte.
fn channels(element: Element) -> Result<usize> {
    match (element.scalar, element.lanes) {
        (Scalar::UINT, 1) => Ok(4),
        (Scalar::UCHAR | Scalar::FLOAT, lanes @ (1 | 4)) => Ok(lanes),
        _ => {
            fail!("a PNG's pixels can be uchar4, float4 or uint for colour, or uchar or float for grey; not {element}")
        }
    }
}

pub fn check(element: Element, shape: &Shape) -> Result<()> {
    if shape.0.len() > 2 {
        fail!("a PNG has two dimensions, not the shape {shape}");
    }
    channels(element).map(drop)
}

pub fn decode(file: &[u8], wanted: Option<Element>) -> Result<Array> {
    let element = wanted.unwrap_or(RGBA);
    let channels = channels(element)?;
    let mut decoder = Decoder::new_with_limits(file, Limits { bytes: LARGEST });
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().context("not a PNG file")?;
    let shape = Shape(vec![reader.info().width as usize, reader.info().height as usize]);
    if shape.elements().saturating_mul(element.bytes().max(RGBA.bytes())) > LARGEST {
        fail!("a picture of {shape} is too large for a buffer");
    }
    let mut samples = vec![0; reader.output_buffer_size()];
    let frame = reader.next_frame(&mut samples).context("a damaged PNG file")?;
    let pixels = samples[..frame.buffer_size()].chunks(frame.color_type.samples()).map(rgba);
    let levels: Vec<u8> = if channels == 4 { pixels.flatten().collect() } else { pixels.map(grey).collect() };
    let bytes = match element.scalar {
        Scalar::FLOAT => levels.iter().flat_map(|&level| (f32::from(level) / 255.0).to_le_bytes()).collect(),
        _ => levels,
    };
    Ok(Array { element, shape, bytes })
}

fn rgba(samples: &[u8]) -> [u8; 4] {
    let alpha = if samples.len().is_multiple_of(2) { samples[samples.len() - 1] } else { u8::MAX };
    match *samples {
        [red, green, blue, ..] => [red, green, blue, alpha],
        _ => [samples[0], samples[0], samples[0], alpha],
    }
}

/// Luma by the weights of ITU-R BT.601.
fn grey([red, green, blue, _]: [u8; 4]) -> u8 {
    ((299 * u32::from(red) + 587 * u32::from(green) + 114 * u32::from(blue) + 500) / 1000) as u8
}

pub fn encode(array: &Array) -> Result<Vec<u8>> {
    let level = |bytes: &[u8; 4]| (f32::from_le_bytes(*bytes) * 255.0).round() as u8;
    let levels = match array.element.scalar {
        Scalar::FLOAT => &array.bytes.as_chunks().0.iter().map(level).collect(),
        _ => &array.bytes,
    };
    let (width, height) = (array.shape.0[0], array.shape.0.get(1).map_or(1, |&height| height));
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(if channels(array.element)? == 4 { ColorType::Rgba } else { ColorType::Grayscale });
    encoder.set_depth(BitDepth::Eight);
    let written =
        encoder.write_header().and_then(|mut writer| writer.write_image_data(levels).and_then(|()| writer.finish()));
    written.context("cannot encode the PNG").map(|()| file)
}
