//! From a linked module to machine code.

use cruller_ir::{BuiltinKey, Linkage, LoweredKernel, Module, ProgramData};
use cruller_opt::Lowering;

use crate::check::check_arguments;
use crate::executable::{Lowered, worth_keeping};
use crate::link::Linker;
use crate::threads::map_parallel;
use crate::{Backend, Code, Compiler, Executable, Failure, Input, Kernel, Options, unsupported};

impl Compiler {
    pub(crate) fn executable(
        &self,
        mut module: Module,
        options: &Options,
        log: &mut String,
    ) -> Result<Executable, Failure> {
        *log += &unsupported::warnings(&module, &self.machine.target);
        let (files, lines) = (module.files.clone(), std::mem::take(&mut module.lines));
        let (both, data) = self.lower(module, options, |kernel| {
            let mut info = kernel.info.clone();
            // A forced width holds for small groups too.
            info.habits.wants_one_sub_group &= self.simd_width.is_none();
            Ok((Kernel { code: self.generate(&kernel, options)?, info }, worth_keeping(kernel)))
        })?;
        let (kernels, lowered) = both.into_iter().unzip();
        let variant_base = Lowered { kernels: lowered, options: options.clone(), files: files.clone() }.into();
        Ok(Executable { data, kernels, files, lines, variant_base })
    }

    /// Optimises a module, and gives each of its lowered kernels to `back_end`.
    pub(crate) fn lower<T: Send>(
        &self,
        module: Module,
        options: &Options,
        back_end: impl Fn(LoweredKernel) -> Result<T, Failure> + Sync,
    ) -> Result<(Vec<T>, ProgramData), Failure> {
        let (module, target) = (self.optimised(module, options)?, self.target(options));
        let lowering = Lowering::new(&module, self.settings(&target, options)).map_err(Failure::new)?;
        let kernels =
            map_parallel(module.kernels.len(), |index| back_end(lowering.kernel(index).map_err(Failure::new)?))?;
        Ok((kernels, lowering.into_data()))
    }

    /// With its built-ins, and only the kernels that the device can run.
    pub(crate) fn optimised(&self, mut module: Module, options: &Options) -> Result<Module, Failure> {
        let target = self.target(options);
        unsupported::leave_out(&mut module, &target)?;
        let settings = self.settings(&target, options);
        module = self.link_builtins(module, options)?;
        cruller_opt::add_children(&mut module).map_err(Failure::new)?;
        module.kernels.iter().try_for_each(|kernel| check_arguments(&kernel.info, target.pointer_bits / 8))?;
        // The library's own code may divide too.
        cruller_opt::declare_helpers(&mut module, &target);
        module = self.link_builtins(module, options)?;
        cruller_opt::optimise(&mut module, settings).map_err(Failure::new)?;
        Ok(module)
    }

    /// Defines the built-ins that a module only declares.
    fn link_builtins(&self, module: Module, options: &Options) -> Result<Module, Failure> {
        let declared = module.functions.values().filter(|func| !func.is_defined());
        let keys: Vec<BuiltinKey> = declared
            .filter_map(|func| if let Linkage::Builtin(key) = &func.linkage { Some(key.clone()) } else { None })
            .collect();
        if keys.is_empty() {
            return Ok(module);
        }
        let options = options.for_front_end(Input::Source(&[]));
        let mut linker = Linker::default();
        linker.add(module)?;
        linker.add(cruller_clc::compile_builtins(&keys, &options, &self.machine.target)?)?;
        Ok(linker.finish())
    }

    pub(crate) fn gen_options(&self, kernel: &LoweredKernel, options: &Options) -> cruller_codegen::Options {
        cruller_codegen::Options {
            simd_width: self.simd_width,
            least_width: *self.machine.target.sub_group_range(&kernel.info).start(),
            verify: self.verify,
            flush_denormals: !self.target(options).float_denormals,
        }
    }

    pub(crate) fn generate(&self, kernel: &LoweredKernel, options: &Options) -> Result<Code, Failure> {
        let in_kernel =
            |error: &dyn std::fmt::Display| Failure::new(format!("in kernel `{}`: {error}", kernel.info.name));
        match self.machine.backend {
            Backend::Ptx => Ok(Code::Ptx(cruller_ptx::compile(kernel, self.simd_width))),
            Backend::Gen(model) => {
                let options = self.gen_options(kernel, options);
                Ok(Code::Gen(
                    cruller_codegen::compile(kernel, model, &options).map_err(|error| in_kernel(&error))?.kernel,
                ))
            }
        }
    }
}
