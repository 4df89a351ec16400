//! The pipeline, from a program to machine code.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use cruller_eu::dispatch::Dispatch;
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::passes::{PASSES, Schedule};
use crate::refusal::Refusal;
use crate::ssa::Function;
use crate::translate::translate;
use crate::variant::Variant;
use crate::x86::{self, Backend, Image};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub backend: Backend,
    /// Checks the SSA form after each step.
    pub verify: bool,
}

/// Code that runs wherever it is loaded, and the memory that it expects.
#[derive(Serialize, Deserialize)]
pub struct Translation {
    pub image: Image,
    pub layout: Layout,
}

pub fn compile(dispatch: &Dispatch, variant: &Variant, options: Options) -> Result<Translation, Refusal> {
    let target = options.backend.target();
    let verify = |function: &Function, step: &str| match options.verify {
        true => function.verify().map_err(|fault| Refusal::Bug(format!("after {step}, {fault}"))),
        false => Ok(()),
    };
    let (mut function, mut layout) = translate(dispatch.program, dispatch.generation(), variant, target)?;
    verify(&function, "translation")?;
    for pass in PASSES.iter().filter(|pass| (pass.serves)(&target)) {
        (pass.run)(&mut function);
        verify(&function, pass.name)?;
    }
    let schedule = Schedule::new(&mut function);
    let image = x86::emit(options.backend, &function, &schedule, &mut layout);
    let image = image.map_err(|error| Refusal::Bug(error.to_string()))?;
    if let Some(directory) = std::env::var_os("CRULLER_JIT_DUMP") {
        dump(Path::new(&directory), &schedule.text(&function), &image);
    }
    Ok(Translation { image, layout })
}

fn dump(directory: &Path, ssa: &str, image: &Image) {
    static KERNELS: AtomicU32 = AtomicU32::new(0);
    let number = KERNELS.fetch_add(1, Ordering::Relaxed);
    for (extension, bytes) in [("ssa", ssa.as_bytes()), ("x86", &image.bytes[image.entry..])] {
        let path = directory.join(format!("{number}.{extension}"));
        if let Err(error) = std::fs::create_dir_all(directory).and_then(|()| std::fs::write(&path, bytes)) {
            log::warn!("cannot write {}: {error}", path.display());
        }
    }
}
