//! The rules for kernels, and what the runtime is told about them.

use cruller_ir::{ArgInfo, ArgKind, ArgRole, KernelInfo, Space, TypeQualifiers};
use rustc_hash::FxHashSet;

use super::Parser;
use super::declarator::Declarator;
use super::parameter::Parameter;
use super::specifier::{Specifiers, Spelling};
use crate::ast::FunctionId;
use crate::diagnostic::Result;
use crate::lexer::Token;
use crate::lint::Lint;
use crate::options::Version;
use crate::symbol::sym;
use crate::types::{Opaque, Type};

impl Parser<'_, '_> {
    /// Adds what one declaration says about a function that is a kernel.
    pub(super) fn kernel_declaration(
        &mut self,
        id: FunctionId,
        name: Token,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<()> {
        let function = &self.unit.functions[id];
        let attributes = declarator.attributes.kernel();
        let problem = match specifiers.is_kernel || function.kernel.is_some() {
            false if attributes.is_none() => return Ok(()),
            false => Some("only a kernel can have a work-group, sub-group or vector attribute"),
            true if function.result != Type::Void => Some("a kernel must return `void`"),
            true if function.is_static => Some("a kernel cannot be `static`"),
            true => (self.text(name.symbol) == "main").then_some("a kernel cannot be called `main`"),
        };
        if let Some(problem) = problem {
            self.error(name.loc, problem);
        }
        let mut info = self.unit.functions[id].kernel.take().unwrap_or_else(|| {
            Box::new(KernelInfo {
                name: self.text(name.symbol).to_owned(),
                uniform_work_groups: self.dialect.version < Version::V2_0 || self.session.options.uniform_work_groups,
                ..KernelInfo::default()
            })
        });
        if self.at(sym::LBRACE) {
            info.args =
                declarator.parameters.iter().flatten().filter_map(|parameter| self.argument(parameter).ok()).collect();
        }
        if let Some(attributes) = attributes {
            info.required_work_group_size = attributes.work_group_size.or(info.required_work_group_size);
            info.required_sub_group_size = attributes.sub_group_size.or(info.required_sub_group_size);
            for spelling in &attributes.spellings {
                if !info.attributes.split(' ').any(|known| known == spelling) {
                    info.attributes += if info.attributes.is_empty() { "" } else { " " };
                    info.attributes += spelling;
                }
            }
        }
        self.unit.functions[id].kernel = Some(info);
        Ok(())
    }

    fn argument(&mut self, parameter: &Parameter) -> Result<ArgInfo> {
        let kind = self.argument_kind(parameter).map_err(|problem| self.error(parameter.loc, problem))?;
        if self.holds(self.unit.types.pointee(parameter.ty.ty).map_or(parameter.ty.ty, |to| to.ty), Type::is_wide) {
            self.warning(Lint::Remark, parameter.loc, "`long long` has 128 bits here; the host's is OpenCL's `long`");
        }
        let qualifiers = self.unit.types.pointee(parameter.ty.ty).map(|pointee| TypeQualifiers {
            is_const: pointee.qualifiers.is_const || pointee.space() == Space::Constant,
            is_restrict: parameter.ty.qualifiers.is_restrict,
            is_volatile: pointee.qualifiers.is_volatile,
        });
        Ok(ArgInfo {
            name: parameter.name.map_or("", |name| self.text(name.symbol)).to_owned(),
            type_name: self.argument_type_name(parameter.ty.ty, parameter),
            qualifiers: qualifiers.unwrap_or_default(),
            kind,
            role: match parameter.ty.ty {
                Type::Pipe { access, .. } => ArgRole::Pipe(access),
                Type::Opaque(Opaque::Queue) => ArgRole::Queue,
                _ => ArgRole::Plain,
            },
        })
    }

    fn argument_kind(&self, parameter: &Parameter) -> std::result::Result<ArgKind, String> {
        let (types, ty) = (&self.unit.types, parameter.ty.ty);
        let before_2 = self.dialect.version < Version::V2_0;
        if let Some(pointee) = types.pointee(ty) {
            return match pointee.space() {
                _ if before_2 && pointee.ty.is_pointer() => {
                    Err("a kernel cannot take a pointer to a pointer before OpenCL C 2.0".into())
                }
                space @ (Space::Global | Space::Constant) => Ok(ArgKind::Buffer(space)),
                // What is kept behind a `void` pointer may be the widest vector.
                Space::Local => {
                    Ok(ArgKind::Local { align: if pointee.ty == Type::Void { 128 } else { types.align(pointee) } })
                }
                Space::Private | Space::Generic => {
                    Err("a kernel's pointer must point to `global`, `constant` or `local` memory".into())
                }
            };
        }
        let name = self.argument_type_name(ty, parameter);
        let is_address_sized = matches!(name.as_str(), "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t");
        Ok(match ty {
            Type::Number(_, lanes) if ty != Type::BOOL && !is_address_sized => {
                ArgKind::Value { size: types.size(ty), lanes }
            }
            Type::Wide { .. } => ArgKind::Value { size: types.size(ty), lanes: 2 },
            Type::Record(_) if before_2 && self.holds(ty, Type::is_pointer) => {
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

    fn holds(&self, ty: Type, is_sought: fn(Type) -> bool) -> bool {
        let (mut seen, mut waiting) = (FxHashSet::default(), vec![ty]);
        while let Some(ty) = waiting.pop() {
            match self.unit.types.innermost(ty) {
                part if is_sought(part) => return true,
                Type::Record(id) if seen.insert(id) => {
                    waiting.extend(self.unit.types.records[id].fields.iter().map(|field| field.ty.ty));
                }
                _ => {}
            }
        }
        false
    }

    /// The type as the source named it, without qualifiers or spaces.
    fn argument_type_name(&self, ty: Type, parameter: &Parameter) -> String {
        match (self.unit.types.pointee(ty), parameter.spelling.filter(|_| ty == parameter.base)) {
            (Some(pointee), _) => self.argument_type_name(pointee.ty, parameter) + "*",
            (None, Some(Spelling::Typedef(name))) => self.text(name).to_owned(),
            (None, Some(Spelling::Enum(tag))) => format!("enum {}", self.text(tag)),
            (None, None) => self.show(self.unit.types.packet(ty).unwrap_or(ty)),
        }
    }
}
