//! A program's intermediate forms as text, for `cruller build`.

use crate::front::Front;
use crate::{Backend, Compiler, Failure, Input, Options, threads};

/// Each kernel's name and text.
type KernelTexts = Vec<(String, String)>;

impl Compiler {
    /// The source with its headers included and its macros expanded, if there were no errors, and the build log.
    pub fn preprocessed(&self, input: Input, options: &Options) -> (Option<String>, String) {
        threads::guarded(|log| {
            let front_options = options.for_front_end(input);
            let Front::Source(source) = Front::read(input, &front_options, &self.machine.target)? else {
                return Err(Failure::new("SPIR-V has no source to preprocess"));
            };
            *log = source.log();
            Ok(source.text())
        })
    }

    /// The same for the IR of the whole program, as the front end leaves it.
    pub fn front_ir(&self, input: Input, options: &Options) -> (Option<String>, String) {
        threads::guarded(|log| {
            let front_options = options.for_front_end(input);
            Ok(Front::read(input, &front_options, &self.machine.target)?.translate(log)?.to_string())
        })
    }

    /// The same for the IR that the back end would get.
    pub fn lowered_ir(&self, input: Input, options: &Options) -> (Option<KernelTexts>, String) {
        self.texts(input, options, |kernel| Ok(kernel.to_string()))
    }

    /// The same for the Gen back end's machine IR, just before it gets registers.
    pub fn machine_ir(&self, input: Input, options: &Options) -> (Option<KernelTexts>, String) {
        let Backend::Gen(model) = self.machine.backend else { return (None, "only Gen has a machine IR".into()) };
        self.texts(input, options, |kernel| {
            cruller_codegen::machine_ir(kernel, model, &self.gen_options(kernel, options)).map_err(Failure::new)
        })
    }

    fn texts(
        &self,
        input: Input,
        options: &Options,
        text: impl Fn(&cruller_ir::LoweredKernel) -> Result<String, Failure> + Sync,
    ) -> (Option<KernelTexts>, String) {
        threads::guarded(|log| {
            let front_options = options.for_front_end(input);
            let module = Front::read(input, &front_options, &self.machine.target)?.translate(log)?;
            self.lower(module, options, |kernel| Ok((kernel.info.name.clone(), text(&kernel)?))).map(|(texts, _)| texts)
        })
    }
}
