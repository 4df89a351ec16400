fn main() {
    // The dispatch table must name our functions, not the loader's of the same names.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic");
    // Our threads may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
