//! The GPUs of this machine, and why any of them cannot be used.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cruller_runtime::device::Device;

use crate::device::GenDevice;
use crate::self_test::{self, SelfTest};
use crate::transport::i915::{self, I915, Identity, Problem};

/// What was found behind one render node.
pub struct Finding {
    pub node: PathBuf,
    /// Known if the GPU is a supported one, even if it then failed the self-test.
    pub identity: Option<Identity>,
    pub device: Result<Arc<dyn Device>, Problem>,
}

/// The GPU behind a render node, whether it works or not.
pub fn open_untested(node: &Path) -> Result<(Identity, Arc<dyn Device>), Problem> {
    let transport = I915::open(node)?;
    Ok((transport.identity().clone(), Arc::new(GenDevice::hardware(transport))))
}

/// Looks at every render node.
pub fn probe(self_test: SelfTest) -> Vec<Finding> {
    let examine = |node: PathBuf| match open_untested(&node) {
        Err(problem) => Finding { node, identity: None, device: Err(problem) },
        Ok((identity, device)) => {
            let verdict = self_test::verdict(&*device, &identity, self_test);
            Finding { node, identity: Some(identity), device: verdict.map(|()| device).map_err(Problem::SelfTest) }
        }
    };
    i915::render_nodes().into_iter().map(examine).collect()
}
