//! Cruller's IR to SPIR-V.
//!
//! The IR has laid out all memory, so every pointer is written as a pointer to bytes, and cast where it is used. A call
//! to a built-in that the module only declares becomes SPIR-V's instruction for it. The module gets the lowest version
//! and the fewest capabilities that its instructions allow.

mod builtins;
mod call;
mod code;
mod function;
mod groups;
mod handles;
mod images;
mod kernels;
mod memory;
mod operations;
mod printf;
mod sections;
mod symbols;
mod variables;
mod work_items;

use cruller_ir::{BuiltinKey, Linkage, Module, Target};

use crate::error::Result;
use handles::Handles;
use sections::Sections;
use symbols::Symbols;

/// Whether SPIR-V has an instruction for a built-in. [`write`] needs a definition of any other.
pub fn has_instruction(key: &BuiltinKey) -> bool {
    builtins::instruction(key).is_some()
}

/// Functions keep their order, except that declarations come first. So do variables, unless one holds another's address.
///
/// Images and samplers must not pass through memory on their way to a built-in.
/// `language` is the source's `__OPENCL_C_VERSION__`, by which Intel's runtimes choose the built-ins that they offer.
pub fn write(module: &Module, target: &Target, language: Option<u32>) -> Result<Vec<u8>> {
    let mut out = Sections::new(target.size_type());
    language.inspect(|&version| out.opencl_c(version / 100, version / 10 % 10));
    let symbols = Symbols {
        module,
        target,
        handles: Handles::infer(module)?,
        functions: module.functions.keys().map(|_| out.new_id()).collect(),
        variables: variables::write_all(module, &mut out)?,
        files: module.files.iter().map(|name| out.string(name)).collect(),
    };
    let (defined, declared): (Vec<_>, Vec<_>) = module.functions.iter().partition(|(_, func)| func.is_defined());
    let imported = declared.into_iter().filter(|(_, func)| !matches!(func.linkage, Linkage::Builtin(_)));
    imported.chain(defined).try_for_each(|(id, _)| function::write(id, &symbols, &mut out))?;
    module.kernels.iter().for_each(|kernel| kernels::write(kernel, &symbols, &mut out));
    out.finish()
}
