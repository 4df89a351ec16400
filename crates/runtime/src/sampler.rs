//! Sampler objects.

use std::sync::Arc;

use crate::device::SamplerMode;
use crate::object::objects;
use crate::{Attachment, Context};

pub struct Sampler {
    pub context: Arc<Context>,
    pub mode: SamplerMode,
    attachment: Attachment,
}
objects!(Sampler);

impl Sampler {
    /// A mode that repeats is accepted with unnormalised coordinates, as by Intel's driver.
    pub fn new(context: &Arc<Context>, mode: SamplerMode) -> Arc<Sampler> {
        Arc::new(Sampler { context: context.clone(), mode, attachment: Attachment::new() })
    }
}
