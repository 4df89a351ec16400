//! What one module's text says: the names that it defines, imports and mentions.

use std::collections::{HashMap, HashSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMod, Meta, Type, UseTree, Visibility};

/// A path as it is written, such as `super::queue::Event`.
pub type Segments = Vec<String>;

/// A function in an `impl` block that is not of a trait.
pub struct Method {
    pub owner: Segments,
    pub statements: usize,
}

#[derive(Default)]
pub struct Module {
    pub defined: HashSet<String>,
    /// What each `use` brings into sight, by the name that it has here.
    pub aliases: HashMap<String, Vec<Segments>>,
    /// The paths before each `::*`.
    pub globs: Vec<Segments>,
    /// The paths in code and in private `use`s. To re-export a name is not to mention it.
    pub mentions: HashSet<Segments>,
    pub methods: Vec<Method>,
}

impl Module {
    /// Reads a module's items, and returns the `mod`s among them too. Unit tests are left out.
    pub fn read(items: Vec<Item>) -> (Self, Vec<ItemMod>) {
        let mut module = Self::default();
        let mut children = Vec::new();
        for item in items {
            match item {
                Item::Mod(child) if is_for_tests(&child.attrs) => {}
                Item::Mod(child) => children.push(child),
                item => {
                    module.define(&item);
                    module.visit_item(&item);
                }
            }
        }
        (module, children)
    }

    fn define(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => &item.ident,
            Item::Enum(item) => &item.ident,
            Item::Fn(item) => &item.sig.ident,
            Item::Static(item) => &item.ident,
            Item::Struct(item) => &item.ident,
            Item::Trait(item) => &item.ident,
            Item::Type(item) => &item.ident,
            Item::Union(item) => &item.ident,
            Item::Macro(item) => match &item.ident {
                Some(name) => name,
                None => return self.define_from_tokens(item.mac.tokens.clone()),
            },
            _ => return,
        };
        self.defined.insert(name.to_string());
    }

    /// Macros are not expanded. One that is handed `struct Name` is taken to define `Name`.
    fn define_from_tokens(&mut self, tokens: TokenStream) {
        const KEYWORDS: [&str; 6] = ["const", "enum", "fn", "static", "struct", "type"];
        let words: Vec<_> = tokens.into_iter().map(|token| token.to_string()).collect();
        let definitions = words.windows(2).filter(|pair| KEYWORDS.contains(&pair[0].as_str()));
        self.defined.extend(definitions.map(|pair| pair[1].clone()));
    }

    /// Finds whatever looks like a path among a macro's tokens.
    fn mention_tokens(&mut self, tokens: TokenStream) {
        let mut path = Segments::new();
        let mut punctuation = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(_) if punctuation == "." => {} // a field or a method
                TokenTree::Ident(name) => {
                    if punctuation != "::" {
                        self.mentions.insert(std::mem::take(&mut path));
                    }
                    path.push(name.to_string());
                }
                TokenTree::Group(group) => self.mention_tokens(group.stream()),
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }
        self.mentions.insert(path);
    }

    fn import(&mut self, tree: &UseTree, mut path: Segments, visibility: &Visibility) {
        let (name, rename) = match tree {
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
            UseTree::Glob(_) => return self.globs.push(path),
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, visibility);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, path.clone(), visibility));
            }
        };
        if name != "self" {
            path.push(name.to_string());
        }
        if matches!(visibility, Visibility::Inherited) {
            self.mentions.insert(path.clone());
        }
        let alias = rename.unwrap_or_else(|| path.last().unwrap().clone());
        self.aliases.entry(alias).or_default().push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Segments::new(), &item.vis);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.insert(segments(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.mention_tokens(call.tokens.clone());
    }

    fn visit_item_impl(&mut self, block: &ItemImpl) {
        if let (None, Type::Path(owner)) = (&block.trait_, &*block.self_ty) {
            for item in &block.items {
                if let ImplItem::Fn(function) = item {
                    let statements = function.block.stmts.len();
                    self.methods.push(Method { owner: segments(&owner.path), statements });
                }
            }
        }
        visit::visit_item_impl(self, block);
    }
}

fn segments(path: &syn::Path) -> Segments {
    path.segments.iter().map(|segment| segment.ident.to_string()).collect()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        _ => false,
    })
}
