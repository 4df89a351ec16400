//! `cruller asm` and `cruller disasm`.

use crate::sandbox::Sandbox;

const END: &str = "(W) send (8|M0) null r127 0x27 0x02000010 {EOT}\n";

#[test]
fn text_and_bytes_go_round() {
    let text = format!("again:\nadd (8|M0) r2.0<1>:f r3.0<8;8,1>:f 1.5:f\n(f0.0) while (8|M0) again\n{END}");
    for model in ["ivb", "hsw", "chv", "0x1912"] {
        let here = Sandbox::with("a.asm", &text);
        here.cruller(&format!("asm a.asm --model {model} -o a.bin")).succeeds();
        here.write("b.asm", here.cruller(&format!("disasm a.bin --model {model}")).succeeds());
        here.cruller(&format!("asm b.asm --model {model} -o b.bin")).succeeds();
        assert_eq!(here.read("a.bin").len(), 48);
        assert_eq!(here.read("a.bin"), here.read("b.bin"));
    }
}

#[test]
fn a_broken_rule_fails_both_commands_on_its_own_models() {
    let here = Sandbox::with("a.asm", "nop\nmov (8|M0) r2.0<1>:df r4.0<8;8,1>:f\n");
    let refused = here.cruller("asm a.asm --model bxt -o a.bin");
    refused.fails_with("a.asm:2: error: in 64-bit operations");
    assert!(!here.path("a.bin").exists());
    here.cruller("asm a.asm --model skl -o a.bin").succeeds();
    let listed = here.cruller("disasm a.bin --model bxt");
    listed.fails_with("a.bin: byte 16: error:");
    assert!(listed.stdout.contains("r2.0<1>:df"));
}

#[test]
fn advice_warns_unless_strict() {
    let here = Sandbox::with("a.asm", "cmp (8|M0) (eq)f0.0 null<1>:d r3.0<8;8,1>:d 0:d\n");
    let lenient = here.cruller("asm a.asm -o a.bin");
    assert!(lenient.stderr.contains("a.asm:1: warning:") && lenient.code == Some(0), "{}", lenient.stderr);
    here.cruller("asm a.asm --strict -o a.bin").fails_with("[cmp-type]");
}

#[test]
fn bad_input_is_explained() {
    let here = Sandbox::with("a.asm", "mov (8|M0) r2.0<1>:f\n");
    here.cruller("asm a.asm -o a.bin").fails_with("a.asm:1:21: expected a register");
    here.cruller("disasm missing.bin").fails_with("cannot read missing.bin");
    for (bytes, complaint) in [
        (&[0x7f; 16][..], "at byte 0: 0x7f is not a valid opcode"),
        (&[1, 0, 0], "the code ends inside an instruction"),
        (&[0; 32], "holds no instructions"),
        (b"\x7fELF", "is an ELF file"),
    ] {
        here.write("a.bin", bytes);
        here.cruller("disasm a.bin").fails_with(complaint);
    }
}
