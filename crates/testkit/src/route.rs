//! The ways from source to code.

use cruller_compiler::{Compiler, Input, Options, Outcome, Program};

use crate::clang;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    /// Through the SPIR-V in a program binary, as another build of Cruller would go.
    Binary,
    /// Through the SPIR-V that is written for other drivers, which `spirv-val` must accept.
    SpirV,
}

impl Route {
    /// `ROUTE=binary` or `ROUTE=spirv` sends all of the tests' kernels that way.
    pub fn chosen() -> Route {
        match std::env::var("ROUTE").as_deref() {
            Ok("binary") => Route::Binary,
            Ok("spirv") => Route::SpirV,
            Ok(other) => panic!("`{other}` is no route"),
            Err(_) => Route::Direct,
        }
    }

    /// The error is the build log, or the validator's complaint.
    pub fn build(self, compiler: &Compiler, input: Input, options: &Options) -> Result<Program, String> {
        let program = |outcome: Outcome| outcome.program.ok_or(outcome.log);
        match (self, input) {
            (Route::Direct, _) | (_, Input::SpirV { .. }) => program(compiler.build(input, options)),
            (Route::Binary, _) => rebuilt(compiler, &program(compiler.build(input, options))?),
            (Route::SpirV, _) => {
                let (module, log) = compiler.spirv(input, options);
                let module = module.ok_or(log)?;
                clang::validate(&module)?;
                program(compiler.build(Input::SpirV { module: &module, constants: &[] }, options))
            }
        }
    }
}

/// What `compiler` makes of a program's binary when it cannot use the code in it.
pub fn rebuilt(compiler: &Compiler, program: &Program) -> Result<Program, String> {
    let loaded = compiler.load(&program.to_binary()).map_err(|error| error.to_string())?;
    let outcome = compiler.link(&[&loaded], &Options::default());
    outcome.program.ok_or(outcome.log)
}
