use std::collections::HashSet;

use cruller_ir::Target;

use super::{Body, Flags, find, index, missing_feature, overloads};
use crate::{Options, compile_builtins};

fn full_target() -> Target {
    Target::with_features(&[
        "cl_khr_fp16",
        "cl_khr_fp64",
        "cl_khr_int64_base_atomics",
        "cl_khr_subgroups",
        "cl_khr_subgroup_ballot",
        "cl_khr_subgroup_non_uniform_vote",
        "cl_khr_subgroup_shuffle",
        "cl_khr_subgroup_shuffle_relative",
        "cl_intel_subgroups",
        "cl_intel_subgroups_short",
        "__opencl_c_generic_address_space",
        "__opencl_c_images",
        "__opencl_c_pipes",
        "__opencl_c_device_enqueue",
        "cl_intel_media_block_io",
        "__opencl_c_read_write_images",
        "__opencl_c_work_group_collective_functions",
    ])
    .with_derived_features()
}

fn keys(name: &str, target: &Target) -> Vec<String> {
    overloads(name, target).iter().map(|overload| overload.key().to_string()).collect()
}

#[test]
fn no_two_overloads_share_a_key() {
    let (target, mut seen) = (full_target(), HashSet::new());
    for key in index::names().flat_map(|name| keys(name, &target)) {
        assert!(seen.insert(key.clone()), "{key} is defined twice");
    }
}

#[test]
fn a_vector_conversion_repeats_the_scalar_one() {
    let target = full_target();
    let vector = overloads("convert_int4_sat_rte", &target).pop().unwrap();
    let Body::Lanes(scalar) = vector.body(&target, Flags::default()) else { panic!("not lane by lane") };
    assert_eq!(vector.key().to_string(), "convert_int4_sat_rte(double4)");
    assert_eq!(scalar.key().to_string(), "convert_int_sat_rte(double)");
    assert!(find(&scalar.key(), &target).is_some());
}

#[test]
fn the_target_decides_what_is_offered() {
    let small = Target { pointer_bits: 32, ..Target::with_features(&[]) };
    assert_eq!(keys("cross", &small), ["cross(float3, float3)", "cross(float4, float4)"]);
    assert!(keys("vload_half", &small).contains(&"vload_half(uint, global half *)".to_owned()));
    assert_eq!(missing_feature("convert_double2", &small), Some("cl_khr_fp64"));
    assert_eq!(missing_feature("intel_sub_group_shuffle", &small), Some("cl_intel_subgroups"));
    assert_eq!(missing_feature("sin", &small), None);
}

/// Lane-by-lane overloads have no text of their own, so they are left out.
fn compile_all(target: &Target, options: &Options) {
    for name in index::names() {
        let written = overloads(name, target).into_iter().filter(|overload| overload.row.scalar().is_none());
        let keys: Vec<_> = written.map(|overload| overload.key()).collect();
        let module = compile_builtins(&keys, options, target).unwrap_or_else(|error| panic!("{name}: {error}"));
        for function in module.functions.values() {
            cruller_ir::verify(function, &module.functions, target).unwrap_or_else(|fault| panic!("{name}: {fault}"));
        }
    }
}

#[test]
fn every_overload_compiles() {
    compile_all(&full_target(), &Options::default());
}

#[test]
fn every_overload_compiles_for_a_small_target_with_every_option() {
    let mut target = Target { pointer_bits: 32, ..full_target() };
    let lacking = ["cl_khr_fp", "generic", "pipes", "enqueue"];
    target.features.retain(|feature| !lacking.iter().any(|part| feature.contains(part)));
    let options =
        Options { unsafe_math: true, finite_math: true, correctly_rounded_divide_sqrt: true, ..Options::default() };
    compile_all(&target, &options);
}
