//! The driver as a guest in a process that forks, or makes many queues. `guest.c` holds the cases.

use crate::loader::{run, with_program};

fn passes(case: &str) {
    assert_eq!(with_program("guest.c", |program| run(program.arg(case))), "done\n");
}

#[test]
fn a_forked_child_uses_its_parents_queue_or_its_own() {
    passes("forks");
}

#[test]
fn a_child_hears_that_a_running_command_stayed_with_its_parent() {
    passes("forks_while_busy");
}

#[test]
fn threads_do_not_multiply_with_queues() {
    passes("many_queues");
}
