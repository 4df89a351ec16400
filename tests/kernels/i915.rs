//! The hardware path, on the virtual i915 device. Each test runs itself again with that library preloaded.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use cruller_compiler::Input;
use cruller_intel::{Problem, SelfTest};
use cruller_runtime::device::{Device, DeviceKind, SharedKind};
use cruller_runtime::{
    ArgValue, Context, Error, HostMemory, Kernel, Memory, MemoryFlags, Queue, SharedRequest, WorkSize,
};
use cruller_testkit::paths::{built, in_checkout};
use cruller_testkit::{Engine, Model, Program, Setup};

use crate::corpus::files;
use crate::{graphs, images, sizes, unified};

/// Set in the process that has the virtual device.
const INSIDE: &str = "CRULLER_TEST_INSIDE";

pub fn with_virtual_device(program: impl AsRef<Path>, model: Model, faults: &str, cache: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.env("LD_PRELOAD", built("libcruller_vi915.so")).env("CRULLER_MODEL", model.name());
    command.env("CRULLER_I915_FAULTS", format!("errata=all,{faults}")).env("CRULLER_CACHE_DIR", cache);
    command
}

pub fn text(output: &Output) -> String {
    format!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr))
}

/// Runs `body` in one new process for each setting of the faults, all with one cache, and gives what they printed.
/// Inside those processes it gives `None`.
pub fn inside(model: Model, faults: &[impl AsRef<str>], body: impl FnOnce()) -> Option<Vec<String>> {
    if let Some(wanted) = std::env::var_os(INSIDE) {
        if wanted == model.name() {
            body();
        }
        return None;
    }
    let (test, cache) = (std::thread::current().name().unwrap().to_owned(), tempfile::tempdir().unwrap());
    let run = |faults: &str| {
        let mut command = with_virtual_device(std::env::current_exe().unwrap(), model, faults, cache.path());
        let output = command.args([&test, "--exact", "--nocapture"]).env(INSIDE, model.name()).output().unwrap();
        let text = text(&output);
        assert!(output.status.success() && text.contains("1 passed"), "{model} with faults `{faults}`:\n{text}");
        text
    };
    Some(faults.iter().map(|faults| run(faults.as_ref())).collect())
}

pub fn probe() -> Result<Arc<dyn Device>, Problem> {
    cruller_intel::probe(SelfTest::Remembered).pop().expect("the virtual device has a node").device
}

pub fn build(model: Model, device: &Arc<dyn Device>, input: Input<'_>, options: &str) -> Program {
    Program::build(Setup::new(model, Engine::Jit), device.clone(), input, options).unwrap()
}

/// Every third request is interrupted, and on Gen7 the buffers move between batches.
pub fn everything_runs(model: Model) {
    inside(model, &["interrupt=3"], || {
        let device = probe().unwrap();
        assert_eq!(device.info().kind, DeviceKind::Gpu);
        for (name, file) in files().iter().filter(|(_, file)| file.suits(Setup::new(model, Engine::Jit))) {
            assert_eq!(file.check(&build(model, &device, file.input(), file.options())), Ok(()), "{name}");
        }
        images::check(&build(model, &device, Input::Source(images::SOURCE.as_bytes()), ""));
        host_memory_is_used_in_place(&device);
        graphs::check(&device);
        let from_source =
            |source: &str, options: &str| build(model, &device, Input::Source(source.as_bytes()), options);
        sizes::groups_of(if model == Model::Byt { 512 } else { 1024 }, from_source);
        if device.info().shared_virtual_memory {
            sizes::large_buffers(from_source);
            unified::check(&from_source(unified::SOURCE, ""));
        }
    });
}

const COUNT: &str = "kernel void count(global uchar *x) { x[get_global_id(0)] += get_global_id(0) + 1; }";

