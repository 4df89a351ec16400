//! NumPy's `.npy` files. The lanes of a vector are the last axis.

use npyz::{DType, Endianness, NpyHeader, Order};

use super::array::{Array, Flavour, Shape};
use super::element::{Element, Kind, Scalar};
use crate::error::{Context, Result, fail};

/// The type's code without its byte order, such as `f4`.
fn code(scalar: Scalar, flavour: Flavour) -> String {
    match flavour {
        Flavour::Boolean => "b1".into(),
        Flavour::Complex => format!("c{}", 2 * scalar.bytes),
        Flavour::Plain | Flavour::Deep => format!("{}{}", char::from(scalar.kind as u8), scalar.bytes),
    }
}

/// What can hold the elements with this code. Booleans are bytes of either sign.
fn type_of(found: &str, wanted: Option<Scalar>) -> Option<(Scalar, Flavour)> {
    let byte = wanted.filter(|wanted| wanted.bytes == 1).unwrap_or(Scalar::UCHAR);
    let plain = Scalar::ALL.into_iter().map(|scalar| (scalar, Flavour::Plain));
    let floats = Scalar::ALL.into_iter().filter(|scalar| scalar.kind == Kind::Float);
    let mut known = plain.chain(floats.map(|part| (part, Flavour::Complex))).chain([(byte, Flavour::Boolean)]);
    known.find(|&(scalar, flavour)| code(scalar, flavour) == found)
}

pub fn decode(mut file: &[u8], wanted: Option<Element>) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut file).context("not a .npy file")?;
    let DType::Plain(ty) = header.dtype() else { fail!("it holds records; save their bytes with `.view('uint8')`") };
    let Some((scalar, flavour)) = type_of(&ty.to_string()[1..], wanted.map(|wanted| wanted.scalar)) else {
        fail!("OpenCL has no type for its elements, `{ty}`");
    };
    if let Some(wanted) = wanted.filter(|wanted| wanted.scalar != scalar) {
        let (held, needed) = (numpy_name(scalar, flavour), numpy_name(wanted.scalar, flavour));
        fail!("it holds {held}, and the kernel takes {wanted}; save it with `.astype('{needed}')`");
    }
    let mut shape = Shape(header.shape().iter().rev().map(|&side| side as usize).collect());
    if shape.0.is_empty() {
        shape.0.push(1);
    }
    if shape.elements() == 0 {
        fail!("it is empty, and OpenCL has no empty buffers");
    }
    let parts = if flavour == Flavour::Complex { 2 } else { 1 };
    let size = parts * scalar.bytes;
    let Some(data) = file.get(..shape.elements().saturating_mul(size)) else { fail!("it is cut short") };
    let mut bytes = if header.order() == Order::Fortran { in_c_order(data, &shape, size) } else { data.to_vec() };
    if ty.endianness() == Endianness::Big {
        bytes.chunks_mut(scalar.bytes).for_each(<[u8]>::reverse);
    }
    shape.0[0] *= parts;
    let mut array = Array { element: Element { scalar, lanes: 1 }, shape, bytes, flavour };
    let element = wanted.unwrap_or(Element { scalar, lanes: parts });
    if !array.shape.0[0].is_multiple_of(element.stored_lanes()) {
        fail!("its last axis must be a multiple of {} to hold {element}", element.stored_lanes() / parts);
    }
    if element.lanes == 2 && parts == 2 {
        (array.element, array.shape.0[0]) = (element, array.shape.0[0] / 2);
    } else if element.lanes > 1 {
        array.vectorise(element.lanes);
    }
    Ok(array)
}

fn numpy_name(scalar: Scalar, flavour: Flavour) -> String {
    match flavour {
        Flavour::Boolean if scalar.bytes == 1 => "bool".into(),
        Flavour::Complex if scalar.kind == Kind::Float && scalar.bytes >= 4 => format!("complex{}", 16 * scalar.bytes),
        _ => scalar.numpy_name(),
    }
}

/// NumPy saves a transposed array with its slowest axis changing fastest.
fn in_c_order(data: &[u8], shape: &Shape, size: usize) -> Vec<u8> {
    let place = |index: usize| {
        shape.0.iter().fold((0, index), |(place, rest), side| (place * side + rest % side, rest / side)).0
    };
    (0..shape.elements()).flat_map(|index| &data[place(index) * size..][..size]).copied().collect()
}

/// `npyz` writes only typed values, and has no type for halves, so the header is written here: version 1.0.
pub fn encode(array: &Array) -> Vec<u8> {
    const PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;

    let (mut shape, mut lanes) = (array.shape.0.clone(), array.element.stored_lanes());
    let flavour = match array.flavour {
        Flavour::Boolean if array.bytes.iter().any(|&byte| byte > 1) => Flavour::Plain,
        flavour => flavour,
    };
    if flavour == Flavour::Complex {
        *if lanes > 1 { &mut lanes } else { &mut shape[0] } /= 2;
    }
    let axes: String = shape.iter().rev().chain((lanes > 1).then_some(&lanes)).map(|side| format!("{side},")).collect();
    let fields =
        format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({axes})}}", code(array.element.scalar, flavour));
    let before = PREAMBLE.len() + size_of::<u16>();
    let width = (before + fields.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    let header = format!("{fields:width$}\n");
    [PREAMBLE, &(header.len() as u16).to_le_bytes(), header.as_bytes(), &array.bytes].concat()
}
