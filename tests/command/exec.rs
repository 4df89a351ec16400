//! `cruller exec` and `cruller devices`.

use std::process::Command;

use crate::sandbox::{CRULLER, Sandbox, finish};

/// The command in `bin/`, with stand-ins for the libraries in `lib/cruller/`.
fn installed(libraries: &[&str]) -> Sandbox {
    let here = Sandbox::with_command();
    libraries.iter().for_each(|name| here.write(&format!("lib/cruller/{name}"), ""));
    here
}

#[test]
fn the_program_gets_the_driver_and_gives_its_exit_status() {
    let here = installed(&["libcruller.so", "libcruller_vi915.so"]);
    let script = "echo $OCL_ICD_VENDORS $LD_PRELOAD $CRULLER_MODEL \"$0\"; exit 7";
    let mut command = here.installed_cruller();
    let ran = finish(command.args(["exec", "--i915", "-m", "hsw", "--", "sh", "-c", script, "-cl-as is"]));
    let lib = here.path("lib/cruller").canonicalize().unwrap();
    assert_eq!(ran.stdout, format!("{0}/libcruller.so {0}/libcruller_vi915.so 0x0412 -cl-as is\n", lib.display()));
    assert_eq!(ran.code, Some(7));
}

#[test]
fn dpcpp_is_told_to_accept_the_platform_unless_the_user_has_a_list() {
    let here = installed(&["libcruller.so"]);
    let list = |command: &mut Command| finish(command.args(["exec", "printenv", "SYCL_DEVICE_ALLOWLIST"])).succeeds();
    assert_eq!(list(here.installed_cruller().env_remove("SYCL_DEVICE_ALLOWLIST")), "BackendName:opencl\n");
    assert_eq!(list(here.installed_cruller().env("SYCL_DEVICE_ALLOWLIST", "DeviceType:gpu")), "DeviceType:gpu\n");
}

#[test]
fn what_is_missing_is_named() {
    let here = installed(&["libcruller.so"]);
    let exec = |words: &[&str]| finish(here.installed_cruller().arg("exec").args(words));
    exec(&["--i915", "true"]).fails_with("libcruller_vi915.so is not beside");
    exec(&["./nothing"]).fails_with("cannot run ./nothing");
}

#[test]
fn the_software_gpu_is_listed_as_the_environment_asks() {
    let here = Sandbox::new();
    let devices = |model| finish(here.command(CRULLER).arg("devices").env("CRULLER_MODEL", model));
    let listing = devices("ivb").succeeds();
    let software = &listing[listing.find("Software").expect(&listing)..];
    assert!(software.contains("32 bits"), "{listing}");
    devices("tgl").fails_with("CRULLER_MODEL: unknown GPU model `tgl`");
}
