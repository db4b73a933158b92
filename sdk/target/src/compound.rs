//! Compound targets: terms joined by `and`, `or`, `not` and parentheses.

use std::iter::{Peekable, repeat_n};
use std::vec;

use crate::expression::DEFAULT_DELIMITER;
use crate::parse::Parser;
use crate::words::{self, Word};
use crate::{Error, Kind, Node};

pub fn parse(parser: &mut Parser, text: &str) -> Result<Node, Error> {
    let words = words::split(text, char::is_whitespace);
    let mut tokens = Vec::new();
    for word in &words {
        tokenize(word, &mut tokens);
    }
    let mut grammar = Grammar { text, tokens: tokens.into_iter().peekable() };
    let node = grammar.any(parser)?;
    match grammar.tokens.next() {
        None => Ok(node),
        Some((at, Token::Close)) => Err(Error::at(text, at, "this `)` closes nothing")),
        Some((at, _)) => Err(Error::at(text, at, MISSING_OPERATOR)),
    }
}

const MISSING_OPERATOR: &str = "expected `and` or `or`; in a pattern, write `?` for a space";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    And,
    Or,
    Not,
    Open,
    Close,
    Term(&'a str),
}

const PREFIXES: [(&str, Token); 4] =
    [("(", Token::Open), ("and", Token::And), ("or", Token::Or), ("not", Token::Not)];

/// Parentheses may touch a term: those that the term itself does not pair are the expression's.
fn tokenize<'a>(word: &'a Word, tokens: &mut Vec<(usize, Token<'a>)>) {
    if word.quoted {
        return tokens.push((word.start, Token::Term(&word.text)));
    }
    let (mut at, mut rest) = (word.start, word.text.as_str());
    while let Some((name, token)) = PREFIXES.into_iter().find(|(name, token)| {
        let stands_alone = |after: &str| after.is_empty() || after.starts_with(['(', ')']);
        rest.strip_prefix(name).is_some_and(|after| *token == Token::Open || stands_alone(after))
    }) {
        tokens.push((at, token));
        (at, rest) = (at + name.len(), &rest[name.len()..]);
    }
    let trailing = rest.len() - rest.trim_end_matches(')').len();
    let closers = trailing.min(unpaired_closers(rest));
    let term = &rest[..rest.len() - closers];
    if !term.is_empty() {
        tokens.push((at, Token::Term(term)));
    }
    tokens.extend((at + term.len()..).zip(repeat_n(Token::Close, closers)));
}

/// Counts each `)` that has no `(`, outside escapes and `[classes]`.
fn unpaired_closers(term: &str) -> usize {
    let (mut open, mut unpaired, mut in_class) = (0, 0, false);
    let last_class_end = term.rfind(']').unwrap_or(0);
    let mut chars = term.char_indices();
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            '[' => in_class = at < last_class_end,
            ']' => in_class = false,
            _ if in_class => {}
            '(' => open += 1,
            ')' if open > 0 => open -= 1,
            ')' => unpaired += 1,
            _ => {}
        }
    }
    unpaired
}

/// `not` binds tightest, then `and`, then `or`.
struct Grammar<'a> {
    text: &'a str,
    tokens: Peekable<vec::IntoIter<(usize, Token<'a>)>>,
}

impl Grammar<'_> {
    fn any(&mut self, parser: &mut Parser) -> Result<Node, Error> {
        let mut nodes = vec![self.all(parser)?];
        while self.take(Token::Or) {
            nodes.push(self.all(parser)?);
        }
        Ok(combine(nodes, Node::Any))
    }

    fn all(&mut self, parser: &mut Parser) -> Result<Node, Error> {
        let mut nodes = vec![self.operand(parser)?];
        // `a not b` means `a and not b`.
        while self.take(Token::And) || matches!(self.tokens.peek(), Some((_, Token::Not))) {
            nodes.push(self.operand(parser)?);
        }
        Ok(combine(nodes, Node::All))
    }

    fn operand(&mut self, parser: &mut Parser) -> Result<Node, Error> {
        let text = self.text;
        match self.tokens.next() {
            Some((at, Token::Term(word))) => {
                term(parser, word).map_err(|error| error.within(text, at))
            }
            Some((_, Token::Not)) => {
                let was_negated = std::mem::replace(&mut parser.negated, true);
                let node = parser.nested(|parser| self.operand(parser))?;
                parser.negated = was_negated;
                Ok(Node::Not(Box::new(node)))
            }
            Some((open, Token::Open)) => {
                let node = parser.nested(|parser| self.any(parser))?;
                match self.tokens.next() {
                    Some((_, Token::Close)) => Ok(node),
                    Some((at, _)) => Err(Error::at(text, at, MISSING_OPERATOR)),
                    None => Err(Error::at(text, open, "this `(` is never closed")),
                }
            }
            Some((at, _)) => Err(Error::at(text, at, "expected a target here")),
            None => Err(Error::at(text, text.len(), "expected a target, found the end")),
        }
    }

    fn take(&mut self, wanted: Token) -> bool {
        self.tokens.next_if(|(_, token)| *token == wanted).is_some()
    }
}

fn combine(nodes: Vec<Node>, operator: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(operator, |[only]| only)
}

fn term(parser: &mut Parser, word: &str) -> Result<Node, Error> {
    let Some((letter, delimiter, pattern)) = split_prefix(word) else {
        if unpaired_closers(word) > 0 {
            return Err(Error::new("put spaces around `and` and `or`"));
        }
        return parser.term(Kind::Glob, word, DEFAULT_DELIMITER);
    };
    let kind = match letter {
        _ if pattern.is_empty() && parser.negated => {
            return Err(Error::at(word, word.len(), "expected a pattern after the `@`"));
        }
        // Salt reads a bare `G@` as a glob.
        _ if pattern.is_empty() => return parser.term(Kind::Glob, word, delimiter),
        'G' => Kind::Grain,
        'P' => Kind::GrainPcre,
        'I' => Kind::Pillar,
        'J' => Kind::PillarPcre,
        'L' => Kind::List,
        'N' => Kind::Nodegroup,
        'S' => Kind::Ipcidr,
        'E' => Kind::Pcre,
        _ => return Err(Error::new(format!("`{letter}@` targets are not supported"))),
    };
    let start = word.len() - pattern.len();
    parser.term(kind, pattern, delimiter).map_err(|error| error.within(word, start))
}

/// Splits `G@os:Debian`, or `G/@os/Debian`, into its letter, delimiter and pattern.
fn split_prefix(word: &str) -> Option<(char, &str, &str)> {
    let letter = word.chars().next().filter(|&c| "GPIJLNSERTM".contains(c))?;
    let rest = &word[1..];
    let (delimiter, after) = rest.split_at(rest.chars().next()?.len_utf8());
    match after.strip_prefix('@') {
        Some(pattern) if "GPIJ".contains(letter) => Some((letter, delimiter, pattern)),
        _ => (delimiter == "@").then_some((letter, DEFAULT_DELIMITER, after)),
    }
}
