//! `make install` and the packages, made from the tests' own build. `packaging/test.sh` tries release builds.

use std::os::unix::fs::symlink;

use cruller_testkit::paths::{built, in_checkout};

use crate::sandbox::{CRULLER, Sandbox, finish};

/// A sandbox whose folder `build` stands for `target/release`.
fn with_build() -> Sandbox {
    let here = Sandbox::new();
    std::fs::create_dir(here.path("build")).unwrap();
    for file in [CRULLER.into(), built("libcruller.so"), built("libcruller_vi915.so")] {
        symlink(&file, here.path("build").join(file.file_name().unwrap())).unwrap();
    }
    here
}

#[test]
fn an_installed_tree_runs_a_program_and_goes_without_a_trace() {
    let here = with_build();
    let make = |target| {
        let places = [("BUILD", "build"), ("DESTDIR", "a stage")];
        let places = places.map(|(name, folder)| format!("{name}={}", here.path(folder).display()));
        finish(here.command("make").arg("-C").arg(in_checkout("")).args([target, "PREFIX=/opt/c"]).args(places))
            .succeeds()
    };
    make("install");
    assert_eq!(here.read("a stage/etc/OpenCL/vendors/cruller.icd"), b"/opt/c/lib/cruller/libcruller.so\n");
    let listed = finish(here.command(here.path("a stage/opt/c/bin/cruller")).args(["exec", "clinfo", "-l"])).succeeds();
    assert!(listed.contains("Cruller Software GPU"), "{listed}");
    make("uninstall");
    assert_eq!(finish(here.command("find").args(["a stage", "-type", "f"])).succeeds(), "");
}

#[test]
fn the_programs_that_cargo_installs_are_the_whole_product() {
    let here = Sandbox::new();
    let libraries = [env!("CARGO_BIN_EXE_libcruller-opencl"), env!("CARGO_BIN_EXE_libcruller-i915")];
    for program in libraries.into_iter().chain([CRULLER]).map(std::path::Path::new) {
        std::fs::copy(program, here.path("").join(program.file_name().unwrap())).unwrap();
    }
    finish(here.command("cc").arg(in_checkout("examples/saxpy.c")).args(["-lOpenCL", "-o", "saxpy"])).succeeds();
    let run = |words: &[&str]| finish(here.command(here.path("cruller")).args(words).arg("./saxpy")).succeeds();
    assert!(run(&["check"]).starts_with("y[999] = 1999 on Cruller Software GPU"));
    let with_i915 = run(&["exec", "--i915"]);
    assert!(with_i915.starts_with("y[999] = 1999") && !with_i915.contains("Software"), "{with_i915}");
    let run_by_mistake = finish(&mut here.command(libraries[0]));
    assert_eq!((run_by_mistake.code, run_by_mistake.stderr.starts_with("This is a library")), (Some(2), true));
}

#[test]
fn the_debian_package_registers_the_driver() {
    let here = with_build();
    finish(here.command(in_checkout("packaging/deb.sh")).args(["build", "."]).env("DPKG_DEB_COMPRESSOR_LEVEL", "1"))
        .succeeds();
    finish(here.command("sh").args(["-c", "dpkg-deb --raw-extract cruller_*.deb root"])).succeeds();
    let link = here.path("root/etc/OpenCL/vendors/cruller.icd").read_link().unwrap();
    let registered = String::from_utf8(here.read(&format!("root{}", link.display()))).unwrap();
    assert!(here.path(&format!("root{}", registered.trim())).exists(), "{registered}");
    assert!(String::from_utf8(here.read("root/DEBIAN/control")).unwrap().contains("Depends: libc6"));
    assert!(here.path("root/usr/share/doc/cruller/docs/running/install.md").exists());
}

#[test]
fn with_the_wheel_pyopencl_needs_no_registered_driver() {
    let here = with_build();
    let wheel = finish(here.command(in_checkout("packaging/wheel.py")).args(["build", "."])).succeeds();
    // A copy of PyOpenCL stands for its being in the same environment.
    let install = ["-m", "pip", "install", "-q", "--no-index", "--target", "site", wheel.trim()];
    finish(here.command("python3").args(install)).succeeds();
    let copy = "import pyopencl, shutil; shutil.copytree(pyopencl.__path__[0], 'site/pyopencl', dirs_exist_ok=True)";
    finish(here.command("python3").args(["-c", copy])).succeeds();
    let mut example = here.command("python3");
    example.arg(in_checkout("examples/saxpy.py")).env("PYTHONPATH", "site").env("OCL_ICD_VENDORS", here.path("build"));
    assert!(finish(&mut example).succeeds().starts_with("y[999] = 1999 on "));
}