/// Builds a kernel in a new context, and runs it on the argument that `make` gives.
fn count<T>(
    device: &Arc<dyn Device>,
    make: impl FnOnce(&Arc<Context>, &Kernel) -> Result<T, Error>,
) -> Result<(Arc<Queue>, T), Error> {
    let context = Context::new(device.clone());
    let (queue, program) = (Queue::new(&context), cruller_runtime::Program::from_source(&context, COUNT));
    program.build(&[], "")?;
    let kernel = Kernel::new(&program, "count")?;
    let made = make(&context, &kernel)?;
    let launch = cruller_runtime::Command::launch(&queue, &kernel, WorkSize { global: &[64], ..WorkSize::default() })?;
    let profile = queue.run(launch)?.profile()?;
    assert!(profile.started < profile.ended && profile.ended - profile.started < 60_000_000_000);
    Ok((queue, made))
}

fn pass(kernel: &Kernel, buffer: Arc<Memory>) -> Result<Arc<Memory>, Error> {
    kernel.set_arg(0, ArgValue::Memory(&buffer)).map(|()| buffer)
}

fn host_memory_is_used_in_place(device: &Arc<dyn Device>) {
    // It straddles two pages.
    let host = HostMemory::allocate(8192, 4096).unwrap();
    let wrap =
        |context: &Arc<Context>| Memory::buffer(context, MemoryFlags::USE_HOST, 128, Some(host.slice(4032, 128)));
    count(device, |context, kernel| pass(kernel, wrap(context)?)).unwrap();
    assert!(host.to_vec().into_iter().eq([0; 4032].into_iter().chain(1..=64).chain([0; 4096])));

    if device.info().shared_virtual_memory {
        let (_, pointer) = count(device, |context, kernel| {
            let whole = context.allocate_shared(SharedRequest::new(SharedKind::Virtual, 100))?;
            let inner = context.find_shared(whole.address() + 3).unwrap();
            kernel.set_arg(0, ArgValue::Shared(inner)).map(|()| whole)
        })
        .unwrap();
        assert!(pointer.host().unwrap().slice(2, 66).to_vec().into_iter().eq((0..=64).chain([0])));
    }
}

