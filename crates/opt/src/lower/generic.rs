//! Gives each access through a generic pointer of unknown space one arm for each space that it may have.

use cruller_ir::{Builder, Function, Op, Space, Type};

use super::origins::{FunctionOrigins, Origin};
use crate::edit::{expand, first_that_holds, result_types};

/// Says whether there was such an access.
pub fn dispatch(func: &mut Function, origins: &FunctionOrigins, spaces: &[Space]) -> bool {
    let mut found = false;
    expand(func, |builder, data| {
        let pointer = data.op.access().map(|_| data.args[0])?;
        origins.of(&builder.func, pointer).filter(|&origin| origin == Origin::Tagged)?;
        found = true;
        let results = result_types(&builder.func, data);
        let test = |builder: &mut Builder, space| builder.op(Op::InSpace(space), &[pointer]);
        Some(first_that_holds(builder, spaces, &results, test, |builder, space| {
            let mut args = data.args.clone();
            args[0] = builder.typed(Op::SpaceCast, &[pointer], Type::Ptr(space));
            builder.multi(data.op, &args, &results)
        }))
    });
    found
}
