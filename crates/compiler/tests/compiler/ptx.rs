//! PTX cannot run without a GPU, so NVIDIA's assembler judges it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use cruller_compiler::{Backend, Code, Compiler, Input, Machine};

use crate::{options, succeeded};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn modules(input: Input, option_text: &str) -> Vec<String> {
    let mut compiler = Compiler::new(Machine { backend: Backend::Ptx, target: cruller_ptx::target() });
    compiler.cache = None;
    let program = succeeded(compiler.build(input, &options(option_text)));
    let text = |kernel: &cruller_compiler::Kernel| match &kernel.code {
        Code::Ptx(code) => code.text.clone(),
        _ => panic!("not PTX"),
    };
    program.executable().unwrap().kernels.iter().map(text).collect()
}

fn assemble(name: &str, text: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.ptx"), text).unwrap();
    let path = format!("{}:{ROOT}/target/venv/bin", env::var("PATH").unwrap());
    let mut ptxas = Command::new("ptxas");
    ptxas.env("PATH", path).current_dir(folder.path()).args(["-arch=sm_90", "-O0", "--warning-as-error", "k.ptx"]);
    let output = ptxas.output().expect("ptxas is missing: .ci/run installs it");
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn ptxas_takes_the_benchmark_and_the_kernel_tests() {
    for folder in ["bench/kernels", "tests/kernels"] {
        for path in fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_some_and(|extension| extension == "cl") {
                let (name, text) = (path.to_str().unwrap(), fs::read_to_string(&path).unwrap());
                let option_text = text.lines().find_map(|line| line.strip_prefix("//! options ")).unwrap_or("");
                modules(Input::File { path: name, text: text.as_bytes() }, option_text)
                    .iter()
                    .for_each(|ptx| assemble(name, ptx));
            }
        }
    }
}

#[test]
fn ptxas_takes_every_kind_of_image() {
    let shapes = [("1d", ""), ("1d_buffer", ""), ("1d_array", "2"), ("2d", "2"), ("2d_array", "4"), ("3d", "4")];
    for (shape, lanes) in shapes {
        let sampled = if shape == "1d_buffer" { "0".into() } else { format!("read_imagef(in, s, (float{lanes})0.5f)") };
        let source = format!(
            "kernel void k(read_only image{shape}_t in, write_only image{shape}_t out, sampler_t s, int{lanes} at) {{
                write_imagef(out, at, read_imagef(in, at) + {sampled});
                write_imagei(out, at + 1, read_imagei(in, at));
            }}"
        );
        assemble(shape, &modules(Input::Source(source.as_bytes()), "")[0]);
    }
}

#[test]
fn ptxas_takes_blocks_of_images() {
    let source = "kernel void k(read_only image2d_t in, write_only image2d_t out, int2 at) {
        intel_sub_group_block_write(out, at, intel_sub_group_block_read(in, at));
    }";
    assemble("blocks", &modules(Input::Source(source.as_bytes()), "")[0]);
}

#[test]
fn the_text_is_as_it_was_and_holds_none_of_the_users() {
    let source =
        "kernel void secret(global float4 *x, float a) { x[get_local_id(0)] *= sub_group_broadcast(a * x->x, 1); }";
    let text = modules(Input::Source(source.as_bytes()), "").remove(0);
    assert!(!text.contains("secret"));
    insta::assert_snapshot!(text);
}

#[test]
fn a_sub_group_barrier_under_a_branch_makes_its_lanes_meet() {
    let source = "kernel void k(global int *o, local int *t) {
        int i = get_sub_group_local_id();
        if (get_sub_group_id() == 0) { t[i] = o[i]; sub_group_barrier(CLK_LOCAL_MEM_FENCE); o[i] = t[31 - i]; }
        if (o[i] == 0) mem_fence(CLK_GLOBAL_MEM_FENCE);
    }";
    let text = modules(Input::Source(source.as_bytes()), "-cl-std=CL3.0").remove(0);
    assert_eq!((text.matches("bar.warp.sync").count(), text.contains("activemask")), (1, false), "{text}");
    assemble("barrier", &text);
}

#[test]
fn lanes_that_part_under_a_branch_meet_before_they_shuffle() {
    let source = "kernel void k(global int *o, global int *lock) {
        if (get_sub_group_id() % 2 == 0) {
            int ticket = 0;
            if (get_sub_group_local_id() == 0)
                do ticket = *lock; while (atomic_cmpxchg(lock, ticket, ticket + 1) != ticket);
            o[get_global_id(0)] = sub_group_broadcast(ticket, 0);
        }
    }";
    let text = modules(Input::Source(source.as_bytes()), "-cl-std=CL3.0").remove(0);
    let before_shuffle = &text[..text.find("shfl.sync").unwrap()];
    let its_block = before_shuffle.rsplit(":\n").next().unwrap();
    assert!(its_block.trim_start().starts_with("bar.warp.sync"), "{text}");
    assemble("meeting", &text);
}

#[test]
fn ptxas_takes_subroutines_and_more_parameters_than_cuda_passes() {
    let source = "typedef struct { int cells[2000]; } Table;
        int pick(global int *from, int at) { return from[at] * sub_group_shuffle(at, 1) + get_global_size(0); }
        kernel void k(global int *o, Table table, int last) { o[0] = table.cells[o[1]] + pick(o, last) + pick(o, 3); }";
    for options in ["-cl-std=CL3.0", "-cl-std=CL3.0 -cl-opt-disable"] {
        let text = modules(Input::Source(source.as_bytes()), options).remove(0);
        assert!(text.starts_with(".version 6.2\n") && text.contains("params[4096]"), "{text}");
        assemble(options, &text);
    }
}

#[test]
fn shifts_and_masks_that_are_one_instruction_become_it() {
    for (ty, value, instruction) in [
        ("uint", "x >> 16 & 0xff", "prmt.b32 .*, 0, 0x4442;"),
        ("uint", "rotate(x & 0xff00ff00, 8u) | rotate(x & 0xff00ff, 24u)", "prmt.b32 .*, 0x123;"),
        ("uint", "x << 24 | y >> 8", "prmt.b32 .*, 0x4321;"),
        ("ulong", "rotate(x, 45ul)", "shf.l.wrap.b32 .*, 13;"),
        ("uint", "x & y | z & (x ^ y)", "lop3.b32 .*, 0xe8;"),
        ("ulong", "x & y | z & (x ^ y)", "lop3.b32 .*, 0xe8;"),
    ] {
        let source = format!("kernel void k(global {ty} *out, {ty} x, {ty} y, {ty} z) {{ *out = {value}; }}");
        let text = modules(Input::Source(source.as_bytes()), "").remove(0);
        let (start, end) = instruction.split_once(".*").unwrap();
        assert!(text.lines().any(|line| line.contains(start) && line.ends_with(end)), "{value}: {text}");
        assemble(value, &text);
    }
}

#[test]
fn the_loads_of_an_unrolled_loop_share_an_address_and_extend_their_own_signs() {
    let source = "kernel void k(global int *out, global short *in, int n) {
        int i = get_global_id(0), sum = 0;
        for (int k = 0; k < n; k++) sum += in[i + k];
        out[i] = sum;
    }";
    let text = modules(Input::Source(source.as_bytes()), "").remove(0);
    // Loops of sixteen, four and one.
    assert_eq!(text.matches("ld.global.s16").count(), 16 + 4 + 1, "{text}");
    // One for each loop and one for the store.
    assert_eq!(text.matches("mul.wide.s32").count(), 3 + 1, "{text}");
    assemble("loop", &text);
}
