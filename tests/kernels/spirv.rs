//! The kernel files after a trip through the SPIR-V that Cruller writes.

use cruller_compiler::{Compiler, Input, Options, Stage};
use cruller_testkit::file::KernelFile;
use cruller_testkit::{Engine, Model, Program, Route, Setup, rebuilt};

use crate::corpus::files;
use crate::images;

fn compiler(model: Model) -> Compiler {
    let mut compiler = Compiler::new(cruller_intel::machine(model));
    compiler.cache = None;
    compiler
}

fn build(model: Model, file: &KernelFile) -> Result<cruller_compiler::Program, String> {
    Route::Direct.build(&compiler(model), file.input(), &Options::parse(file.options(), Stage::Compile).unwrap())
}

/// Tries each file that suits all of `models`.
#[track_caller]
fn check_files(models: &[Model], check: impl Fn(&KernelFile) -> Result<(), String>) {
    let suits = |file: &KernelFile| models.iter().all(|&model| file.suits(Setup::new(model, Engine::Jit)));
    let failure = |(name, file): (String, KernelFile)| Some(format!("{name}: {}", check(&file).err()?));
    let failures: Vec<_> = files().into_iter().filter(|(_, file)| suits(file)).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn written_for_other_drivers() {
    for model in [Model::Skl, Model::Hsw] {
        let setup = Setup { route: Route::SpirV, ..Setup::new(model, Engine::Jit) };
        check_files(&[model], |file| file.check(&setup.try_build(file.input(), file.options())?));
        images::check(&setup.build(images::SOURCE, ""));
    }
}

/// Each of these needs a capability or an extension of its own.
#[test]
fn optional_instructions_are_valid_and_read_back() {
    let source = "kernel void k(global int *o, global atomic_half *h, global atomic_double *d, global atomic_long *l,
                                read_only image2d_t from, write_only image2d_t to) {
        int x = o[get_global_id(0)];
        x += sub_group_non_uniform_reduce_mul(x) + sub_group_clustered_reduce_logical_or(x & 8, 2);
        x += sub_group_clustered_rotate(x, 1, 4) + sub_group_ballot(x & 1).x + bit_reverse(x);
        x += work_group_reduce_mul(x) + work_group_scan_inclusive_logical_xor(x) + work_group_broadcast(x, 1, 0);
        atomic_fetch_max(d, 2.0), atomic_fetch_min(l, 2l), atomic_store(h, atomic_load(h) + atomic_fetch_add(h, 1.h));
        uchar2 read = intel_sub_group_media_block_read_uc2((int2)0, 8, 2, from);
        intel_sub_group_media_block_write_ui((int2)0, 8, 1, read.y + x, to);
    }";
    let options = Options::parse("-cl-std=CL3.0", Stage::Compile).unwrap();
    Route::SpirV.build(&compiler(Model::Skl), Input::Source(source.as_bytes()), &options).unwrap();
}

/// What a program's binary compiles to. A launch's own code is made that way, so it must agree with the binary's code.
fn rebuilt_alike(first: &cruller_compiler::Program) -> Result<cruller_compiler::Program, String> {
    let second = rebuilt(&compiler(Model::Skl), first)?;
    let [one, other] = [first, &second].map(|program| program.executable().unwrap());
    let differing = one.kernels.iter().zip(&other.kernels).find(|(one, other)| one.info != other.info);
    if let Some((one, other)) = differing {
        return Err(format!("{:?} became {:?}", one.info, other.info));
    }
    assert!(one.data == other.data && one.kernels.len() == other.kernels.len());
    Ok(second)
}

#[test]
fn a_binary_compiles_to_the_same_kernels_and_data() {
    let setup = Setup::new(Model::Skl, Engine::Jit);
    check_files(&[Model::Skl], |file| {
        file.check(&Program::load(setup, setup.device(), rebuilt_alike(&build(Model::Skl, file)?)?)?)
    });
}

#[test]
fn pipes_and_child_kernels_are_kept_in_binaries_and_refused_to_other_drivers() {
    let piped = "kernel void k(read_only pipe int2 from, write_only pipe int2 to) {
        int2 packet;
        reserve_id_t place = work_group_reserve_write_pipe(to, 1);
        if (read_pipe(from, &packet) == 0) write_pipe(to, place, 0, &packet);
        work_group_commit_write_pipe(to, place);
    }";
    let nested = "kernel void k(global int *x, int depth, queue_t queue) {
        if (depth) enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(2), ^{ k(x, depth - 1, queue); });
        atomic_inc(x);
    }";
    let (compiler, options) = (compiler(Model::Skl), Options::parse("-cl-std=CL2.0", Stage::Compile).unwrap());
    for (source, what) in [(piped, "pipes"), (nested, "device-side queues")] {
        let input = Input::Source(source.as_bytes());
        rebuilt_alike(&Route::Direct.build(&compiler, input, &options).unwrap()).unwrap();
        let refusal = format!("error: {what} cannot be written as SPIR-V for other drivers\n");
        assert_eq!(compiler.spirv(input, &options), (None, refusal));
    }
}

/// Those that test for a feature have been preprocessed for the first device.
#[test]
fn a_binary_moves_between_pointer_widths() {
    for [from, to] in [[Model::Hsw, Model::Skl], [Model::Skl, Model::Hsw]] {
        check_files(&[from, to], |file| {
            let setup = Setup::new(to, Engine::Jit);
            file.check(&Program::load(setup, setup.device(), rebuilt(&compiler(to), &build(from, file)?)?)?)
        });
    }
}
