//! Parses tags. Those that only combine others, such as `import_yaml`, become `set` or a print.

use std::mem;
use std::rc::Rc;

use super::lexer::{Lexer, Token};
use super::tokens::Parser;
use super::{
    Argument, Block, Body, Expr, For, Link, Macro, Name, Statement, Tag, Target, Template,
};
use crate::Whitespace;
use crate::error::Result;
use crate::limits::MAX_TEXT_BYTES;

/// Parses a template, without its last line break as in Jinja. An error comes with its line.
pub(crate) fn parse(
    source: &str,
    first_line: u32,
    whitespace: Whitespace,
) -> std::result::Result<Template, (u32, String)> {
    if source.len() > MAX_TEXT_BYTES {
        return Err((1, format!("the template is larger than {MAX_TEXT_BYTES} bytes")));
    }
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut lexer =
        Lexer::new(source.strip_suffix('\n').unwrap_or(&source), first_line, whitespace);
    lexer.run().map_err(|message| (lexer.line, message))?;
    let mut parser = Parser { tokens: &lexer.tokens, ..Parser::default() };
    match parser.body(&[]) {
        Ok(body) => Ok(Template { body, blocks: parser.blocks }),
        Err(message) => Err((parser.blamed_line.unwrap_or(parser.line()), message)),
    }
}

