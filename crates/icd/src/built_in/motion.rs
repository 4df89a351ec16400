//! `cl_intel_motion_estimation`: what `block_motion_estimate_intel` takes, and how it is launched.

use std::sync::Arc;

use cruller_runtime::device::{ChannelOrder, ChannelType, ImageFormat};
use cruller_runtime::{ArgValue, Command, Error, Kernel, Origin, Queue, Result, WorkSize, require};

use super::BuiltIn;
use super::accelerator::{Accelerator, Search};
use crate::ffi::Handle;

const NAME: &str = "block_motion_estimate_intel";
const MACROBLOCK: usize = 16;
const LARGEST_FRAME: usize = 16384;
const LUMA: ImageFormat = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Unorm8 };

// The kernel's parameters.
pub const ACCELERATOR: u32 = 0;
const FRAMES: [usize; 2] = [1, 2];
const PREDICTIONS: usize = 3;
const VECTORS: usize = 4;
const RESIDUALS: usize = 5;

pub fn kernel() -> BuiltIn {
    let (largest_global_size, definition) = ([LARGEST_FRAME, LARGEST_FRAME, 1], include_str!("motion.cl").into());
    BuiltIn { name: NAME.into(), largest_global_size, prelude: "", definition }
}

pub fn is(kernel: &Kernel) -> bool {
    matches!(kernel.program().origin(), Origin::BuiltIn) && kernel.info().name == NAME
}

pub fn set_accelerator(kernel: &Kernel, accelerator: Handle<Accelerator>) -> Result<()> {
    let accelerator = accelerator.get()?;
    require(Arc::ptr_eq(&accelerator.context, kernel.program().context()), Error::InvalidContext)?;
    kernel.set_arg(ACCELERATOR as usize, ArgValue::Bytes(&accelerator.search.to_bytes()))
}

/// The range is the region of the frame, in pixels.
pub fn launch(queue: &Arc<Queue>, kernel: &Arc<Kernel>, region: WorkSize) -> Result<Command> {
    let &[width, height] = region.global else { return Err(Error::InvalidWorkDimension) };
    require(region.local.is_none(), Error::InvalidWorkGroupSize)?;
    let block_side = kernel.value_arg(ACCELERATOR as usize).and_then(|bytes| Search::block_side_in(&bytes));
    let block_side = block_side.ok_or(Error::InvalidKernelArgs)?;
    for index in FRAMES {
        let shape =
            kernel.memory_arg(index).and_then(|frame| Some(frame.as_image()?.shape)).ok_or(Error::InvalidKernelArgs)?;
        require(shape.format == LUMA, Error::InvalidImageFormat)?;
        let end = |axis: usize| region.global[axis].saturating_add(region.offset.map_or(0, |offset| offset[axis]));
        require(end(0) <= shape.size[0] && end(1) <= shape.size[1], Error::InvalidImageSize)?;
    }

    let global = [width, height].map(|side| side.next_multiple_of(MACROBLOCK));
    let count = |side: usize| global[0] / side * (global[1] / side);
    require(kernel.memory_arg(VECTORS).is_some(), Error::InvalidKernelArgs)?;
    let (vector, residual) = (size_of::<[i16; 2]>(), size_of::<u16>());
    let needs = [
        (PREDICTIONS, count(MACROBLOCK) * vector),
        (VECTORS, count(block_side) * vector),
        (RESIDUALS, count(block_side) * residual),
    ];
    for (index, bytes) in needs {
        require(kernel.memory_arg(index).is_none_or(|buffer| buffer.size() >= bytes), Error::InvalidBufferSize)?;
    }
    Command::launch(queue, kernel, WorkSize { global: &global, local: Some(&[MACROBLOCK; 2]), ..region })
}
