//! Rearranges a lowered kernel for one shape of launch.
//!
//! A variant starts from the very code that the usual form has, and folds no float arithmetic that this left, since the
//! hardware may round it otherwise. So the two give the same results.

mod habits;
mod isolate;
mod pack;
mod spread;
mod vectors;
mod waits;

use cranelift_entity::PrimaryMap;
use cruller_ir::{Arrangement, KernelInfo, LoweredKernel, Op, Values, Variant};
pub use habits::habits;
use vectors::Vectors;

use crate::edit::expand;
use crate::steps::run_on_each;
use crate::{Env, Error, Settings, pipeline};

/// `kernel` must allow it, as its [`Habits`](cruller_ir::Habits) tell.
pub fn rearrange(kernel: &LoweredKernel, variant: Variant, settings: Settings) -> Result<LoweredKernel, Error> {
    let mut kernel = kernel.clone();
    kernel.info.variant = Some(variant);
    let size_type = settings.target.size_type();
    match variant.arrangement {
        Arrangement::Packed { axis, groups, lanes } => {
            keep_in_one_thread(&mut kernel);
            pack::pack(&mut kernel, variant.local, axis, groups, lanes, size_type);
            tidy(kernel, settings)
        }
        Arrangement::Spread => {
            keep_in_one_thread(&mut kernel);
            isolate::move_private_memory(&mut kernel, settings.target);
            isolate::isolate(&mut kernel, variant.local, size_type);
            with_or_without_vectors(kernel, settings)
        }
        Arrangement::Widened { lanes } | Arrangement::Narrowed { lanes } => {
            kernel.info.required_sub_group_size = Some(lanes);
            Ok(kernel)
        }
    }
}

/// The cheaper form of an isolated kernel: on one lane, or with its vectors across lanes.
fn with_or_without_vectors(mut kernel: LoweredKernel, settings: Settings) -> Result<LoweredKernel, Error> {
    isolate::set_lanes(&mut kernel, 1, settings.target);
    let vectors: Vec<Vectors> = kernel.functions.values().map(Vectors::find).collect();
    let lanes = vectors.iter().map(Vectors::widest).fold(1, u32::max);
    if lanes == 1 {
        return tidy(kernel, settings);
    }
    let scalar = tidy(kernel.clone(), settings)?;
    isolate::set_lanes(&mut kernel, lanes, settings.target);
    kernel.functions.values_mut().zip(&vectors).for_each(|(func, vectors)| spread::spread(func, vectors, lanes));
    let wide = tidy(kernel, settings)?;
    // Moving elements between lanes costs more than the count shows.
    let pays = wide.info.habits.work < scalar.info.habits.work / 5 * 4;
    Ok(if pays { wide } else { scalar })
}

/// A whole group will be in one thread, whose lanes run in step. So a barrier is just a fence.
fn keep_in_one_thread(kernel: &mut LoweredKernel) {
    (kernel.info.uses_barrier, kernel.info.ignores_groups) = (false, false);
    for func in kernel.functions.values_mut() {
        expand(func, |builder, data| {
            let Op::Barrier(fence) = data.op else { return None };
            builder.inst(Op::Fence(fence), &[], &[]);
            Some(Values::new())
        });
    }
}

/// Makes the most of what has become constant or uniform.
fn tidy(mut kernel: LoweredKernel, settings: Settings) -> Result<LoweredKernel, Error> {
    let globals = PrimaryMap::new();
    let env = Env { folds_floats: false, ..Env::new(settings, &globals, Some(&kernel.info)) };
    run_on_each(pipeline::AFTER_REARRANGING, &mut kernel.functions, &env)?;
    let info = KernelInfo { habits: habits(&kernel.functions, &kernel.info), ..kernel.info };
    Ok(LoweredKernel { info, functions: kernel.functions })
}
