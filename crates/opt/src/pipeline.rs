//! Every pass, in the order in which it runs. [`steps`](crate::steps) runs these lists, and verifies after each pass.

use cruller_ir::Function;

use crate::Env;
use crate::call_graph::callees;
use crate::env::Inlining;
use crate::lower::*;
use crate::passes::*;
use crate::rewrite::simplify;
use crate::steps::KernelStep::{self, EachFunction};
use crate::steps::Step::{self, All, Repeat, Verify, When};
use crate::steps::{kernel_pass, pass, pass_with_callees};

/// Each function of a linked module, callees first.
#[rustfmt::skip]
pub const OPTIMISE: &[Step] = &[
    Verify("the front end"),
    When(is_checking, &[pass_with_callees!(watch)]), // first, to see the accesses as the source has them
    pass!(expand_copies),                            // before promotion, which follows only loads and stores
    pass_with_callees!(inline_calls),                // before promotion, so that fewer addresses escape
    All(CLEAN_UP),
    When(may_unroll, &[
        Repeat(levels, &[pass!(unroll_loops).then(CLEAN_UP)]),
        pass!(index_by_select).then(CLEAN_UP),       // after unrolling, which may make the indices constant
    ]),
    pass!(compact),                                  // last, so that callers copy no dead entries
];

/// Each kernel, with copies of its own of the functions that it calls.
#[rustfmt::skip]
pub const LOWER: &[KernelStep] = &[
    kernel_pass!(call_division_helpers),
    kernel_pass!(bind_arguments),
    kernel_pass!(expand_probes),               // while accesses are still those of the source
    kernel_pass!(expand_printf),
    EachFunction(&[pass!(split_unaligned)]),
    kernel_pass!(trace_pointers),              // the passes down to `lower_pointers` read this, and keep it true
    kernel_pass!(copy_escaping_arguments),
    kernel_pass!(dispatch_generic_accesses),
    kernel_pass!(lay_out_variables),           // after the last pass that makes a variable
    kernel_pass!(choose_private_arrays),
    kernel_pass!(list_probed_variables),       // while slots still exist
    kernel_pass!(lower_pointers),              // from here on, an address is a number in a surface
    kernel_pass!(expand_atomics),              // the method depends on the surface
    EachFunction(&[
        pass!(legalise),
        pass!(resolve_handles),                // after `legalise` has folded the arguments' handles
        pass!(narrow_int64),                   // before splitting, so that an index needs no pair
    ]),
    kernel_pass!(split_int64_everywhere),      // in all functions at once, since signatures change
    EachFunction(&[
        When(lacks_int64, &[pass!(simplify)]),
        When(is_optimising, &[pass!(rotate_loops).then(CLEAN_UP)]), // so that a body that surely runs can be hoisted from
        All(POLISH),
    ]),
];

/// Each function of a lowered kernel, once it has been rearranged for a launch.
#[rustfmt::skip]
pub const AFTER_REARRANGING: &[Step] = &[
    Verify("rearrange"),
    pass!(legalise),                           // some divisors are constants now
    When(lacks_int64, &[pass!(split_int64)]),  // the rearrangement may have computed with a `size_t`
    All(POLISH),
];

/// The passes that need to know which surface each access reaches.
#[rustfmt::skip]
const POLISH: &[Step] = &[
    When(is_optimising, &[
        All(IMPROVE_ACCESSES),
        pass!(hoist_invariants),
        // After hoisting, which takes a loop's bound out of it. That bound may have been loaded for the loop's guard too.
        Repeat(unroll_rounds, &[pass!(unroll_partly).then(&[All(CLEAN_UP), All(IMPROVE_ACCESSES)])]),
        pass!(simplify),
    ]),
    All(TIDY_BRANCHES),
    pass!(compact),
];

#[rustfmt::skip]
const IMPROVE_ACCESSES: &[Step] = &[
    pass!(reassociate_addresses), // first, so that neighbouring accesses share a base
    pass!(forward_loads),         // before merging, which would hide a repeated load in a wider one
    pass!(merge_accesses),
];

/// Follows each pass that leaves variables in slots.
#[rustfmt::skip]
pub const CLEAN_UP: &[Step] = &[
    All(PROMOTE),
    Repeat(levels, &[pass!(simplify), All(PROMOTE)]), // folding turns run-time offsets into known ones
    All(TIDY_BRANCHES),
];

#[rustfmt::skip]
const PROMOTE: &[Step] = &[
    When(is_checking, &[pass!(drop_needless_watches)]), // they would keep their slots in memory
    pass!(promote_slots),
];

const TIDY_BRANCHES: &[Step] = &[When(has_branches, &[pass!(simplify_branches), pass!(simplify)])];

fn is_optimising(_: &Function, env: &Env) -> bool {
    env.optimise
}

fn is_checking(_: &Function, env: &Env) -> bool {
    env.checks
}

fn lacks_int64(_: &Function, env: &Env) -> bool {
    !env.target.native_int64
}

fn has_branches(func: &Function, _: &Env) -> bool {
    !func[Function::ENTRY].terminator.edges().is_empty()
}

/// Unrolling must see all that a loop will hold.
fn may_unroll(func: &Function, env: &Env) -> bool {
    env.optimise && callees(func).all(|callee| (env.inlining)(callee) != Inlining::Later)
}

/// A round of unrolling opens one level of a nest, and a round of promotion one level of pointers to pointers.
fn levels(_: &Env) -> u32 {
    8
}

fn unroll_rounds(env: &Env) -> u32 {
    env.target.unroll_rounds
}
