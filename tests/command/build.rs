//! `cruller build`.

use cruller_compiler::Compiler;
use cruller_hw::Model;

use crate::sandbox::Sandbox;

const TWO_KERNELS: &str = "
kernel void first(global int *x) { x[get_global_id(0)] = VALUE; }
kernel void second(global float *x) { x[get_global_id(0)] *= 2; }";

#[test]
fn raw_bytes_disassemble_to_the_listing() {
    let here = Sandbox::with("k.cl", TWO_KERNELS);
    for model in Model::ALL {
        let build = format!("build k.cl -DVALUE=123456 -cl-std=CL1.2 -Werror --model {model} --kernel first");
        let listing = here.cruller(&format!("{build} --emit asm")).succeeds();
        here.cruller(&format!("{build} --emit raw -o k.bin")).succeeds();
        let (title, body) = listing.split_once('\n').unwrap();
        assert!(title.starts_with(&format!("// first: {model}, SIMD")), "{title}");
        assert!(body.contains("123456") || body.contains("0x1E240"), "{body}");
        let (source, code): (Vec<&str>, Vec<&str>) =
            body.split_inclusive('\n').partition(|line| line.starts_with("//"));
        let line = format!("// k.cl:2: {}\n", TWO_KERNELS.lines().nth(1).unwrap());
        assert_eq!(source, [line]);
        assert_eq!(here.cruller(&format!("disasm k.bin --strict --model {model}")).succeeds(), code.concat());
        here.write("k.asm", listing);
        here.cruller(&format!("asm k.asm --model {model} -o again.bin")).succeeds();
        assert_eq!(here.read("again.bin"), here.read("k.bin"));
    }
}

#[test]
fn a_binary_loads_with_its_kernels() {
    let here = Sandbox::with("k.cl", format!("#include <value.h>\n{TWO_KERNELS}"));
    std::fs::create_dir(here.path("some headers")).unwrap();
    here.write("some headers/value.h", "#define VALUE 3");
    let mut command = here.command(crate::sandbox::CRULLER);
    crate::sandbox::finish(command.args(["build", "k.cl", "-I", "some headers", "-m", "hsw", "-o", "k.bin"]))
        .succeeds();
    let program = Compiler::new(cruller_intel::machine(Model::Hsw)).load(&here.read("k.bin")).unwrap();
    let names: Vec<&str> = program.executable().unwrap().kernels.iter().map(|kernel| &*kernel.info.name).collect();
    assert_eq!(names, ["first", "second"]);
    here.cruller("run k.bin").fails_with("k.bin is a program binary");
}

#[test]
fn spirv_is_valid_and_runs() {
    let source = r#"kernel void k(global uint *x, float2 by) { printf("%v2hlf %u\n", by * 2, x[0] + 7); }"#;
    let here = Sandbox::with("k.cl", source);
    for _ in 0..2 {
        here.cruller("build k.cl --emit spirv -o k.spv").succeeds();
    }
    here.cruller("build k.cl -o k.spv").fails_with("would overwrite a source");
    crate::sandbox::finish(here.command("spirv-val").args(["--target-env", "opencl1.2", "k.spv"])).succeeds();
    assert!(here.cruller("run k.spv zeros=1 1.5,2").succeeds().contains("3.000000,4.000000 7\n"));
    here.cruller("build k.spv --emit spirv -o again.spv").fails_with("SPIR-V already");
    here.cruller("build k.cl --emit spirv").fails_with("name the output file");
}

#[test]
fn text_covers_every_kernel_unless_one_is_named() {
    let here = Sandbox::with("k.cl", TWO_KERNELS);
    let all = here.cruller("build k.cl -D VALUE --emit ir").succeeds();
    let one = here.cruller("build k.cl -D VALUE --emit ir -k second").succeeds();
    assert!(all.contains("first") && all.contains(&one) && !one.contains("first"), "{all}");
    assert!(here.cruller("build k.cl -D VALUE --emit asm --simd 8").succeeds().contains("// second: skl, SIMD8,"));
}

#[test]
fn the_early_forms_come_before_what_would_fail_or_be_optimised_away() {
    let here = Sandbox::with("k.cl", "kernel void k(global int *x) { int unused = VALUE; }");
    let preprocessed = here.cruller("build k.cl -D VALUE=undeclared --emit preprocessed");
    assert!(preprocessed.succeeds().contains("= undeclared"));
    here.cruller("build k.cl -D VALUE=undeclared --emit front-ir").fails_with("k.cl did not build");
    let shows_value =
        |form| here.cruller(&format!("build k.cl -D VALUE=x[77] --emit {form}")).succeeds().contains("load");
    assert_eq!((shows_value("front-ir"), shows_value("ir")), (true, false));
    here.cruller("build k.cl -D VALUE --emit preprocessed -o k.cl").fails_with("would overwrite a source");
    here.cruller("build k.cl -D VALUE --emit spirv -o k.spv").succeeds();
    here.cruller("build k.spv --emit preprocessed").fails_with("no source to preprocess");
}

#[test]
fn every_form_comes_with_the_warnings() {
    let here = Sandbox::with("k.cl", "#warning careful\nkernel void k() {}");
    for form in ["binary", "spirv", "preprocessed", "front-ir", "ir", "mir", "asm", "raw", "ptx"] {
        let built = here.cruller(&format!("build k.cl --emit {form} -o out"));
        assert_eq!((built.code, built.stderr.matches("warning: ").count()), (Some(0), 1), "{form}: {}", built.stderr);
    }
}

#[test]
fn mistakes_are_explained() {
    let here = Sandbox::with("k.cl", TWO_KERNELS);
    for (options, complaint) in [
        ("-o k.bin", "k.cl:2:"),
        ("--emit ir", "k.cl did not build"),
        ("-D VALUE", "name the output file with -o"),
        ("-D VALUE -cl-turbo -o k.bin", "unknown build option `-cl-turbo`"),
        ("-D VALUE --emit raw -o k.bin", "choose one with --kernel: first, second"),
        ("-D VALUE --emit asm -k third", "no kernel `third`; it has first, second"),
        ("-D VALUE -o missing/k.bin", "cannot write missing/k.bin"),
    ] {
        here.cruller(&format!("build k.cl {options}")).fails_with(complaint);
    }
    assert!(!here.path("k.bin").exists());
}

#[test]
fn a_local_size_shows_its_variant() {
    let here = Sandbox::with("k.cl", "kernel void k(global int *x) { while (x[get_group_id(0)]-- > 9); }");
    let second_line = |shape: &str| {
        let listing = here.cruller(&format!("build k.cl --emit asm {shape}")).succeeds();
        listing.lines().nth(1).unwrap().strip_prefix("// variant: ").map(str::to_owned)
    };
    assert_eq!(second_line("--local 2x2").as_deref(), Some("4 groups of 2x2x1 to a thread"));
    assert_eq!(second_line("--local 1 --global 2").as_deref(), Some("a thread for each work-item"));
    assert_eq!(second_line("--local 64"), None);
}
