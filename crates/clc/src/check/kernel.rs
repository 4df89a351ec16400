//! The rules for kernels, and what the runtime is told about them.

use cruller_ir::{ArgInfo, ArgKind, ArgRole, KernelInfo, Space, TypeQualifiers};
use rustc_hash::FxHashSet;

use super::attributes::Attributes;
use super::checker::Checker;
use super::declarator::Parameter;
use super::specifier::{Specifiers, Spelling};
use crate::ast::FunctionId;
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::options::Version;
use crate::types::{Opaque, Type, Types, WIDEST_ALIGNMENT};

/// Adds what one declaration says about a function that is a kernel.
pub(crate) fn declare(
    checker: &mut Checker,
    id: FunctionId,
    name: Token,
    specifiers: &Specifiers,
    attributes: &Attributes,
) {
    let (function, attributes) = (&checker.unit.functions[id], attributes.kernel());
    let problem = match specifiers.is_kernel || function.kernel.is_some() {
        false if attributes.is_none() => return,
        false => Some("only a kernel can have a work-group, sub-group or vector attribute"),
        true if function.result != Type::Void => Some("a kernel must return `void`"),
        true if function.is_static => Some("a kernel cannot be `static`"),
        true => (checker.text(name.symbol) == "main").then_some("a kernel cannot be called `main`"),
    };
    if let Some(problem) = problem {
        checker.error(name.loc, problem);
    }
    let info = checker.unit.functions[id].kernel.get_or_insert_with(|| {
        Box::new(KernelInfo {
            name: checker.session.text(name.symbol).to_owned(),
            uniform_work_groups: checker.dialect.version < Version::V2_0 || checker.session.options.uniform_work_groups,
            ..KernelInfo::default()
        })
    });
    let Some(attributes) = attributes else { return };
    info.required_work_group_size = attributes.work_group_size.or(info.required_work_group_size);
    info.required_sub_group_size = attributes.sub_group_size.or(info.required_sub_group_size);
    for spelling in &attributes.spellings {
        if !info.attributes.split(' ').any(|known| known == spelling) {
            info.attributes += if info.attributes.is_empty() { "" } else { " " };
            info.attributes += spelling;
        }
    }
}

/// Describes the parameters of a function's definition, if it is a kernel.
pub(crate) fn describe_arguments(checker: &mut Checker, id: FunctionId, parameters: &[Parameter]) {
    if let Some(mut info) = checker.unit.functions[id].kernel.take() {
        info.args = parameters.iter().filter_map(|parameter| argument(checker, parameter).ok()).collect();
        checker.unit.functions[id].kernel = Some(info);
    }
}

fn argument(checker: &mut Checker, parameter: &Parameter) -> Result<ArgInfo> {
    let kind = argument_kind(checker, parameter).map_err(|problem| checker.error(parameter.loc, problem))?;
    let (ty, pointee) = (parameter.ty.ty, checker.unit.types.pointee(parameter.ty.ty));
    if holds(&checker.unit.types, pointee.map_or(ty, |pointee| pointee.ty), Type::is_wide) {
        checker.warning(Lint::Remark, parameter.loc, "`long long` has 128 bits here; the host's is OpenCL's `long`");
    }
    let qualifiers = pointee.map(|pointee| TypeQualifiers {
        is_const: pointee.qualifiers.is_const || pointee.space() == Space::Constant,
        is_restrict: parameter.ty.qualifiers.is_restrict,
        is_volatile: pointee.qualifiers.is_volatile,
    });
    Ok(ArgInfo {
        name: parameter.name.map_or("", |name| checker.text(name.symbol)).to_owned(),
        type_name: type_name(checker, ty, parameter),
        qualifiers: qualifiers.unwrap_or_default(),
        kind,
        role: match ty {
            Type::Pipe { access, .. } => ArgRole::Pipe(access),
            Type::Opaque(Opaque::Queue) => ArgRole::Queue,
            _ => ArgRole::Plain,
        },
    })
}

fn argument_kind(checker: &Checker, parameter: &Parameter) -> std::result::Result<ArgKind, String> {
    let (types, ty) = (&checker.unit.types, parameter.ty.ty);
    let before_2 = checker.dialect.version < Version::V2_0;
    if let Some(pointee) = types.pointee(ty) {
        return match pointee.space() {
            _ if before_2 && pointee.ty.is_pointer() => {
                Err("a kernel cannot take a pointer to a pointer before OpenCL C 2.0".into())
            }
            space @ (Space::Global | Space::Constant) => Ok(ArgKind::Buffer(space)),
            // What is kept behind a `void` pointer may be the widest vector.
            Space::Local if pointee.ty == Type::Void => Ok(ArgKind::Local { align: WIDEST_ALIGNMENT }),
            Space::Local => Ok(ArgKind::Local { align: types.align(pointee) }),
            Space::Private | Space::Generic => {
                Err("a kernel's pointer must point to `global`, `constant` or `local` memory".into())
            }
        };
    }
    let name = type_name(checker, ty, parameter);
    let is_address_sized = matches!(name.as_str(), "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t");
    Ok(match ty {
        Type::Number(_, lanes) if ty != Type::BOOL && !is_address_sized => {
            ArgKind::Value { size: types.size(ty), lanes }
        }
        Type::Wide(_) => ArgKind::Value { size: types.size(ty), lanes: 2 },
        Type::Record(_) if before_2 && holds(types, ty, Type::is_pointer) => {
            return Err("a kernel cannot take a struct or union that holds a pointer before OpenCL C 2.0".into());
        }
        Type::Record(_) => ArgKind::Aggregate { size: types.size(ty), align: types.align(ty.into()) },
        Type::Image { dim, access, depth } => ArgKind::Image { dim, access, depth },
        Type::Sampler => ArgKind::Sampler,
        Type::Pipe { .. } => ArgKind::Buffer(Space::Global),
        Type::Opaque(Opaque::Queue) => ArgKind::Value { size: types.size(ty), lanes: 1 },
        _ => return Err(format!("a kernel cannot take a `{name}`")),
    })
}

/// Whether the type, or any element or member within it, is of the sought kind.
fn holds(types: &Types, ty: Type, is_sought: fn(Type) -> bool) -> bool {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![ty]);
    while let Some(ty) = waiting.pop() {
        match types.innermost(ty) {
            part if is_sought(part) => return true,
            Type::Record(id) if seen.insert(id) => {
                waiting.extend(types.record(id).fields.iter().map(|field| field.ty.ty))
            }
            _ => {}
        }
    }
    false
}

/// The type as the source named it, without qualifiers or spaces.
fn type_name(checker: &Checker, ty: Type, parameter: &Parameter) -> String {
    match (checker.unit.types.pointee(ty), parameter.spelling.filter(|_| ty == parameter.base)) {
        (Some(pointee), _) => type_name(checker, pointee.ty, parameter) + "*",
        (None, Some(Spelling::Typedef(name))) => checker.text(name).to_owned(),
        (None, Some(Spelling::Enum(tag))) => format!("enum {}", checker.text(tag)),
        (None, None) => checker.show(checker.unit.types.packet(ty).unwrap_or(ty)),
    }
}
