//! The text of a program before it is optimised, for `cruller build`.

use crate::front::Front;
use crate::{Compiler, Failure, Input, Options, threads};

impl Compiler {
    /// The source with its headers included and its macros expanded, if there were no errors, and the build log.
    pub fn preprocessed(&self, input: Input, options: &Options) -> (Option<String>, String) {
        threads::guarded(|log| {
            let front_options = options.for_front_end(input, &[], false);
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
            let front_options = options.for_front_end(input, &[], false);
            Ok(Front::read(input, &front_options, &self.machine.target)?.translate(log)?.to_string())
        })
    }
}
