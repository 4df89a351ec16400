//! `cruller completions` and `cruller manual`.

use crate::sandbox::{Sandbox, finish};

#[test]
fn bash_completes_commands_and_values() {
    let here = Sandbox::new();
    here.write("cruller.bash", here.cruller("completions bash").succeeds());
    let complete = |words: &str| {
        let script = format!(
            "source cruller.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _cruller cruller ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        finish(here.command("bash").args(["-c", &script])).succeeds()
    };
    assert_eq!(complete("cruller dis"), "disasm\n");
    assert_eq!(complete("cruller build --emit r"), "raw\n");
}

#[test]
fn one_page_has_every_command_with_its_options() {
    let page = Sandbox::new().cruller("manual").succeeds();
    for part in [".TH cruller 1", ".SS run", ".SS exec", r"\-\-emit", r"\-\-i915"] {
        assert!(page.contains(part), "no `{part}` in {page}");
    }
}

#[test]
fn a_commands_own_help_starts_with_its_summary() {
    let here = Sandbox::new();
    let overview = here.cruller("--help").succeeds();
    let listed = overview.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 5, "{overview}");
    for (name, summary) in commands.into_iter().filter(|&(name, _)| name != "help") {
        let help = here.cruller(&format!("{name} -h")).succeeds();
        assert_eq!(help.lines().next(), Some(summary.trim()));
    }
}
