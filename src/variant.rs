//! The launch that `cruller build` shows the code for.

use cruller_compiler::{Compiler, Executable, Kernel, Plan, Program};

use crate::devices::settings;
use crate::error::{Error, Result, fail};
use crate::run::Shape;

/// Enough groups to fill any device.
const MANY_GROUPS: usize = 1 << 16;

#[derive(clap::Args)]
pub struct LaunchShape {
    /// Show the code that runs in work-groups of this size, as W, WxH or WxHxD
    #[arg(long, value_name = "SIZE")]
    local: Option<Shape>,
    /// The work-items of that launch [default: very many]
    #[arg(long, value_name = "SIZE", requires = "local")]
    global: Option<Shape>,
}

impl LaunchShape {
    pub fn is_given(&self) -> bool {
        self.local.is_some()
    }

    /// The variant that the launch would run, if any. Its `local` arguments are taken to be empty.
    pub fn variant(&self, compiler: &Compiler, program: &Program, kernel: &Kernel) -> Result<Option<Executable>> {
        let Some(given) = &self.local else { return Ok(None) };
        let (local, device) = (padded(given)?, cruller_intel::software_device(&settings()?));
        let device = device.info();
        let required = kernel.info.required_work_group_size.map(|size| size.map(|items| items as usize));
        if given.elements() > device.max_work_group_size || required.is_some_and(|required| required != local) {
            fail!("`{}` cannot run in groups of {given}", kernel.info.name);
        }
        let global = self.global.as_ref().map_or(Ok([local[0] * MANY_GROUPS, local[1], local[2]]), padded)?;
        let shape = device.shape(global, local, kernel.info.local_size.into(), device.max_work_group_size);
        let Plan::Variant(variant) = kernel.plan(&compiler.machine, &shape) else { return Ok(None) };
        let index = program.executable().and_then(|usual| usual.kernels.element_offset(kernel));
        let built =
            compiler.variant(program, index.expect("the kernel is the program's"), variant).map_err(Error::new)?;
        Ok(kernel.gains_from(&built.kernels[0], &shape).then_some(built))
    }
}

fn padded(size: &Shape) -> Result<[usize; 3]> {
    if size.0.len() > 3 {
        fail!("the size {size} has more than three dimensions");
    }
    Ok(std::array::from_fn(|axis| size.0.get(axis).copied().unwrap_or(1)))
}
