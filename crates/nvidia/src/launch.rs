//! Fills a kernel's parameter block, and launches its range as one grid or several.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use cruller_ir::{Query, SamplerRef, Surface};
use cruller_ptx::{Field, ImageField};
use cruller_runtime::device::{Arg, BufferRange, DeviceKernel, Failure, KernelLimits, Launch, NdRange, SamplerMode};

use crate::buffer::Buffer;
use crate::context::Object;
use crate::cuda::{Cuda, Handle, THREAD_STREAM};
use crate::event::{Clock, Events};
use crate::image::Image;

/// The most blocks that a grid has in each dimension.
const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65535, 65535];
/// What CUDA allows a kernel's parameters.
pub const MOST_PARAM_BYTES: usize = 4096;

pub struct Kernel {
    pub module: Object,
    pub function: Handle,
    pub limits: KernelLimits,
    pub fields: Vec<(u32, Field)>,
    pub param_bytes: usize,
    pub data: Option<Arc<Buffer>>,
}

/// Consecutive groups of one size, along one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Run {
    first: usize,
    count: usize,
    size: usize,
}

fn runs(range: &NdRange, axis: usize) -> impl Iterator<Item = Run> + Clone {
    let (size, most) = (range.local[axis], MOST_BLOCKS[axis]);
    let (whole, rest) = (range.global[axis] / size, range.global[axis] % size);
    let full = (0..whole).step_by(most).map(move |first| Run { first, count: most.min(whole - first), size });
    full.chain((rest > 0).then_some(Run { first: whole, count: 1, size: rest }))
}

fn mismatch() -> Failure {
    Failure::Fault("the kernel's code does not match its arguments".into())
}

fn put(params: &mut [u8], offset: u32, bytes: &[u8]) -> Result<(), Failure> {
    params
        .get_mut(offset as usize..offset as usize + bytes.len())
        .map(|place| place.copy_from_slice(bytes))
        .ok_or_else(mismatch)
}

impl Kernel {
    pub fn of(kernel: &dyn DeviceKernel) -> &Kernel {
        (kernel as &dyn Any).downcast_ref().expect("a device is only handed its own kernels")
    }

    /// Whether it needs a copy of its parameters in the device's memory.
    pub fn copies_params(&self) -> bool {
        self.fields.iter().any(|&(_, field)| field == Field::Copy)
    }

    /// Puts a launch on a stream. `copy` is for the parameters, and must stay until the stream has passed the launch.
    pub fn send(&self, cuda: &Cuda, stream: Handle, launch: &Launch, copy: Option<&Buffer>) -> Result<(), Failure> {
        let copy = copy.map(|copy| copy.memory.handle);
        self.send_grids(cuda, stream, launch, &mut self.params(launch, copy)?, copy)
    }

    /// Runs a launch to its end, and gives its time if that is wanted.
    pub fn run(&self, launch: &Launch<'_>) -> Result<Option<Duration>, Failure> {
        let context = &self.module.context;
        let copy = self.copies_params().then(|| Buffer::new(context, self.param_bytes)).transpose()?;
        let (events, mut marks) = (Events::new(context), Vec::new());
        context.run(|cuda| {
            let mark = || launch.timed.then(|| events.record(cuda, THREAD_STREAM, Clock::Read)).transpose();
            marks.extend(mark()?);
            self.send(cuda, THREAD_STREAM, launch, copy.as_ref())?;
            mark().map(|end| marks.extend(end))
        })?;
        let [start, end] = &marks[..] else { return Ok(None) };
        end.time_since(start).map(Some)
    }

    fn params(&self, launch: &Launch, copy: Option<Handle>) -> Result<Vec<u8>, Failure> {
        let mut params = vec![0; self.param_bytes];
        for &(offset, field) in &self.fields {
            let (number, is_wide) = match field {
                Field::Arg(index) => {
                    let Some(Arg::Value(bytes)) = launch.args.get(usize::from(index)) else { return Err(mismatch()) };
                    put(&mut params, offset, bytes)?;
                    continue;
                }
                Field::FirstGroup(_) => continue,
                Field::Copy => (copy.ok_or_else(mismatch)?, true),
                Field::Query(query) => (
                    self.answer(query, launch)?,
                    matches!(query, Query::GlobalSize(_) | Query::GlobalOffset(_) | Query::Address(_)),
                ),
                Field::Image(index, field) => {
                    let named = if let ImageField::Texture(sampler) = field { sampler } else { None };
                    let mode = named.map(|named| sampler(named, launch)).transpose()?;
                    (
                        image(index, launch)?.field(field, mode)?,
                        matches!(field, ImageField::Texture(_) | ImageField::Storage),
                    )
                }
            };
            put(&mut params, offset, &number.to_le_bytes()[..if is_wide { 8 } else { 4 }])?;
        }
        Ok(params)
    }

