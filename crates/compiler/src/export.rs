//! OpenCL C to a SPIR-V module that any driver can run.

use cruller_clc as clc;
use cruller_ir::{Function, Linkage, Module, Target, Unroll};
use cruller_spirv as spirv;

use crate::front::Front;
use crate::{Compiler, Failure, Input, Options, threads};

impl Compiler {
    /// The module, if there were no errors, and the build log. The machine gives the width of pointers and the
    /// extensions that the source may use.
    pub fn spirv(&self, input: Input, options: &Options) -> (Option<Vec<u8>>, String) {
        threads::guarded(|log| {
            if let Input::SpirV { .. } = input {
                return Err(Failure::new("the input is SPIR-V already"));
            }
            // The other driver's own built-ins serve where SPIR-V can name them, and our library elsewhere.
            let front_options =
                clc::Options { only_declares: Some(spirv::has_instruction), ..options.for_front_end(input) };
            let target = &self.machine.target;
            let mut module = Front::read(input, &front_options, target)?.translate(log)?;
            refuse_own_layouts(&module, target)?;
            // This also takes images and samplers out of memory.
            cruller_opt::promote_variables(&mut module, self.settings(target, options));
            ask_less_of_drivers(&mut module);
            spirv::write(&module, target, Some(front_options.version as u32)).map_err(Failure::new)
        })
    }
}

/// Our library's pipes and queues work on memory that only our runtime lays out.
fn refuse_own_layouts(module: &Module, target: &Target) -> Result<(), Failure> {
    for (feature, what) in [("__opencl_c_pipes", "pipes"), ("__opencl_c_device_enqueue", "device-side queues")] {
        let mut without = target.clone();
        without.features.retain(|offered| offered != feature);
        let needs_it = |func: &Function| matches!(&func.linkage, Linkage::Builtin(key) if clc::builtin_spelled(&key.to_string(), &without).is_none());
        if target.has(feature) && module.functions.values().any(needs_it) {
            return Err(Failure::new(format!("{what} cannot be written as SPIR-V for other drivers")));
        }
    }
    Ok(())
}

/// Exported names need SPIR-V's `Linkage`, and a count for unrolling its version 1.4. Neither changes a result.
fn ask_less_of_drivers(module: &mut Module) {
    module.globals.values_mut().for_each(|data| data.linkage = Linkage::Internal);
    for func in module.functions.values_mut().filter(|func| func.is_defined()) {
        func.linkage = Linkage::Internal;
        let counted = func.blocks.values_mut().filter(|block| matches!(block.unroll, Unroll::By(2..)));
        counted.for_each(|block| block.unroll = Unroll::Auto);
    }
}
