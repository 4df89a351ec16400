//! Asks gcc what kernels should compute.

use std::fmt::Write;
use std::process::Command;
use std::{fs, io};

use crate::kernel::Kernel;

/// Compiles them all at once, which shares the cost of starting gcc.
pub fn results(kernels: &[Kernel]) -> io::Result<Vec<Vec<u64>>> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    fs::write(path("common.h"), include_str!("common.h"))?;
    fs::write(path("main.c"), program(kernels).map_err(io::Error::other)?)?;
    let flags =
        ["-w", "-fsigned-char", "-ffp-contract=off", "-fno-strict-aliasing", "-ftrack-macro-expansion=0", "-pipe"];
    run(Command::new("gcc").args(flags).arg(path("main.c")).arg("-lm").arg("-o").arg(path("main")))?;
    let output = run(&mut Command::new(path("main")))?;
    let mut words = output.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    Ok(kernels.iter().map(|kernel| words.by_ref().take(kernel.result_words()).collect()).collect())
}

fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr))))
}

fn program(kernels: &[Kernel]) -> Result<String, std::fmt::Error> {
    let (mut text, mut main) = (include_str!("reference.h").to_owned(), String::new());
    for kernel @ Kernel { seed, table_type, code, shape, .. } in kernels {
        let (inputs, words): (String, _) =
            (kernel.inputs.iter().map(|word| format!("{word}UL,")).collect(), kernel.result_words());
        writeln!(text, "{code}static const ulong in{seed}[] __attribute__((aligned(128))) = {{{inputs}}};")?;
        writeln!(text, "static ulong out{seed}[{words}];")?;
        let args = format!(
            "out{seed}, in{seed}, (uint *)&out{seed}[{words} - 1], {}u, *({table_type} *)in{seed}",
            kernel.salt()
        );
        writeln!(text, "static void run{seed}(void) {{ k{seed}({args}); }}")?;
        let sizes = [shape.global, shape.local, shape.offset].map(|[x, y, z]| format!("{{{x}, {y}, {z}}}")).join(", ");
        writeln!(
            main,
            "launch(run{seed}, (struct Shape){{{sizes}}}); fwrite(out{seed}, sizeof out{seed}, 1, stdout);"
        )?;
    }
    Ok(format!("{text}int main(void) {{\n{main}}}\n"))
}
