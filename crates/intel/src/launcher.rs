//! Programs and kernels as the runtime sees them: able to launch themselves.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use cruller_compiler::Executable;
use cruller_runtime::device::{DeviceBuffer, DeviceKernel, DeviceProgram, Failure, KernelLimits, Launch};

use crate::debugger::Debugger;
use crate::gpu::Gpu;
use crate::launch::{Job, Workspaces};
use crate::program::{Kernel, Program};

/// What all the launches on one GPU share.
pub(crate) struct Launcher {
    pub gpu: Arc<Gpu>,
    pub debugger: Option<Debugger>,
    pub workspaces: Workspaces,
}

impl Launcher {
    pub fn new(gpu: Arc<Gpu>, debugger: Option<Debugger>) -> Launcher {
        Launcher { gpu, debugger, workspaces: Workspaces::default() }
    }

    /// Runs one launch to its end, and gives its time.
    fn run(&self, kernel: &Kernel, launch: &Launch<'_>) -> Result<Duration, Failure> {
        let job = Job::new(kernel, launch)?;
        let mut workspace = self.workspaces.take();
        let time = match &self.debugger {
            None => workspace.run(&job, None),
            Some(debugger) => debugger.watch(kernel, launch, |observer| workspace.run(&job, Some(observer))),
        }?;
        self.workspaces.give_back(workspace);
        Ok(time)
    }
}

pub(crate) struct LaunchableProgram {
    pub program: Program,
    pub launcher: Arc<Launcher>,
}

impl DeviceProgram for LaunchableProgram {
    fn data(&self) -> Option<Arc<dyn DeviceBuffer>> {
        self.program.data.clone().map(|data| data as _)
    }

    fn kernel(&self, index: usize) -> Result<Arc<dyn DeviceKernel>, Failure> {
        Ok(Arc::new(LaunchableKernel { kernel: self.program.kernel(index)?, launcher: self.launcher.clone() }))
    }
}

struct LaunchableKernel {
    kernel: Kernel,
    launcher: Arc<Launcher>,
}

impl Kernel {
    pub fn of(kernel: &dyn DeviceKernel) -> &Kernel {
        let own = (kernel as &dyn Any).downcast_ref::<LaunchableKernel>();
        &own.expect("the runtime hands a device only its own kernels").kernel
    }
}

impl DeviceKernel for LaunchableKernel {
    fn limits(&self) -> KernelLimits {
        self.kernel.limits()
    }

    fn largest_sub_group(&self) -> usize {
        self.kernel.largest_sub_group()
    }

    fn follows_pointers(&self) -> bool {
        self.kernel.abi().uses_flat_addresses
    }

    fn variant(&self, executable: &Arc<Executable>) -> Result<Arc<dyn DeviceKernel>, Failure> {
        let program = Program { executable: executable.clone(), ..self.kernel.program.clone() };
        LaunchableProgram { program, launcher: self.launcher.clone() }.kernel(0)
    }

    fn needs_rehearsal(&self) -> bool {
        self.launcher.gpu.capabilities.translates && self.launcher.debugger.is_none()
    }

    fn rehearse(&self, launch: &Launch<'_>) -> Result<(), Failure> {
        let mut workspace = self.launcher.workspaces.take();
        workspace.rehearse(&Job::new(&self.kernel, launch)?)?;
        self.launcher.workspaces.give_back(workspace);
        Ok(())
    }

    fn launch(&self, launch: &Launch<'_>) -> Result<Option<Duration>, Failure> {
        self.launcher.run(&self.kernel, launch).map(Some)
    }
}
