//! Sampler objects.

use std::sync::Arc;

use crate::device::{Addressing, SamplerMode};
use crate::object::objects;
use crate::{Attachment, Context, Error, Result, require};

pub struct Sampler {
    pub context: Arc<Context>,
    pub mode: SamplerMode,
    /// Only kept, to be given back.
    pub properties: Vec<u64>,
    attachment: Attachment,
}
objects!(Sampler);

impl Sampler {
    pub fn new(context: &Arc<Context>, mode: SamplerMode, properties: Vec<u64>) -> Result<Arc<Sampler>> {
        let repeats = matches!(mode.addressing, Addressing::Repeat | Addressing::MirroredRepeat);
        require(mode.normalized || !repeats, Error::InvalidValue)?;
        Ok(Arc::new(Sampler { context: context.clone(), mode, properties, attachment: Attachment::new() }))
    }
}
