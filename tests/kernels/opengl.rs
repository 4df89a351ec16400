//! Sharing with Mesa's OpenGL, with no window.

use std::process::Command;

use cruller_testkit::paths::{built, in_checkout};

#[test]
fn objects_that_opencl_filled_are_drawn() {
    let directory = tempfile::tempdir().unwrap();
    let (source, client) = (in_checkout("tests/kernels/opengl.c"), directory.path().join("opengl"));
    let succeeds = |command: &mut Command| {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    };
    succeeds(Command::new("cc").arg(source).args(["-Wall", "-lOpenCL", "-lEGL", "-lOpenGL", "-o"]).arg(&client));
    for api in ["gl", "es"] {
        let mut command = Command::new(&client);
        command.arg(api).env("OCL_ICD_VENDORS", built("libcruller.so")).env("LIBGL_ALWAYS_SOFTWARE", "1");
        succeeds(command.env("XDG_CACHE_HOME", directory.path()));
    }
}
