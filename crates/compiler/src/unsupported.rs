//! Kernels that require a sub-group size that the device lacks. They must not take their program's other kernels with them.

use cruller_ir::{Kernel, Module, Target};

use crate::Failure;

fn problem(kernel: &Kernel, target: &Target) -> Option<String> {
    let (name, offered) = (&kernel.info.name, &target.sub_group_sizes);
    let size = kernel.info.required_sub_group_size.filter(|size| !offered.contains(size))?;
    Some(format!("the kernel `{name}` requires sub-groups of {size}, and the device's sizes are {offered:?}"))
}

fn has_usable_kernel(module: &Module, target: &Target) -> bool {
    module.kernels.iter().any(|kernel| problem(kernel, target).is_none())
}

/// What the build log says of the kernels that [`leave_out`] drops.
pub fn warnings(module: &Module, target: &Target) -> String {
    if !has_usable_kernel(module, target) {
        return String::new();
    }
    let problems = module.kernels.iter().filter_map(|kernel| problem(kernel, target));
    problems.map(|problem| format!("warning: {problem}, so it is left out\n")).collect()
}

/// Fails if no kernel would be left, which is how programs probe for a size.
pub fn leave_out(module: &mut Module, target: &Target) -> Result<(), Failure> {
    let first = module.kernels.iter().find_map(|kernel| problem(kernel, target));
    if let Some(problem) = first.filter(|_| !has_usable_kernel(module, target)) {
        return Err(Failure::new(problem));
    }
    module.kernels.retain(|kernel| problem(kernel, target).is_none());
    Ok(())
}
