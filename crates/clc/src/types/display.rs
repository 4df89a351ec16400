//! Types as messages show them.

use cruller_ir::{Pointee, SourceType};

use super::record::RecordKind;
use super::scalar::Sign;
use super::table::{Signature, Types};
use super::ty::Type;
use crate::symbol::Names;

pub(crate) fn display(ty: Type, types: &Types, names: &Names) -> String {
    let show = |ty| display(ty, types, names);
    match ty {
        Type::Void => "void".into(),
        Type::Number(scalar, lanes) => SourceType::Number(scalar, lanes).to_string(),
        Type::Wide(Sign::Signed) => "long long".into(),
        Type::Wide(Sign::Unsigned) => "unsigned long long".into(),
        Type::Atomic(scalar) => Pointee::Atomic(scalar).to_string(),
        Type::Image { dim, access, depth } => SourceType::Image { dim, access, depth }.to_string(),
        Type::Sampler => SourceType::Sampler.to_string(),
        Type::Event => SourceType::Event.to_string(),
        Type::Opaque(opaque) => opaque.name().into(),
        Type::Pipe { access, .. } => format!("{access} pipe {}", show(types.packet(ty).expect("it is a pipe"))),
        Type::Block(id) => {
            let Signature { parameters, result } = types.signature(id);
            let parameters: Vec<_> = parameters.iter().copied().map(show).collect();
            format!("{} (^)({})", show(*result), parameters.join(", "))
        }
        Type::Record(id) => {
            let record = types.record(id);
            let keyword = if record.kind == RecordKind::Union { "union" } else { "struct" };
            match (record.tag, record.typedef_name) {
                (None, Some(name)) => names.get(name).into(),
                (tag, _) => format!("{keyword} {}", tag.map_or("(unnamed)", |tag| names.get(tag))),
            }
        }
        Type::Pointer(_) => {
            let pointee = types.pointee(ty).expect("it is a pointer");
            let constness = if pointee.qualifiers.is_const { " const" } else { "" };
            let volatility = if pointee.qualifiers.is_volatile { " volatile" } else { "" };
            let (qualifiers, name) = (format!("{}{constness}{volatility}", pointee.space()), show(pointee.ty));
            if pointee.ty.is_pointer() { format!("{name} {qualifiers} *") } else { format!("{qualifiers} {name} *") }
        }
        Type::Array(_) => {
            let (mut text, mut rest) = (show(types.innermost(ty)), ty);
            while let Type::Array(id) = rest {
                text += &types.array(id).length.map_or("[]".into(), |length| format!("[{length}]"));
                rest = types.array(id).element;
            }
            text
        }
    }
}
