//! Sharing with Mesa's OpenGL, with no window.

use std::path::{Path, PathBuf};
use std::process::Command;

use cruller_testkit::Model;
use cruller_testkit::paths::{built, in_checkout};

use crate::i915::with_virtual_device;

fn succeeds(command: &mut Command) {
    let output = command.env("OCL_ICD_VENDORS", built("libcruller.so")).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

fn client_in(directory: &Path) -> PathBuf {
    let (source, client) = (in_checkout("tests/kernels/opengl.c"), directory.join("opengl"));
    succeeds(Command::new("cc").arg(source).args(["-Wall", "-lOpenCL", "-lEGL", "-lOpenGL", "-o"]).arg(&client));
    client
}

#[test]
fn objects_that_opencl_filled_are_drawn() {
    let directory = tempfile::tempdir().unwrap();
    let client = client_in(directory.path());
    for api in ["gl", "es"] {
        succeeds(
            Command::new(&client).arg(api).env("LIBGL_ALWAYS_SOFTWARE", "1").env("XDG_CACHE_HOME", directory.path()),
        );
    }
}

#[test]
fn a_texture_of_an_intel_gpu_is_used_in_place() {
    let directory = tempfile::tempdir().unwrap();
    let client = client_in(directory.path());
    // One model for each of Mesa's two drivers.
    for model in [Model::Hsw, Model::Skl] {
        let mut command = with_virtual_device(&client, model, "", directory.path());
        succeeds(command.arg("in-place").env("MESA_SHADER_CACHE_DISABLE", "true"));
    }
}