impl Parser<'_> {
    /// Parses up to the name of a tag among `ends`; without any, to the end of the file.
    fn body(&mut self, ends: &[&str]) -> Result<Body> {
        self.descend()?;
        let opened = self.line();
        if !ends.is_empty() {
            self.eat(":");
            self.expect("%}")?;
        }
        let mut body = Body::new();
        loop {
            let (token, line) = (self.peek(0), self.line());
            self.advance();
            let tag = match token {
                Token::Text(text) => Tag::Text(text.into()),
                Token::Symbol("{{") => self.print("}}")?,
                Token::End => match ends.last() {
                    None => break,
                    Some(end) => {
                        self.blamed_line = Some(opened);
                        return Err(format!("this tag has no `{end}`"));
                    }
                },
                _ if ends.contains(&self.word(0)) => break,
                _ => self.tag(ends.last().copied())?,
            };
            body.push(Statement { line, tag });
        }
        self.nesting -= 1;
        Ok(body)
    }

    fn body_until(&mut self, end: &str) -> Result<Body> {
        let body = self.body(&[end])?;
        self.advance();
        Ok(body)
    }

    /// A body that `break` and `continue` cannot leave.
    fn closed_body(&mut self, end: &str) -> Result<Body> {
        let in_loop = mem::replace(&mut self.in_loop, false);
        let body = self.body_until(end);
        self.in_loop = in_loop;
        body
    }

    fn print(&mut self, close: &str) -> Result<Tag> {
        let value = self.tuple(Self::expression)?;
        self.expect(close).map(|()| Tag::Print(value))
    }

    fn tag(&mut self, awaited: Option<&str>) -> Result<Tag> {
        let name = self.name()?;
        let tag = match &*name {
            "print" => return self.print("%}"),
            "if" => self.conditional(),
            "for" => self.for_loop(),
            "set" => self.set(),
            "with" => self.with(),
            "macro" => self.macro_definition(),
            "call" => self.call_block(),
            "filter" => self.filter_block(),
            "block" => self.block(),
            "include" => self.include(),
            "from" => self.import_names(),
            "import" => self.import(None),
            "import_yaml" => self.import(Some("load_yaml")),
            "import_json" => self.import(Some("load_json")),
            "import_text" => self.import(Some("load_text")),
            "load_yaml" | "load_json" | "load_text" => self.load(name),
            "do" => self.tuple(Self::expression).map(Tag::Do),
            "extends" => self.expression().map(Tag::Extends),
            "break" if self.in_loop => Ok(Tag::Break),
            "continue" if self.in_loop => Ok(Tag::Continue),
            other => Err(misplaced(other, awaited)),
        }?;
        self.expect("%}").map(|()| tag)
    }

    fn conditional(&mut self) -> Result<Tag> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("elif") {
            let condition = self.tuple(Self::expression)?;
            branches.push((condition, self.body(&["elif", "else", "endif"])?));
        }
        Ok(Tag::If(branches, self.otherwise("endif")?))
    }

    fn otherwise(&mut self, end: &str) -> Result<Body> {
        if self.eat("else") { self.body_until(end) } else { self.expect(end).map(|()| Body::new()) }
    }

    fn for_loop(&mut self) -> Result<Tag> {
        let target = self.target()?;
        self.expect("in")?;
        let items = self.tuple(Self::unconditional)?;
        let condition = self.eat("if").then(|| self.expression()).transpose()?;
        let recursive = self.eat("recursive");
        let in_loop = mem::replace(&mut self.in_loop, true);
        let body = self.body(&["else", "endfor"])?;
        self.in_loop = in_loop;
        let otherwise = self.otherwise("endfor")?;
        Ok(Tag::For(Rc::new(For { target, items, condition, recursive, body, otherwise })))
    }

    fn target(&mut self) -> Result<Target> {
        let first = self.single_target()?;
        if self.word(0) != "," {
            return Ok(first);
        }
        let mut targets = vec![first];
        while self.eat(",") && !matches!(self.word(0), ")" | "in" | "=") {
            targets.push(self.single_target()?);
        }
        Ok(Target::Tuple(targets))
    }

    fn single_target(&mut self) -> Result<Target> {
        if self.eat("(") {
            self.descend()?;
            let inner = self.target()?;
            self.nesting -= 1;
            return self.expect(")").map(|()| inner);
        }
        let name = self.name()?;
        Ok(if self.eat(".") { Target::Attribute(name, self.name()?) } else { Target::Name(name) })
    }

    fn set(&mut self) -> Result<Tag> {
        let target = self.target()?;
        let value = match self.word(0) {
            "|" | "%}" => self.filtered_body(Vec::new(), "endset")?,
            _ => self.expect("=").and_then(|()| self.tuple(Self::expression))?,
        };
        Ok(Tag::Set(target, value))
    }

    fn filter_block(&mut self) -> Result<Tag> {
        let first = (self.filter()?, self.line());
        self.filtered_body(vec![first], "endfilter").map(Tag::Print)
    }

    fn load(&mut self, filter: Name) -> Result<Tag> {
        self.expect("as")?;
        let target = self.target()?;
        let load = (Link::Filter(filter, Vec::new()), self.line());
        Ok(Tag::Set(target, self.filtered_body(vec![load], "endload")?))
    }

    fn filtered_body(&mut self, mut filters: Vec<(Link, u32)>, end: &str) -> Result<Expr> {
        while self.eat("|") {
            filters.push((self.filter()?, self.line()));
        }
        Ok(Expr::Chain(Box::new(Expr::Capture(self.closed_body(end)?)), filters))
    }

    fn with(&mut self) -> Result<Tag> {
        let mut assignments = Vec::new();
        while self.word(0) != "%}" && (assignments.is_empty() || self.eat(",")) {
            let target = self.target()?;
            self.expect("=")?;
            assignments.push((target, self.expression()?));
        }
        Ok(Tag::With(assignments, self.body_until("endwith")?))
    }

    fn macro_definition(&mut self) -> Result<Tag> {
        let name = self.name()?;
        let parameters = self.parameters()?;
        Ok(Tag::Set(Target::Name(name.clone()), self.macro_body(name, parameters, "endmacro")?))
    }

    fn call_block(&mut self) -> Result<Tag> {
        let parameters = if self.word(0) == "(" { self.parameters()? } else { Vec::new() };
        let mut call = self.expression()?;
        if let Expr::Chain(_, links) = &mut call
            && let Some((Link::Call(arguments), _)) = links.last_mut()
        {
            let caller = self.macro_body("caller".into(), parameters, "endcall")?;
            arguments.push(Argument::Named("caller".into(), caller));
            return Ok(Tag::Print(call));
        }
        Err("`call` needs a macro and its arguments".into())
    }

    fn parameters(&mut self) -> Result<Vec<(Name, Option<Expr>)>> {
        self.expect("(")?;
        let mut parameters = Vec::new();
        while self.has_item(parameters.len(), ")")? {
            parameters.push((self.name()?, self.eat("=").then(|| self.expression()).transpose()?));
        }
        Ok(parameters)
    }

    fn macro_body(
        &mut self,
        name: Name,
        parameters: Vec<(Name, Option<Expr>)>,
        end: &str,
    ) -> Result<Expr> {
        let outer = mem::take(&mut self.mentions);
        let body = self.closed_body(end)?;
        let mentions = self.mentions;
        self.mentions.varargs |= outer.varargs;
        self.mentions.kwargs |= outer.kwargs;
        Ok(Expr::Macro(Rc::new(Macro { name, parameters, body, mentions })))
    }

    fn block(&mut self) -> Result<Tag> {
        let name = self.name()?;
        let scoped = self.eat("scoped");
        let body = self.closed_body("endblock")?;
        self.eat(&name);
        let block = Rc::new(Block { name, scoped, body });
        self.blocks.push(block.clone());
        Ok(Tag::Block(block))
    }

    fn context_clause(&mut self) -> Option<bool> {
        let with = self.eat_pair("with", "context");
        (with || self.eat_pair("without", "context")).then_some(with)
    }

    fn include(&mut self) -> Result<Tag> {
        Ok(Tag::Include {
            template: self.expression()?,
            ignore_missing: self.eat_pair("ignore", "missing"),
            with_context: self.context_clause().unwrap_or(true),
        })
    }

    fn import(&mut self, filter: Option<&str>) -> Result<Tag> {
        let (line, template) = (self.line(), Box::new(self.expression()?));
        self.expect("as")?;
        let target = Target::Name(self.name()?);
        let mut value =
            Expr::Import { template, with_context: self.context_clause() == Some(true) };
        if let Some(filter) = filter {
            value = value.then(Link::Filter(filter.into(), Vec::new()), line);
        }
        Ok(Tag::Set(target, value))
    }

    fn import_names(&mut self) -> Result<Tag> {
        let template = Box::new(self.expression()?);
        self.expect("import")?;
        let mut names = Vec::new();
        while names.is_empty() || (self.eat(",") && self.word(1) != "context") {
            let name = self.name()?;
            let alias = if self.eat("as") { self.name()? } else { name.clone() };
            names.push((name, alias));
        }
        let with_context = self.context_clause() == Some(true);
        Ok(Tag::From(Expr::Import { template, with_context }, names))
    }
}

fn misplaced(tag: &str, awaited: Option<&str>) -> String {
    let closes = tag.starts_with("end") || matches!(tag, "else" | "elif");
    match awaited {
        _ if matches!(tag, "break" | "continue") => format!("`{tag}` is outside a loop"),
        Some(end) if closes => format!("expected `{end}`, found `{tag}`"),
        None if closes => format!("`{tag}` has no opening tag"),
        _ => format!("there is no tag `{tag}`"),
    }
}