    fn answer(&self, query: Query, launch: &Launch) -> Result<u64, Failure> {
        let NdRange { dimensions, offset, global, local } = launch.range;
        let along =
            |sizes: [usize; 3], axis: u8| sizes.get(usize::from(axis)).map(|&size| size as u64).ok_or_else(mismatch);
        match query {
            Query::WorkDim => Ok(dimensions.into()),
            Query::EnqueuedLocalSize(axis) => along(local, axis),
            Query::NumGroups(axis) => Ok(along(global, axis)?.div_ceil(along(local, axis)?)),
            Query::GlobalSize(axis) => along(global, axis),
            Query::GlobalOffset(axis) => along(offset, axis),
            Query::Address(Surface::Data) => Ok(self.data.as_ref().map_or(0, |data| data.memory.handle)),
            Query::Address(Surface::Printf) => Ok(address(launch.printf)),
            Query::Address(Surface::Arg(index)) | Query::ArgOffset(index) => {
                match launch.args.get(usize::from(index)) {
                    Some(&Arg::Buffer(range)) => Ok(address(range)),
                    Some(&Arg::Address(address)) => Ok(address),
                    Some(&Arg::Local(offset)) => Ok(offset.into()),
                    _ => Err(mismatch()),
                }
            }
            Query::Image(index, property) => Ok(image(index, launch)?.property(property)),
            Query::SamplerBits(index) => Ok(sampler(SamplerRef::Arg(index), launch)?.bits().into()),
            _ => Err(mismatch()),
        }
    }

    fn send_grids(
        &self,
        cuda: &Cuda,
        stream: Handle,
        launch: &Launch,
        params: &mut [u8],
        copy: Option<Handle>,
    ) -> Result<(), Failure> {
        let along = |axis| runs(&launch.range, axis);
        for grid in along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z]))) {
            for &(offset, field) in &self.fields {
                if let Field::FirstGroup(axis) = field {
                    put(
                        params,
                        offset,
                        &(grid.get(usize::from(axis)).ok_or_else(mismatch)?.first as u32).to_le_bytes(),
                    )?;
                }
            }
            if let Some(copy) = copy {
                // SAFETY: the copy has room for the block, and the driver reads memory that is not pinned before it returns.
                cuda.check(unsafe { (cuda.copy)(copy, params.as_ptr() as Handle, params.len(), stream) })?;
            }
            let ([gx, gy, gz], [bx, by, bz]) = (grid.map(|run| run.count as u32), grid.map(|run| run.size as u32));
            let (shared, pointers) = (launch.local_size, [params.as_ptr()]);
            // SAFETY: the entry takes one parameter, of at most the block's size, and the driver copies it before returning.
            cuda.check(unsafe {
                (cuda.launch)(
                    self.function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    stream,
                    pointers.as_ptr(),
                    std::ptr::null(),
                )
            })?;
        }
        Ok(())
    }
}

fn address(range: Option<BufferRange>) -> u64 {
    range.map_or(0, |range| Buffer::of(range.buffer).memory.handle + range.offset as u64)
}

fn image<'a>(index: u16, launch: &Launch<'a>) -> Result<&'a Image, Failure> {
    match launch.args.get(usize::from(index)) {
        Some(&Arg::Image(image)) => Ok(Image::of(image)),
        _ => Err(mismatch()),
    }
}

fn sampler(named: SamplerRef, launch: &Launch) -> Result<SamplerMode, Failure> {
    match named {
        SamplerRef::Literal(bits) => Ok(SamplerMode::from_bits(bits)),
        SamplerRef::Arg(index) => match launch.args.get(usize::from(index)) {
            Some(&Arg::Sampler(mode)) => Ok(mode),
            _ => Err(mismatch()),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_cut_at_the_grid_limit_and_at_its_smaller_group() {
        let range = NdRange { dimensions: 2, offset: [0; 3], global: [64, 2 * 70000 + 1, 1], local: [32, 2, 1] };
        let found = |axis| runs(&range, axis).map(|run| (run.first, run.count, run.size)).collect::<Vec<_>>();
        assert_eq!(found(0), [(0, 2, 32)]);
        assert_eq!(found(1), [(0, 65535, 2), (65535, 4465, 2), (70000, 1, 1)]);
    }
}
