//! The rules for making and using types.

use cruller_ir::{ImageAccess, Scalar, Space};

use super::checker::Checker;
use crate::diagnostic::Result;
use crate::limits;
use crate::options::Version;
use crate::session::Session;
use crate::source::Loc;
use crate::types::{Layout, Qualified, Type};

/// A pointer as the source spells it: without an address space, it points to the default one.
pub(crate) fn pointer_to(checker: &mut Checker, mut pointee: Qualified) -> Type {
    let default = if checker.dialect.generic_space { Space::Generic } else { Space::Private };
    pointee.qualifiers.space.get_or_insert(default);
    checker.unit.types.pointer_to(pointee)
}

pub(crate) fn array_of(checker: &mut Checker, element: Type, length: Option<u32>, loc: Loc) -> Result<Type> {
    let layout = require_complete(checker, element, loc)?;
    checked_size(checker.session, u128::from(length.unwrap_or(0)) * u128::from(layout.size), loc)?;
    Ok(checker.unit.types.array_of(element, layout, length))
}

pub(crate) fn require_complete(checker: &mut Checker, ty: Type, loc: Loc) -> Result<Layout> {
    checker.unit.types.layout(ty).ok_or_else(|| match ty {
        Type::Block(_) => checker.error(loc, "only a variable can be a block"),
        _ => checker.error(loc, format!("the type `{}` is incomplete", checker.show(ty))),
    })
}

pub(crate) fn require_complete_or_void(checker: &mut Checker, ty: Type, loc: Loc) -> Result<()> {
    if ty == Type::Void { Ok(()) } else { require_complete(checker, ty, loc).map(drop) }
}

/// Fails if the device, or the version of the language, lacks the type.
pub(crate) fn require_available(checker: &mut Checker, ty: Type, loc: Loc) -> Result<()> {
    let message = match ty {
        Type::Number(Scalar::Double, _) | Type::Atomic(Scalar::Double) if !checker.dialect.double => {
            format!("`{}` needs `cl_khr_fp64`, which the device does not support", checker.show(ty))
        }
        Type::Image { access: ImageAccess::ReadWrite, .. } if checker.dialect.version < Version::V2_0 => {
            "a `read_write` image needs `-cl-std=CL2.0` or `-cl-std=CL3.0`".into()
        }
        _ => return Ok(()),
    };
    Err(checker.error(loc, message))
}

pub(crate) fn checked_size(session: &mut Session, bytes: u128, loc: Loc) -> Result<u32> {
    if bytes > limits::OBJECT_BYTES.into() {
        return Err(session.error(loc, format!("this type exceeds the limit of {} bytes", limits::OBJECT_BYTES)));
    }
    Ok(bytes as u32)
}