/// Counts in three contexts. Each gives the right result or an error, which is printed, and the last must work.
fn count_thrice() {
    let device = probe().unwrap();
    for attempt in 1..=3 {
        match count(&device, |context, kernel| pass(kernel, Memory::buffer_from(context, &[0; 64])?)) {
            Ok((queue, buffer)) => assert!(queue.read(&buffer).unwrap().into_iter().eq(1..=64)),
            Err(error) if attempt < 3 => println!("error {}: {error}", error.code()),
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn a_hang_fails_one_launch() {
    for model in Model::ALL {
        // The first process's hang is in the self-test, which tries again. The others remember its result.
        let Some(printed) = inside(model, &["hang=1", "hang=1", "hang=2"], count_thrice) else { continue };
        let errors: Vec<_> =
            printed.iter().map(|text| text.matches("error -5: the kernel hung the GPU").count()).collect();
        assert_eq!(errors, [0, 1, 1], "{model}: {printed:?}");
    }
}

#[test]
fn a_chain_of_launches_takes_few_batches_and_a_hang_among_them_is_reported() {
    let chain = || println!("outcome {:?}", graphs::chain(&probe().unwrap(), 500).map_err(|error| error.code()));
    // The hang shows whether that many batches were sent. A busy machine makes them shorter, so the bound is loose.
    let Some(printed) = inside(Model::Skl, &["hang=250", "hang=5"], chain) else { return };
    assert!(printed[0].contains("outcome Ok(())") && printed[1].contains("outcome Err(-5)"), "{printed:?}");
}

#[test]
fn a_forked_child_is_refused_and_leaves_its_parents_objects_alone() {
    inside(Model::Skl, &[""], || {
        let device = probe().unwrap();
        let (queue, buffer) =
            count(&device, |context, kernel| pass(kernel, Memory::buffer_from(context, &[0; 64])?)).unwrap();
        // SAFETY: the child calls only the driver, whose threads are idle, and then ends at once.
        if unsafe { libc::fork() } == 0 {
            let refusals = [queue.read(&buffer).err(), Memory::buffer_from(queue.context(), &[0; 4]).err()];
            drop((queue, buffer));
            // SAFETY: it runs none of the parent's exit handlers.
            unsafe { libc::_exit(refusals.iter().any(|refusal| refusal.as_ref().map(Error::code) != Some(-5)).into()) };
        }
        let mut status = -1;
        // SAFETY: the pointer is to an `int`.
        unsafe { libc::wait(&mut status) };
        assert_eq!(status, 0);
        assert!(queue.read(&buffer).unwrap().into_iter().eq(1..=64));
    });
}

#[test]
fn exhausted_memory_fails_one_call() {
    // One model that relocates, and one that pins and snoops.
    for model in [Model::Hsw, Model::Bxt] {
        let faults: Vec<_> = (0..=6).map(|request| format!("memory={request}")).collect();
        let Some(printed) = inside(model, &faults, count_thrice) else { continue };
        let errors: Vec<_> =
            printed.iter().map(|text| text.matches("error -4: out of device memory").count()).collect();
        assert_eq!(errors, [0, 1, 1, 1, 1, 1, 1], "{model}: {printed:?}");
    }
}

#[test]
fn an_endless_kernel_is_reset_and_its_queue_goes_on() {
    let source = format!("{COUNT} kernel void spin(volatile global int *x) {{ while (*x == 0); }}");
    inside(Model::Skl, &["watchdog=3000"], || {
        let program = build(Model::Skl, &probe().unwrap(), Input::Source(source.as_bytes()), "");
        let buffer = program.buffer(&[0u8; 4]);
        let error = program.try_run("spin", WorkSize { global: &[1], ..WorkSize::default() }, &[&buffer]).unwrap_err();
        assert!(error.contains("the GPU was reset"), "{error}");
        program.run("count", &[4], None, &[&buffer]);
        assert_eq!(buffer.read(), [1, 2, 3, 4]);
    });
}

#[test]
fn the_self_test_decides_what_is_listed_and_is_remembered() {
    let cache = tempfile::tempdir().unwrap();
    let cruller = |subcommand, faults| {
        let output = with_virtual_device(env!("CARGO_BIN_EXE_cruller"), Model::Ivb, faults, cache.path())
            .arg(subcommand)
            .output()
            .unwrap();
        (output.status.success(), text(&output))
    };
    let is_listed = |faults| cruller("devices", faults).1.contains("Intel Ivy Bridge GT2");

    // Without the command parser, the writes that make local memory are dropped.
    let (healthy, report) = cruller("doctor", "parser=0");
    assert!(!healthy && report.contains("failed the self-test") && report.contains("Linux 4.2"), "{report}");
    assert!(!is_listed("parser=0"));
    let (healthy, report) = cruller("doctor", "");
    assert!(healthy && report.contains("PCI id 0x0162") && report.contains("passed the self-test"), "{report}");
    // The test is not run again, or this would be seen to hang.
    assert!(is_listed("") && !cruller("devices", "hang=1").1.contains("GPU reset"));
}

#[test]
fn video_surfaces_are_shared_both_ways() {
    let directory = tempfile::tempdir().unwrap();
    let (source, client) = (in_checkout("tests/kernels/sharing.c"), directory.path().join("sharing"));
    let compiled = Command::new("cc")
        .arg(source)
        .args(["-Wall", "-lOpenCL", "-lva", "-lva-drm", "-o"])
        .arg(&client)
        .output()
        .unwrap();
    assert!(compiled.status.success(), "{}", text(&compiled));
    // The `i965` driver ends with Gen9, and `iHD` does not start on the virtual Gen11.
    for model in Model::ALL.into_iter().filter(|model| ![Model::Icl, Model::Ehl].contains(model)) {
        let mut command = with_virtual_device(&client, model, "", directory.path());
        let output =
            command.env("OCL_ICD_VENDORS", built("libcruller.so")).env("LIBVA_DRIVER_NAME", "i965").output().unwrap();
        assert!(output.status.success(), "{model}: {}", text(&output));
    }
}
