//! One source as SPIR-V, once for each kind of device.
//!
//! Source means the same on most devices, but SPIR-V has settled the width of pointers, and whether `0.5` is a double.

use cruller_clc as clc;
use cruller_ir::{Function, Linkage, Module, Target, Type, Value};
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::stored::StoredModule;

const DOUBLES: &str = "cl_khr_fp64";

/// The features of the language that devices with 32-bit pointers lack.
const ONLY_WITH_64_BITS: [&str; 3] =
    ["cl_khr_fp16", "__opencl_c_generic_address_space", "__opencl_c_program_scope_global_variables"];

/// Each kind of device: the width of its pointers, and the features that it lacks. Those with doubles come first.
const KINDS: [(u32, &[&[&str]]); 4] =
    [(64, &[]), (64, &[&[DOUBLES]]), (32, &[&ONLY_WITH_64_BITS]), (32, &[&ONLY_WITH_64_BITS, &[DOUBLES]])];

/// A module larger than this is kept for its own kind of device only, so that its binary stays within the limit.
const MOST_BYTES_TO_REPEAT: usize = 64 << 20;

/// The first that suits a device is the best for it. This is part of the binary format.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Forms(Vec<Form>);

#[derive(Debug, Serialize, Deserialize)]
struct Form {
    pointer_bits: u32,
    needs_doubles: bool,
    module: StoredModule,
}

impl Forms {
    /// Leaves out each kind of device that the source does not compile for.
    pub fn compile(source: &str, options: clc::Options, own: &Target) -> Forms {
        let options = clc::Options { only_declares: Some(|_| true), describes_variables: true, ..options };
        let mut forms = Forms(Form::compile(source, &options, own).into_iter().collect());
        if forms.0.iter().any(|form| form.module.spirv().len() > MOST_BYTES_TO_REPEAT) {
            return forms;
        }
        for (pointer_bits, lacking) in KINDS {
            let mut plain = Target { pointer_bits, ..own.clone() };
            plain.features.retain(|feature| !lacking.iter().any(|names| names.contains(&feature.as_str())));
            if !forms.suit(&plain) {
                forms.0.extend(Form::compile(source, &options, &plain));
            }
        }
        forms
    }

    pub fn suit(&self, target: &Target) -> bool {
        self.0.iter().any(|form| form.suits(target))
    }

    pub fn open(&self, options: &clc::Options, target: &Target) -> Result<Module, Failure> {
        let Some(form) = self.0.iter().find(|form| form.suits(target)) else {
            let (bits, doubles) = (target.pointer_bits, if target.has(DOUBLES) { "" } else { " and no doubles" });
            return Err(Failure::new(format!(
                "the binary's source did not compile for a device with {bits}-bit pointers{doubles}; build it from source"
            )));
        };
        form.module.open(options, target)
    }
}

impl Form {
    fn compile(source: &str, options: &clc::Options, target: &Target) -> Option<Form> {
        let mut module = clc::compile(source.as_bytes(), options, target).ok()?.module;
        if !options.for_linking {
            hide_functions(&mut module);
        }
        let needs_doubles = module.functions.values().any(has_doubles);
        Some(Form { pointer_bits: target.pointer_bits, needs_doubles, module: StoredModule::new(module, target).ok()? })
    }

    fn suits(&self, target: &Target) -> bool {
        self.pointer_bits == target.pointer_bits && (!self.needs_doubles || target.has(DOUBLES))
    }
}

fn has_doubles(func: &Function) -> bool {
    let values = (0..func.value_count() as u32).map(|index| func.ty(Value::from_u32(index)));
    values.chain(func.results.iter().copied()).any(|ty| ty == Type::F64)
}

/// Nothing links with a whole program, so only its kernels need their names.
fn hide_functions(module: &mut Module) {
    let own = module.functions.values_mut().filter(|func| func.linkage == Linkage::External);
    own.for_each(|func| func.linkage = Linkage::Internal);
    module.kernels.iter().for_each(|kernel| module.functions[kernel.function].linkage = Linkage::External);
}
