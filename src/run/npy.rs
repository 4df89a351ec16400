//! NumPy's `.npy` files. The lanes of a vector are the last axis.

use npyz::{DType, Endianness, NpyHeader, Order};

use super::array::{Array, Shape};
use super::element::{Element, Scalar};
use crate::error::{Context, Result, fail};

/// The type's code without its byte order, such as `f4`.
fn code(scalar: Scalar) -> String {
    format!("{}{}", char::from(scalar.kind as u8), scalar.bytes)
}

pub fn decode(mut file: &[u8], wanted: Option<Element>) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut file).context("not a .npy file")?;
    let DType::Plain(ty) = header.dtype() else { fail!("it holds records; save their bytes with `.view('uint8')`") };
    let Some(scalar) = Scalar::ALL.into_iter().find(|&scalar| ty.to_string()[1..] == code(scalar)) else {
        fail!("OpenCL has no type for its elements, `{ty}`");
    };
    if let Some(wanted) = wanted.filter(|wanted| wanted.scalar != scalar) {
        let (held, needed) = (scalar.numpy_name(), wanted.scalar.numpy_name());
        fail!("it holds {held}, and the kernel takes {wanted}; save it with `.astype('{needed}')`");
    }
    if header.order() == Order::Fortran && header.shape().len() > 1 {
        fail!("it is in Fortran order; save it with `numpy.ascontiguousarray`");
    }
    let mut shape = Shape(header.shape().iter().rev().map(|&side| side as usize).collect());
    if shape.0.is_empty() {
        shape.0.push(1);
    }
    if shape.elements() == 0 {
        fail!("it is empty, and OpenCL has no empty buffers");
    }
    let Some(data) = file.get(..shape.elements().saturating_mul(scalar.bytes)) else { fail!("it is cut short") };
    let mut array = Array { element: Element { scalar, lanes: 1 }, shape, bytes: data.to_vec() };
    if ty.endianness() == Endianness::Big {
        array.bytes.chunks_mut(scalar.bytes).for_each(<[u8]>::reverse);
    }
    if let Some(vector) = wanted.filter(|wanted| wanted.lanes > 1) {
        if !array.shape.0[0].is_multiple_of(vector.stored_lanes()) {
            fail!("its last axis must be a multiple of {} to hold {vector}", vector.stored_lanes());
        }
        array.vectorise(vector.lanes);
    }
    Ok(array)
}

/// `npyz` writes only typed values, and has no type for halves, so the header is written here: version 1.0.
pub fn encode(array: &Array) -> Vec<u8> {
    const PREAMBLE: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;

    let lanes = Some(array.element.stored_lanes()).filter(|&lanes| lanes > 1);
    let axes: String = array.shape.0.iter().rev().chain(&lanes).map(|side| format!("{side},")).collect();
    let fields = format!("{{'descr': '<{}', 'fortran_order': False, 'shape': ({axes})}}", code(array.element.scalar));
    let before = PREAMBLE.len() + size_of::<u16>();
    let width = (before + fields.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
    let header = format!("{fields:width$}\n");
    [PREAMBLE, &(header.len() as u16).to_le_bytes(), header.as_bytes(), &array.bytes].concat()
}
