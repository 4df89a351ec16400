//! Sampler objects.

use std::sync::Arc;

use crate::device::SamplerMode;
use crate::object::objects;
use crate::{Attachment, Context};

pub struct Sampler {
    pub context: Arc<Context>,
    pub mode: SamplerMode,
    /// Only kept, to be given back.
    pub properties: Vec<u64>,
    attachment: Attachment,
}
objects!(Sampler);

impl Sampler {
    /// A mode that repeats is accepted with unnormalised coordinates, as by Intel's driver.
    pub fn new(context: &Arc<Context>, mode: SamplerMode, properties: Vec<u64>) -> Arc<Sampler> {
        Arc::new(Sampler { context: context.clone(), mode, properties, attachment: Attachment::new() })
    }
}
