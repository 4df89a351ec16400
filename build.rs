//! Links the programs in src/libraries as shared libraries, with the flags that crates/icd/build.rs explains.
//! Links the command at a fixed address.

fn main() {
    let exports = concat!("-Wl,--version-script=", env!("CARGO_MANIFEST_DIR"), "/src/libraries/exports.map");
    for library in ["libcruller-opencl", "libcruller-i915"] {
        for flag in ["-shared", exports, "-Wl,-Bsymbolic", "-Wl,-z,nodelete"] {
            println!("cargo::rustc-link-arg-bin={library}={flag}");
        }
    }
    // Relocating its 19,000 pointers would take a twelfth of a small kernel's build. The libraries are not affected.
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|env| env == "gnu") {
        println!("cargo::rustc-link-arg-bin=cruller=-no-pie");
    }
    println!("cargo::rerun-if-changed=src/libraries/exports.map");
}
