//! Samplers.

use std::sync::Arc;

use cruller_runtime::device::{Addressing, Filter, SamplerMode};
use cruller_runtime::{Context, Error, Result, Sampler};
use opencl_sys::*;

use crate::ffi::{Handle, In, Info, Out, PropertyList, counted, created, keep, kept, reply};

const FILTERS: &[(u32, Filter)] = &[(CL_FILTER_NEAREST, Filter::Nearest), (CL_FILTER_LINEAR, Filter::Linear)];
const ADDRESSINGS: &[(u32, Addressing)] = &[
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

counted!(Sampler, clRetainSampler, clReleaseSampler);

fn decode<T: Copy>(table: &[(u32, T)], code: u64) -> Result<T> {
    let row = table.iter().find(|row| u64::from(row.0) == code);
    row.map(|row| row.1).ok_or_else(|| {
        Error::InvalidValue.because(format!("{code:#x} is not a value that the sampler's mode can have"))
    })
}

fn encode<T: PartialEq>(table: &[(u32, T)], value: T) -> Info {
    Info::list(table.iter().find(|row| row.1 == value).map(|row| row.0))
}

fn create(
    context: &Arc<Context>,
    [normalized, addressing, filter]: [u64; 3],
    properties: PropertyList,
) -> Result<Arc<Sampler>> {
    let mode = SamplerMode {
        normalized: normalized != 0,
        addressing: decode(ADDRESSINGS, addressing)?,
        filter: decode(FILTERS, filter)?,
    };
    Ok(keep(Sampler::new(context, mode), properties))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    error: Out<cl_int>,
) -> Handle<Sampler> {
    created(error, || create(&context.get()?, [normalized, addressing, filter].map(u64::from), PropertyList::default()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    properties: In<cl_sampler_properties>,
    error: Out<cl_int>,
) -> Handle<Sampler> {
    const PLACES: &[(u32, usize)] =
        &[(CL_SAMPLER_NORMALIZED_COORDS, 0), (CL_SAMPLER_ADDRESSING_MODE, 1), (CL_SAMPLER_FILTER_MODE, 2)];
    created(error, || {
        let (context, properties) = (context.get()?, properties.properties(Error::InvalidValue)?);
        let mut settings = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from);
        for [name, value] in properties.pairs() {
            settings[decode(PLACES, name)?] = value;
        }
        create(&context, settings, properties)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetSamplerInfo(
    sampler: Handle<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    reply(room, value, size, || {
        let sampler = sampler.get()?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Handle::references(&sampler).into(),
            CL_SAMPLER_CONTEXT => Handle::of(&sampler.context).into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.mode.normalized.into(),
            CL_SAMPLER_ADDRESSING_MODE => encode(ADDRESSINGS, sampler.mode.addressing),
            CL_SAMPLER_FILTER_MODE => encode(FILTERS, sampler.mode.filter),
            CL_SAMPLER_PROPERTIES => kept(&sampler).into(),
            _ => return Err(Error::InvalidValue),
        })
    })
}
