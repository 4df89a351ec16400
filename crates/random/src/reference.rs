//! Asks gcc what kernels should compute.

use std::fmt::Write;
use std::process::Command;
use std::{fs, io};

use crate::kernel::{GROUP, GROUPS, Kernel, SLOTS};

/// Each work-item's slots, then the two totals as one.
pub const RESULT_WORDS: usize = GROUPS * GROUP * SLOTS + 1;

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
    let words: Vec<u64> = output.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
    Ok(words.chunks(RESULT_WORDS).map(<[u64]>::to_vec).collect())
}

fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr))))
}

fn program(kernels: &[Kernel]) -> Result<String, std::fmt::Error> {
    let mut text = format!("{}static ulong out[{RESULT_WORDS}];\n", include_str!("reference.h"));
    let mut main = String::new();
    for kernel @ Kernel { seed, table_type, code, .. } in kernels {
        let inputs: String = kernel.inputs.iter().map(|word| format!("{word}UL,")).collect();
        writeln!(text, "{code}static const ulong in{seed}[] __attribute__((aligned(128))) = {{{inputs}}};")?;
        let args =
            format!("out, in{seed}, (uint *)&out[{RESULT_WORDS} - 1], {}u, *({table_type} *)in{seed}", kernel.salt());
        writeln!(text, "static void run{seed}(void) {{ k{seed}({args}); }}")?;
        writeln!(main, "memset(out, 0, sizeof out); launch(run{seed}, {GROUPS}); fwrite(out, sizeof out, 1, stdout);")?;
    }
    Ok(format!("{text}int main(void) {{\n{main}}}\n"))
}
