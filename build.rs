//! Links the programs in src/libraries as shared libraries, with the flags that crates/icd/build.rs explains.

fn main() {
    let exports = concat!("-Wl,--version-script=", env!("CARGO_MANIFEST_DIR"), "/src/libraries/exports.map");
    for library in ["libcruller-opencl", "libcruller-i915"] {
        for flag in ["-shared", exports, "-Wl,-Bsymbolic", "-Wl,-z,nodelete"] {
            println!("cargo::rustc-link-arg-bin={library}={flag}");
        }
    }
    println!("cargo::rerun-if-changed=src/libraries/exports.map");
}
