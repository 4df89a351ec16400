//! The GPUs of this machine, and why any of them cannot be used.

use std::path::PathBuf;
use std::sync::Arc;

use cruller_runtime::device::Device;

use crate::device::GenDevice;
use crate::self_test;
use crate::transport::i915::{self, I915, Identity, Problem};

/// What was found behind one render node.
pub struct Finding {
    pub node: PathBuf,
    /// Known if the GPU is a supported one, even if it then failed the self-test.
    pub identity: Option<Identity>,
    pub device: Result<Arc<dyn Device>, Problem>,
}

/// Whether an earlier result of the self-test counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelfTest {
    Remembered,
    Again,
}

/// Looks at every render node.
pub fn probe(self_test: SelfTest) -> Vec<Finding> {
    let examine = |node: PathBuf| match I915::open(&node) {
        Err(problem) => Finding { node, identity: None, device: Err(problem) },
        Ok(transport) => {
            let identity = transport.identity.clone();
            let device: Arc<dyn Device> = Arc::new(GenDevice::hardware(transport));
            let verdict = self_test::verdict(&*device, &identity, self_test);
            Finding { node, identity: Some(identity), device: verdict.map(|()| device).map_err(Problem::SelfTest) }
        }
    };
    i915::render_nodes().into_iter().map(examine).collect()
}
