//! Jinja's syntax tree, with Salt's extra tags.

mod expression;
mod lexer;
mod statement;
mod tokens;

use std::rc::Rc;

pub(crate) use statement::parse;

use crate::python::{Object, Operator};

pub(crate) type Name = Rc<str>;
pub(crate) type Body = Vec<Statement>;

#[derive(Default)]
pub(crate) struct Template {
    pub body: Body,
    pub blocks: Vec<Rc<Block>>,
}

pub(crate) struct Statement {
    pub line: u32,
    pub tag: Tag,
}

pub(crate) enum Tag {
    Text(Box<str>),
    Print(Expr),
    Do(Expr),
    If(Vec<(Expr, Body)>, Body),
    For(Rc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    With(Vec<(Target, Expr)>, Body),
    Include {
        template: Expr,
        ignore_missing: bool,
        with_context: bool,
    },
    /// Binds the second of each pair of names to the module's variable of the first.
    From(Expr, Vec<(Name, Name)>),
    Extends(Expr),
    Block(Rc<Block>),
}

pub(crate) struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub(crate) struct Block {
    pub name: Name,
    pub scoped: bool,
    pub body: Body,
}

pub(crate) struct Macro {
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expr>)>,
    pub body: Body,
    pub mentions: Mentions,
}

/// A macro takes extra arguments only if its body speaks of them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mentions {
    pub varargs: bool,
    pub kwargs: bool,
}

pub(crate) enum Target {
    Name(Name),
    Attribute(Name, Name),
    Tuple(Vec<Target>),
}

pub(crate) enum Expr {
    Constant(Object),
    Variable(Name, u32),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    /// The condition, then the two outcomes.
    Conditional(Box<[Expr; 3]>),
    /// Whatever associates to the left is flat, so a long `a ~ b ~ ...` needs no recursion.
    Chain(Box<Expr>, Vec<(Link, u32)>),
    /// The text that a body renders, as in `{% set x %}` and `{% filter %}`.
    Capture(Body),
    Macro(Rc<Macro>),
    Import {
        template: Box<Expr>,
        with_context: bool,
    },
}

/// One thing done to the value so far.
pub(crate) enum Link {
    Attribute(Name),
    Item(Expr),
    Slice(Box<[Expr; 3]>),
    Call(Vec<Argument>),
    Filter(Name, Vec<Argument>),
    Test(Name, Vec<Argument>),
    Binary(Operator, Expr),
    Compare(Vec<(Operator, Expr)>),
    And(Expr),
    Or(Expr),
    Not,
    Negate,
}

pub(crate) enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

impl Expr {
    fn then(self, link: Link, line: u32) -> Self {
        match self {
            Self::Chain(first, mut links) => {
                links.push((link, line));
                Self::Chain(first, links)
            }
            first => Self::Chain(Box::new(first), vec![(link, line)]),
        }
    }
}
