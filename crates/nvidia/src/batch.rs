//! Several commands on one stream, with one wait at the end.

use cruller_runtime::device::{Batcher, Failure, Side, Step};

use crate::buffer::{Buffer, Rows, send_rows};
use crate::device::Gpu;
use crate::launch::Kernel;

impl Batcher for Gpu {
    fn takes_transfers(&self) -> bool {
        true
    }

    fn run(&self, steps: &[Step<'_>]) -> Result<(), Failure> {
        // What launches need until the stream has passed them.
        let mut blocks = Vec::new();
        self.context()?.run(|cuda| {
            steps.iter().try_for_each(|step| match *step {
                Step::Launch(kernel, ref launch) => {
                    blocks.push_mut(Kernel::of(kernel).block(launch)?).send(cuda, launch)
                }
                Step::Fill { buffer, ref range, pattern } => Buffer::of(buffer).send_fill(cuda, range.clone(), pattern),
                Step::Copy { to, from, extent } => send_rows(cuda, rows(to, extent), rows(from, extent), extent),
            })
        })
    }
}

fn rows(side: Side<'_>, extent: [usize; 3]) -> Rows {
    match side {
        Side::Host(memory, layout) => Rows::on_host(memory, layout, extent),
        Side::Buffer(buffer, layout) => Buffer::of(buffer).rows(layout),
    }
}
