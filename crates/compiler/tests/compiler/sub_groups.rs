use cruller_compiler::Input;
use cruller_hw::Model;

use crate::{compiler, options, succeeded};

#[test]
fn the_log_names_a_kernel_that_is_left_out_and_others_may_still_call_it() {
    let source = "__attribute__((intel_reqd_sub_group_size(64))) kernel void wide(global int *x) { *x = 1; }
        kernel void plain(global int *x) { wide(x); }";
    let outcome = compiler(Model::Skl).build(Input::Source(source.as_bytes()), &options(""));
    assert_eq!(
        outcome.log,
        "warning: the kernel `wide` requires sub-groups of 64, and the device's sizes are [8, 16], so it is left out\n"
    );
    let program = succeeded(outcome);
    let names: Vec<&str> = program.executable().unwrap().kernels.iter().map(|kernel| &*kernel.info.name).collect();
    assert_eq!(names, ["plain"]);
}
