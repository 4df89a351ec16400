//! An image as the application asks for it.

use std::sync::Arc;

use super::Memory;
use crate::device::{ChannelOrder, ImageShape, Layout};
use crate::{Error, Result, require};

/// A pitch of 0 means no gaps.
pub struct ImageDescription {
    pub shape: ImageShape,
    pub row_pitch: usize,
    pub slice_pitch: usize,
    pub parent: Option<Arc<Memory>>,
}

impl ImageDescription {
    pub fn new(shape: ImageShape) -> ImageDescription {
        ImageDescription { shape, row_pitch: 0, slice_pitch: 0, parent: None }
    }

    /// How the pixels lie in the host memory or parent that comes with the description, and the bytes they span.
    pub fn layout(&self) -> Result<(Layout, usize)> {
        let ImageShape { kind, format, size } = self.shape;
        require(format.is_valid(), Error::InvalidImageFormat)?;
        require(!size.contains(&0), Error::InvalidImageSize)?;
        let row = size[0].checked_mul(format.pixel_size()).ok_or(Error::InvalidImageSize)?;
        let row_pitch = if self.row_pitch == 0 { row } else { self.row_pitch };
        let slice = row_pitch.checked_mul(size[1]).ok_or(Error::InvalidImageSize)?;
        let slice_pitch = if self.slice_pitch == 0 || !kind.has_slices() { slice } else { self.slice_pitch };
        let rows_fit = row_pitch >= row && row_pitch.is_multiple_of(format.pixel_size());
        let slices_fit = slice_pitch >= slice && slice_pitch.is_multiple_of(row_pitch);
        require(rows_fit && slices_fit, Error::InvalidImageDescriptor)?;
        slice_pitch.checked_mul(size[2]).ok_or(Error::InvalidImageSize)?;
        let layout = Layout { offset: 0, row_pitch, slice_pitch };
        if format.order == ChannelOrder::Nv12 {
            return Ok((layout, both_planes(layout).ok_or(Error::InvalidImageSize)?));
        }
        Ok((layout, layout.span(format.extent(size)).end))
    }
}

/// The bytes of an NV12 image's two planes, given the layout of the luma.
pub(super) fn both_planes(luma: Layout) -> Option<usize> {
    luma.slice_pitch.checked_add(luma.slice_pitch / 2)
}
