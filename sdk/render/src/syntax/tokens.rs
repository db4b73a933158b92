//! The parser's state, and its ways of taking tokens.

use std::rc::Rc;

use super::lexer::Token;
use super::{Block, Mentions, Name};
use crate::error::Result;
use crate::limits::MAX_NESTING;

#[derive(Default)]
pub(super) struct Parser<'a> {
    pub tokens: &'a [(Token<'a>, u32)],
    pub nesting: usize,
    pub in_loop: bool,
    pub mentions: Mentions,
    pub blocks: Vec<Rc<Block>>,
    /// Where to report an error, if not at the next token.
    pub blamed_line: Option<u32>,
}

impl<'a> Parser<'a> {
    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(ahead).map_or(Token::End, |(token, _)| *token)
    }

    pub fn line(&self) -> u32 {
        self.tokens.first().map_or(1, |(_, line)| *line)
    }

    /// The last token, `End`, is never passed.
    pub fn advance(&mut self) {
        if self.tokens.len() > 1 {
            self.tokens = &self.tokens[1..];
        }
    }

    /// The symbol or word that is `ahead` tokens on, or else nothing.
    pub fn word(&self, ahead: usize) -> &'a str {
        match self.peek(ahead) {
            Token::Name(word) | Token::Symbol(word) => word,
            _ => "",
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let found = self.word(0) == word;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_pair(&mut self, first: &str, second: &str) -> bool {
        self.word(1) == second && self.eat(first) && self.eat(second)
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn name(&mut self) -> Result<Name> {
        let Token::Name(name) = self.peek(0) else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(name.into())
    }

    /// Words are not quoted: after a stray `{{` or quote, one may be a piece of a password.
    pub fn expected(&self, wanted: &str) -> String {
        let found = match self.peek(0) {
            Token::Symbol(symbol) => return format!("expected {wanted}, found `{symbol}`"),
            Token::Name(_) => "a word",
            Token::Text(_) | Token::String(_) => "a string",
            Token::Integer(_) | Token::Float(_) => "a number",
            Token::End => "the end of the file",
        };
        format!("expected {wanted}, found {found}")
    }

    /// Goes a level deeper. The caller lowers `nesting` again unless it fails.
    pub fn descend(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(format!("tags and expressions nest more than {MAX_NESTING} deep"));
        }
        Ok(())
    }

    /// Whether another item follows in a list that has `count` so far and ends at `close`.
    pub fn has_item(&mut self, count: usize, close: &str) -> Result<bool> {
        if count > 0 && self.word(0) != close && !self.eat(",") {
            return Err(self.expected(&format!("`,` or `{close}`")));
        }
        Ok(!self.eat(close))
    }
}
