//! What one of these libraries says to someone who runs it. No loader has run then, so it makes bare system calls.

#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".globl _start",
    ".hidden _start",
    "_start:",
    "mov eax, {write}",
    "mov edi, {standard_error}",
    "lea rsi, [rip + 2f]",
    "lea rdx, [rip + 3f]",
    "sub rdx, rsi",
    "syscall",
    "mov eax, {exit}",
    "mov edi, {bad_usage}",
    "syscall",
    "2: .ascii \"This is a library, which `cruller exec` gives to other programs.\\n\"",
    "3:",
    write = const 1,
    exit = const 60,
    standard_error = const 2,
    bad_usage = const 2,
);
