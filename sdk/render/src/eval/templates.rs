//! Other templates: includes, imports, and inheritance.

use std::collections::BTreeMap;
use std::mem;
use std::rc::Rc;

use super::scope::Scope;
use super::{Evaluator, Position, Special};
use crate::error::Result;
use crate::python::Object;
use crate::syntax::{self, Block, Expr, Name, Template};

/// What asking the host for a template counts as.
const STEPS_PER_LOAD: usize = 500;
/// Roughly what a byte of source takes up once parsed.
const TREE_BYTES_PER_BYTE: usize = 8;

pub(super) struct File {
    pub name: String,
    template: Rc<Template>,
    /// Without context a file is imported once, and its importers share its variables.
    module: Option<Object>,
}

/// A template that is being rendered, together with those that it extends.
#[derive(Default)]
pub(super) struct Page {
    scope: Rc<Scope>,
    /// Each block's versions and their files, the overriding one first.
    blocks: BTreeMap<Name, Vec<(Rc<Block>, u32)>>,
    parent: Option<u32>,
    /// After `extends`, only the parent writes.
    pub is_muted: bool,
}

impl Evaluator<'_> {
    pub(super) fn add_file(&mut self, name: &str, source: &str, first_line: u32) -> Result<u32> {
        let file = self.files.len() as u32;
        let (template, failure) = match syntax::parse(source, first_line, self.whitespace) {
            Ok(template) => (template, None),
            Err(failure) => (Template::default(), Some(failure)),
        };
        self.files.push(File { name: name.to_owned(), template: Rc::new(template), module: None });
        if let Some((line, message)) = failure {
            return Err(self.fail_at(Position { file, line }, message));
        }
        self.heap.allocate(source.len() * TREE_BYTES_PER_BYTE).map(|()| file)
    }

    /// Blames a line in another file, with the current one as its caller.
    pub fn fail_at(&mut self, position: Position, message: String) -> String {
        self.callers.push(mem::replace(&mut self.at, position));
        message
    }

    /// The first of the templates that `names` gives, or else the message that none exists.
    fn find(&mut self, names: &Expr, scope: &Rc<Scope>) -> Result<Result<u32>> {
        let names = match self.evaluate(names, scope)? {
            list @ (Object::List(_) | Object::Tuple(_)) => self.heap.items(&list)?,
            single => vec![single],
        };
        let mut missing = "the list of templates is empty".to_owned();
        for name in &names {
            self.heap.scan(name)?;
            let path = resolve(name.str()?, &self.files[self.at.file as usize].name)?;
            self.heap.visit(self.files.len())?;
            if let Some(file) = self.files.iter().position(|file| file.name == path) {
                return Ok(Ok(file as u32));
            }
            self.heap.steps(STEPS_PER_LOAD)?;
            match self.host.template(&path)? {
                Some(source) => return self.add_file(&path, &source, 1).map(Ok),
                None => missing = format!("there is no template `{}`", path.escape_debug()),
            }
        }
        Ok(Err(missing))
    }

    pub(super) fn run_file(&mut self, file: u32, scope: Rc<Scope>) -> Result<()> {
        let outer = mem::replace(&mut self.page, Page { scope: scope.clone(), ..Page::default() });
        self.run_with_parents(file, &scope)?;
        self.page = outer;
        Ok(())
    }

    fn run_with_parents(&mut self, file: u32, scope: &Rc<Scope>) -> Result<()> {
        let template = self.files[file as usize].template.clone();
        self.heap.steps(template.blocks.len())?;
        for block in &template.blocks {
            self.page.blocks.entry(block.name.clone()).or_default().push((block.clone(), file));
        }
        self.enter(file)?;
        self.run(&template.body, scope)?;
        if let Some(parent) = self.page.parent.take() {
            self.page.is_muted = false;
            self.run_with_parents(parent, scope)?;
        }
        self.leave();
        Ok(())
    }

    /// The scope that `file` starts in. Without context, `tpldir` and its kin are the file's own.
    fn scope_for(&self, file: u32, with_context: bool, scope: &Rc<Scope>) -> Result<Rc<Scope>> {
        if with_context {
            return Ok(self.snapshot(scope)?.child());
        }
        let (name, given) = (&self.files[file as usize].name, Rc::<Scope>::default());
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        given.set("tplfile", name.as_str().into());
        given.set("tpldir", if folder.is_empty() { "." } else { folder }.into());
        given.set("tpldot", folder.replace('/', ".").into());
        Ok(given.child())
    }

    pub(super) fn include(
        &mut self,
        names: &Expr,
        ignore_missing: bool,
        with_context: bool,
        scope: &Rc<Scope>,
    ) -> Result<()> {
        match self.find(names, scope)? {
            Ok(file) => self.run_file(file, self.scope_for(file, with_context, scope)?),
            Err(_) if ignore_missing => Ok(()),
            Err(missing) => Err(missing),
        }
    }

    pub(super) fn import(
        &mut self,
        name: &Expr,
        with_context: bool,
        scope: &Rc<Scope>,
    ) -> Result<Object> {
        let file = self.find(name, scope)??;
        if !with_context && let Some(module) = &self.files[file as usize].module {
            return Ok(module.clone());
        }
        let scope = self.scope_for(file, with_context, scope)?;
        let output = self.capture(&mut |this| this.run_file(file, scope.clone()))?;
        let module = Object::from(Special::Module(self.hold(&scope)?, output));
        if !with_context {
            self.files[file as usize].module = Some(module.clone());
        }
        Ok(module)
    }

    pub(super) fn import_names(
        &mut self,
        module: &Expr,
        names: &[(Name, Name)],
        scope: &Rc<Scope>,
    ) -> Result<()> {
        let module = self.evaluate(module, scope)?;
        self.heap.steps(names.len())?;
        for (name, alias) in names {
            let missing = || {
                Object::Undefined(format!("the imported template does not export `{name}`").into())
            };
            scope.set(alias.clone(), self.attribute(&module, name)?.unwrap_or_else(missing));
        }
        Ok(())
    }

    pub(super) fn extend(&mut self, name: &Expr, scope: &Rc<Scope>) -> Result<()> {
        let parent = self.find(name, scope)??;
        self.page.is_muted = true;
        match self.page.parent.replace(parent) {
            Some(_) => Err("a template can extend only one other".into()),
            None => Ok(()),
        }
    }

    pub(super) fn block_tag(&mut self, block: &Block, scope: &Rc<Scope>) -> Result<()> {
        if self.page.is_muted {
            return Ok(());
        }
        let scope = if block.scoped { self.snapshot(scope)? } else { self.page.scope.child() };
        self.run_block(&block.name, 0, &scope)
    }

    pub(super) fn block_text(&mut self, name: &Name, level: usize) -> Result<Object> {
        let scope = self.page.scope.child();
        Ok(self.capture(&mut |this| this.run_block(name, level, &scope))?.text.into())
    }

    fn run_block(&mut self, name: &Name, level: usize, scope: &Rc<Scope>) -> Result<()> {
        let version = self.page.blocks.get(name).and_then(|versions| versions.get(level));
        let (block, file) = version.cloned().ok_or("there is no such block to render")?;
        scope.set("super", Special::Block(name.clone(), level + 1).into());
        self.enter(file)?;
        self.run(&block.body, scope)?;
        self.leave();
        Ok(())
    }
}

/// The path from the roots of `name`, which starts from the folder of `current` if it starts
/// with `./` or `../`.
fn resolve(name: &str, current: &str) -> Result<String> {
    let mut parts: Vec<&str> = Vec::new();
    if name.starts_with("./") || name.starts_with("../") {
        parts.extend(current.split('/'));
        parts.pop();
    }
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or("a template's path cannot leave the roots")?),
            part => parts.push(part),
        }
    }
    Ok(parts.join("/"))
}
