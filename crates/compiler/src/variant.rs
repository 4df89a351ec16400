//! Compiles a kernel again, for one shape of launch.

use cruller_ir::{LoweredKernel, Needs, ProgramData, SourceLine, Variant};
use cruller_opt::Lowering;

use crate::cache::Cache;
use crate::executable::{Lowered, VariantBase, worth_keeping};
use crate::{Compiler, Executable, Failure, Kernel, Program, threads};

/// A binary's code need not have come from its units.
const MISMATCH: &str = "the program's code does not match its source";

impl Compiler {
    /// An executable with just this variant of the kernel at `index`. It has no data: it uses the program's.
    /// The error is a build log.
    pub fn variant(&self, program: &Program, index: usize, variant: Variant) -> Result<Executable, String> {
        self.variant_for(program, index, &Needs::default(), Some(variant))
    }

    /// Like [`Compiler::variant`], for a launch with needs of its own, which may be all that sets it apart.
    pub fn variant_for(
        &self,
        program: &Program,
        index: usize,
        needs: &Needs,
        variant: Option<Variant>,
    ) -> Result<Executable, String> {
        let (executable, log) = threads::guarded(|_| {
            let units: Vec<_> = program.units.iter().map(AsRef::as_ref).collect();
            let cache = self.cache_entry(&(units, index, needs, variant));
            if let Some((_, executable)) = cache.as_ref().and_then(Cache::load) {
                return Ok(executable);
            }
            let usual = program.executable.as_deref().ok_or_else(|| Failure::new("the program is no executable"))?;
            let (lowered, index) = match *needs == Needs::default() {
                true => (self.variant_base(program, usual)?, index),
                false => (&self.lower_for(program, usual, index, needs)?, 0),
            };
            let kernel = self.rearranged(lowered, index, variant)?;
            let kernels = vec![Kernel { code: self.generate(&kernel, &lowered.options)?, info: kernel.info }];
            let lines = lines_for(usual, &lowered.files);
            let (data, files, variant_base) = (ProgramData::default(), lowered.files.clone(), VariantBase::default());
            let executable = Executable { data, kernels, files, lines, variant_base };
            cache.inspect(|cache| cache.store("", &executable));
            Ok(executable)
        });
        executable.ok_or(log)
    }

    fn rearranged(&self, lowered: &Lowered, index: usize, variant: Option<Variant>) -> Result<LoweredKernel, Failure> {
        let kernel = lowered.kernels.get(index).and_then(Option::as_ref);
        let kernel = kernel.ok_or_else(|| Failure::new("the kernel can have no variants"))?;
        let Some(variant) = variant else { return Ok(kernel.clone()) };
        let target = self.target(&lowered.options);
        cruller_opt::rearrange(kernel, variant, self.settings(&target, &lowered.options)).map_err(Failure::new)
    }

    fn variant_base<'a>(&self, program: &Program, usual: &'a Executable) -> Result<&'a Lowered, Failure> {
        let lowered =
            usual.variant_base.0.get_or_init(|| self.lower_again(program, usual).map_err(|Failure(text)| text));
        lowered.as_ref().map_err(|text| Failure(text.clone()))
    }

    /// Just the kernel at `index`. Needs take effect in lowering, so the program's data stays as it is.
    fn lower_for(
        &self,
        program: &Program,
        usual: &Executable,
        index: usize,
        needs: &Needs,
    ) -> Result<Lowered, Failure> {
        let (linker, options) = self.join(&program.units)?;
        let (module, target) = (linker.finish(), self.target(&options));
        let files = module.files.clone();
        let module = self.optimised(module, &options)?;
        let both = module.kernels.get(index).zip(usual.kernels.get(index));
        both.filter(|(own, usual)| own.info.args == usual.info.args).ok_or_else(|| Failure::new(MISMATCH))?;
        let lowering = Lowering::new(&module, self.settings(&target, &options)).map_err(Failure::new)?;
        let kernel = lowering.kernel_for(index, needs).map_err(Failure::new)?;
        if lowering.into_data() != usual.data || kernel.info.local_size > usual.kernels[index].info.local_size {
            return Err(Failure::new(MISMATCH));
        }
        Ok(Lowered { kernels: vec![Some(kernel)], options, files })
    }

    fn lower_again(&self, program: &Program, usual: &Executable) -> Result<Lowered, Failure> {
        let (linker, options) = self.join(&program.units)?;
        let module = linker.finish();
        let files = module.files.clone();
        let (kernels, data) = self.lower(module, &options, Ok)?;
        let infos = kernels.iter().map(|kernel| &kernel.info);
        if data != usual.data || !infos.eq(usual.kernels.iter().map(|kernel| &kernel.info)) {
            return Err(Failure::new(MISMATCH));
        }
        Ok(Lowered { kernels: kernels.into_iter().map(worth_keeping).collect(), options, files })
    }
}

/// An executable's lines of source, for another list of the same files.
fn lines_for(usual: &Executable, files: &[String]) -> Vec<SourceLine> {
    let moved = |line: &SourceLine| {
        let name = usual.files.get(usize::from(line.file))?;
        Some(SourceLine { file: files.iter().position(|other| other == name)? as u16, ..line.clone() })
    };
    let mut lines: Vec<SourceLine> = usual.lines.iter().filter_map(moved).collect();
    lines.sort_unstable();
    lines
}
