//! The table of the built-ins of pipes and of device-side enqueue, whose types the library's signatures cannot have.

use cruller_ir::ImageAccess;

use crate::session::Dialect;
use crate::types::{Opaque, Type};

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    /// With this access, or with any.
    Pipe(Option<ImageAccess>),
    /// A pointer to one of the pipe's packets. The library also gets their size and alignment.
    Packet,
    Value(Type),
    /// A pointer to `clk_event_t`.
    Events,
    /// A block that could be enqueued. The library gets its number.
    Block,
    /// For the library's own signature to judge.
    Other,
}

/// What a built-in takes and gives.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// A list of operands for each number of arguments, and the result's type if that is opaque.
    Listed(&'static [&'static [Operand]], Option<Opaque>),
    EnqueueKernel,
}

impl Form {
    pub(crate) fn named(name: &str, dialect: Dialect) -> Option<Form> {
        Form::of_pipes(name).filter(|_| dialect.pipes).or(Form::of_enqueue(name).filter(|_| dialect.device_enqueue))
    }

    pub(crate) fn of_pipes(name: &str) -> Option<Form> {
        use Operand::{Packet, Pipe, Value};
        const READ: Operand = Pipe(Some(ImageAccess::Read));
        const WRITE: Operand = Pipe(Some(ImageAccess::Write));
        const ID: Operand = Value(Type::Opaque(Opaque::Reservation));
        let alone = ["work_group_", "sub_group_"].iter().find_map(|group| name.strip_prefix(group)).unwrap_or(name);
        Some(match (name, alone) {
            ("read_pipe", _) => Form::Listed(&[&[READ, Packet], &[READ, ID, Value(Type::UINT), Packet]], None),
            ("write_pipe", _) => Form::Listed(&[&[WRITE, Packet], &[WRITE, ID, Value(Type::UINT), Packet]], None),
            (_, "reserve_read_pipe") => Form::Listed(&[&[READ, Value(Type::UINT)]], Some(Opaque::Reservation)),
            (_, "reserve_write_pipe") => Form::Listed(&[&[WRITE, Value(Type::UINT)]], Some(Opaque::Reservation)),
            (_, "commit_read_pipe") => Form::Listed(&[&[READ, ID]], None),
            (_, "commit_write_pipe") => Form::Listed(&[&[WRITE, ID]], None),
            ("is_valid_reserve_id", _) => Form::Listed(&[&[ID]], None),
            ("get_pipe_num_packets" | "get_pipe_max_packets", _) => Form::Listed(&[&[Pipe(None)]], None),
            _ => return None,
        })
    }

    pub(crate) fn of_enqueue(name: &str) -> Option<Form> {
        use Operand::{Block, Events, Other, Value};
        const QUEUE: Operand = Value(Type::Opaque(Opaque::Queue));
        const EVENT: Operand = Value(Type::Opaque(Opaque::DeviceEvent));
        const RANGE: Operand = Value(Type::Opaque(Opaque::Range));
        Some(match name {
            "enqueue_kernel" => Form::EnqueueKernel,
            "enqueue_marker" => Form::Listed(&[&[QUEUE, Value(Type::UINT), Events, Events]], None),
            "get_default_queue" => Form::Listed(&[&[]], Some(Opaque::Queue)),
            "ndrange_1D" | "ndrange_2D" | "ndrange_3D" => {
                Form::Listed(&[&[Other], &[Other; 2], &[Other; 3]], Some(Opaque::Range))
            }
            "create_user_event" => Form::Listed(&[&[]], Some(Opaque::DeviceEvent)),
            "retain_event" | "release_event" | "is_valid_event" => Form::Listed(&[&[EVENT]], None),
            "set_user_event_status" => Form::Listed(&[&[EVENT, Value(Type::INT)]], None),
            "capture_event_profiling_info" => Form::Listed(&[&[EVENT, Value(Type::INT), Other]], None),
            "get_kernel_work_group_size" | "get_kernel_preferred_work_group_size_multiple" => {
                Form::Listed(&[&[Block]], None)
            }
            "get_kernel_sub_group_count_for_ndrange" | "get_kernel_max_sub_group_size_for_ndrange" => {
                Form::Listed(&[&[RANGE, Block]], None)
            }
            _ => return None,
        })
    }
}
