//! Parses expressions, with Jinja's precedence.

use super::lexer::{Token, unescape};
use super::tokens::Parser;
use super::{Argument, Expr, Link};
use crate::error::Result;
use crate::python::{Object, Operator};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Any,
    Or,
    And,
    Comparison,
    Sum,
    Concat,
    Product,
    Power,
}

impl Parser<'_> {
    /// An expression, or several with commas and no brackets.
    pub fn tuple(&mut self, item: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = item(self)?;
        if self.word(0) != "," {
            return Ok(first);
        }
        let mut items = vec![first];
        while self.eat(",") && !matches!(self.word(0), "}}" | "%}" | ")") {
            items.push(item(self)?);
        }
        Ok(Expr::Tuple(items))
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let value = self.unconditional()?;
        if !self.eat("if") {
            return Ok(value);
        }
        self.descend()?;
        let condition = self.unconditional()?;
        let otherwise = match self.eat("else") {
            true => self.expression()?,
            false => Expr::Constant(Object::Omitted),
        };
        self.nesting -= 1;
        Ok(Expr::Conditional(Box::new([condition, value, otherwise])))
    }

    /// An expression that leaves a following `if` alone.
    pub fn unconditional(&mut self) -> Result<Expr> {
        self.tighter_than(Level::Any)
    }

    fn tighter_than(&mut self, floor: Level) -> Result<Expr> {
        self.descend()?;
        let line = self.line();
        let mut left = if floor < Level::Comparison && self.eat("not") {
            self.tighter_than(Level::And)?.then(Link::Not, line)
        } else {
            let operand = self.signed()?;
            self.filters(operand)?
        };
        loop {
            let line = self.line();
            match self.infix(floor)? {
                Some(link) => left = left.then(link, line),
                None => break,
            }
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn infix(&mut self, floor: Level) -> Result<Option<Link>> {
        let (level, operator) = match self.word(0) {
            "or" if floor < Level::Or && self.eat("or") => {
                return Ok(Some(Link::Or(self.tighter_than(Level::Or)?)));
            }
            "and" if floor < Level::And && self.eat("and") => {
                return Ok(Some(Link::And(self.tighter_than(Level::And)?)));
            }
            "+" => (Level::Sum, Operator::Add),
            "-" => (Level::Sum, Operator::Subtract),
            "~" => (Level::Concat, Operator::Concat),
            "*" => (Level::Product, Operator::Multiply),
            "/" => (Level::Product, Operator::Divide),
            "//" => (Level::Product, Operator::FloorDivide),
            "%" => (Level::Product, Operator::Remainder),
            "**" => (Level::Power, Operator::Power),
            _ if floor < Level::Comparison => return self.comparisons(),
            _ => return Ok(None),
        };
        if level <= floor {
            return Ok(None);
        }
        self.advance();
        Ok(Some(Link::Binary(operator, self.tighter_than(level)?)))
    }

    fn comparisons(&mut self) -> Result<Option<Link>> {
        let mut comparisons = Vec::new();
        loop {
            let operator = match self.word(0) {
                "==" => Operator::Equal,
                "!=" => Operator::NotEqual,
                "<" => Operator::Less,
                "<=" => Operator::LessOrEqual,
                ">" => Operator::Greater,
                ">=" => Operator::GreaterOrEqual,
                "in" => Operator::In,
                "not" if self.word(1) == "in" && self.eat("not") => Operator::NotIn,
                _ => return Ok((!comparisons.is_empty()).then_some(Link::Compare(comparisons))),
            };
            self.advance();
            comparisons.push((operator, self.tighter_than(Level::Comparison)?));
        }
    }

    fn signed(&mut self) -> Result<Expr> {
        let (line, mut negative) = (self.line(), false);
        while let sign @ ("-" | "+") = self.word(0) {
            negative ^= sign == "-";
            self.advance();
        }
        let operand = self.primary()?;
        let operand = self.postfix(operand)?;
        Ok(if negative { operand.then(Link::Negate, line) } else { operand })
    }

    fn primary(&mut self) -> Result<Expr> {
        if self.eat("[") {
            let mut items = Vec::new();
            while self.has_item(items.len(), "]")? {
                items.push(self.expression()?);
            }
            Ok(Expr::List(items))
        } else if self.eat("{") {
            self.dict()
        } else if self.eat_pair("(", ")") {
            Ok(Expr::Tuple(Vec::new()))
        } else if self.eat("(") {
            let inner = self.tuple(Self::expression)?;
            self.expect(")").map(|()| inner)
        } else {
            self.atom()
        }
    }

    fn dict(&mut self) -> Result<Expr> {
        let mut entries = Vec::new();
        while self.has_item(entries.len(), "}")? {
            let key = self.expression()?;
            self.expect(":")?;
            entries.push((key, self.expression()?));
        }
        Ok(Expr::Dict(entries))
    }

    fn atom(&mut self) -> Result<Expr> {
        let constant = match self.peek(0) {
            Token::Name("true" | "True") => Object::Bool(true),
            Token::Name("false" | "False") => Object::Bool(false),
            Token::Name("none" | "None") => Object::None,
            Token::Integer(number) => Object::Int(number),
            Token::Float(number) => Object::Float(number),
            Token::Name(name) => {
                self.mentions.varargs |= name == "varargs";
                self.mentions.kwargs |= name == "kwargs";
                let line = self.line();
                return Ok(Expr::Variable(self.name()?, line));
            }
            Token::String(_) => {
                let mut text = String::new();
                while let Token::String(part) = self.peek(0) {
                    text += &unescape(part)?;
                    self.advance();
                }
                return Ok(Expr::Constant(text.into()));
            }
            _ => return Err(self.expected("an expression")),
        };
        self.advance();
        Ok(Expr::Constant(constant))
    }

    fn postfix(&mut self, mut value: Expr) -> Result<Expr> {
        loop {
            let line = self.line();
            let link = if self.eat(".") {
                self.attribute()?
            } else if self.eat("[") {
                self.subscript()?
            } else if self.word(0) == "(" {
                Link::Call(self.arguments()?)
            } else {
                return Ok(value);
            };
            value = value.then(link, line);
        }
    }

    fn attribute(&mut self) -> Result<Link> {
        match self.peek(0) {
            Token::Integer(_) => self.atom().map(Link::Item),
            _ => self.name().map(Link::Attribute),
        }
    }

    fn subscript(&mut self) -> Result<Link> {
        let mut bounds = Box::new([const { Expr::Constant(Object::None) }; 3]);
        if self.word(0) != ":" {
            let index = self.tuple(Self::expression)?;
            if self.eat("]") {
                return Ok(Link::Item(index));
            }
            bounds[0] = index;
        }
        for bound in &mut bounds[1..] {
            if self.eat(":") && !matches!(self.word(0), ":" | "]") {
                *bound = self.expression()?;
            }
        }
        self.expect("]").map(|()| Link::Slice(bounds))
    }

    /// The arguments in brackets, if there are any.
    fn arguments(&mut self) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        let bracketed = self.eat("(");
        while bracketed && self.has_item(arguments.len(), ")")? {
            arguments.push(if self.eat("*") {
                Argument::Spread(self.expression()?)
            } else if self.eat("**") {
                Argument::SpreadNamed(self.expression()?)
            } else if self.word(1) == "=" {
                let name = self.name()?;
                self.advance();
                Argument::Named(name, self.expression()?)
            } else {
                Argument::Positional(self.expression()?)
            });
        }
        Ok(arguments)
    }

    pub fn filters(&mut self, mut value: Expr) -> Result<Expr> {
        loop {
            let line = self.line();
            value = if self.eat("|") {
                value.then(self.filter()?, line)
            } else if self.eat_pair("is", "not") {
                value.then(self.test()?, line).then(Link::Not, line)
            } else if self.eat("is") {
                value.then(self.test()?, line)
            } else {
                return Ok(value);
            };
        }
    }

    pub fn filter(&mut self) -> Result<Link> {
        Ok(Link::Filter(self.name()?, self.arguments()?))
    }

    fn test(&mut self) -> Result<Link> {
        let name = self.name()?;
        let has_bare_argument = match self.peek(0) {
            Token::Name(word) => !matches!(word, "and" | "or" | "if" | "else" | "is"),
            Token::Symbol(symbol) => matches!(symbol, "[" | "{"),
            _ => true,
        };
        if !has_bare_argument {
            return Ok(Link::Test(name, self.arguments()?));
        }
        let argument = self.primary()?;
        Ok(Link::Test(name, vec![Argument::Positional(self.postfix(argument)?)]))
    }
}
