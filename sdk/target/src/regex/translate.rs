//! Rewrites a Python regex in `fancy-regex`'s syntax, and refuses what Python refuses.
//!
//! The two read the same text differently in many places (`\Z`, `$`, `\<`, `[[:alpha:]]`, `[a&&b]`),
//! so nothing is passed through unread.

use crate::Error;

/// The longest regex.
const MAX_BYTES: usize = 64 << 10;
/// The deepest nesting of groups.
const MAX_DEPTH: usize = 32;
const SET_STATES: usize = 20;

/// Also estimates the states of the compiled regex, in which each repetition is written out.
pub fn translate(pattern: &str) -> Result<(String, usize), Error> {
    if pattern.len() > MAX_BYTES {
        return Err(Error::new(format!("a regex is longer than {MAX_BYTES} bytes")));
    }
    let mut translator = Translator { pattern, rest: pattern, ..Translator::default() };
    translator.alternatives()?;
    match translator.rest {
        "" => Ok((translator.out, translator.states)),
        _ => Err(translator.error(translator.offset(), "this `)` closes nothing")),
    }
}

/// How many characters a piece matches, if that is always the same. A look-behind needs that.
pub type Width = Option<usize>;

#[derive(Default)]
pub struct Translator<'a> {
    pattern: &'a str,
    pub rest: &'a str,
    out: String,
    states: usize,
    pub flags: Flags,
    groups: Vec<Group<'a>>,
    depth: usize,
    /// Whether anything but flags and comments has been read.
    started: bool,
}

/// The flags that change the translation. The library applies the others.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ascii: bool,
    multiline: bool,
    verbose: bool,
}

struct Group<'a> {
    name: Option<&'a str>,
    /// `None` until the group closes.
    width: Option<Width>,
}

/// What was just read, which decides whether a quantifier may follow.
pub enum Piece {
    Repeatable(Width),
    Final(Width),
    Nothing,
}

impl<'a> Translator<'a> {
    fn alternatives(&mut self) -> Result<Width, Error> {
        let mut width = self.sequence()?;
        while self.take("|") {
            self.out.push('|');
            self.add_states(1);
            self.started = true;
            let other = self.sequence()?;
            width = width.filter(|_| width == other);
        }
        Ok(width)
    }

    fn sequence(&mut self) -> Result<Width, Error> {
        let add = |sum: Width, piece: &Piece| match *piece {
            Piece::Repeatable(width) | Piece::Final(width) => sum?.checked_add(width?),
            Piece::Nothing => sum,
        };
        let (mut before, mut last) = (Some(0), Piece::Nothing);
        let mut last_states: usize = 0;
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            let at = self.offset();
            if let Some((least, most)) = self.quantifier()? {
                let Piece::Repeatable(width) = last else {
                    return Err(self.error(at, "there is nothing to repeat here"));
                };
                let more_copies = most.unwrap_or(least).saturating_sub(1);
                self.add_states(last_states.saturating_mul(more_copies));
                let fixed = width.filter(|_| most == Some(least));
                last = Piece::Final(fixed.and_then(|width| width.checked_mul(least)));
                continue;
            }
            let states_before = self.states;
            let piece = self.piece()?;
            if !matches!(piece, Piece::Nothing) {
                self.add_states(1);
                last_states = self.states - states_before;
                (before, last, self.started) = (add(before, &last), piece, true);
            }
        }
        Ok(add(before, &last))
    }

    fn quantifier(&mut self) -> Result<Option<(usize, Option<usize>)>, Error> {
        let at = self.offset();
        let (least, most) = match () {
            () if self.take("*") => (0, None),
            () if self.take("+") => (1, None),
            () if self.take("?") => (0, Some(1)),
            () => match counted(self.rest) {
                Some((least, most, rest)) => {
                    self.rest = rest;
                    (least, most)
                }
                None => return Ok(None),
            },
        };
        if most.is_some_and(|most| most < least) {
            return Err(self.error(at, "the least count is greater than the most"));
        }
        let limit = most.map(|most| most.to_string()).unwrap_or_default();
        let manner = ["?", "+"].into_iter().find(|manner| self.take(manner)).unwrap_or("");
        self.out += &format!("{{{least},{limit}}}{manner}");
        Ok(Some((least, most)))
    }

    fn piece(&mut self) -> Result<Piece, Error> {
        let at = self.offset();
        let Some(c) = self.next() else {
            return Ok(Piece::Nothing);
        };
        Ok(match c {
            '(' => self.group(at)?,
            '[' => self.class(at)?,
            '\\' => self.escape(at)?,
            '.' => self.any_of("."),
            '^' => self.anchor("^"),
            '$' if self.flags.multiline => self.anchor("$"),
            '$' => self.anchor(r"(?=\n?\z)"),
            '#' if self.flags.verbose => {
                self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                Piece::Nothing
            }
            ' ' | '\t'..='\r' if self.flags.verbose => Piece::Nothing,
            _ => self.literal(c),
        })
    }

    /// Reads what follows the `(` at `at`.
    fn group(&mut self, at: usize) -> Result<Piece, Error> {
        if !self.take("?") {
            return self.capture(None, at);
        }
        let simple = [":", ">", "=", "!", "<=", "<!"].into_iter().find(|kind| self.take(kind));
        if let Some(kind) = simple {
            return match (kind, self.body(&format!("(?{kind}"), at)?) {
                (":" | ">", width) => Ok(Piece::Repeatable(width)),
                ("<=" | "<!", None) => Err(self.error(at, "a look-behind must have a fixed width")),
                _ => Ok(Piece::Repeatable(Some(0))),
            };
        }
        if self.take("#") {
            self.until(')', at).map(|_| Piece::Nothing)
        } else if self.take("P<") {
            let name = self.until('>', at)?;
            self.capture(Some(name), at)
        } else if self.take("P=") {
            let name = self.until(')', at)?;
            self.backreference(self.number_of(name).unwrap_or(0), at)
        } else if self.take("(") {
            let name = self.until(')', at)?;
            let number = self.number_of(name).or_else(|| name.parse().ok());
            let number = number.ok_or_else(|| self.error(at, "there is no such group"))?;
            self.body(&format!("(?({number})"), at).map(|_| Piece::Repeatable(None))
        } else {
            self.flag_group(at)
        }
    }

    fn capture(&mut self, name: Option<&'a str>, at: usize) -> Result<Piece, Error> {
        let opening = match name {
            None => "(".to_owned(),
            Some(name) if is_identifier(name) && self.number_of(name).is_none() => {
                format!("(?P<{name}>")
            }
            Some(_) => return Err(self.error(at, "this group's name is invalid, or already used")),
        };
        let index = self.groups.len();
        self.groups.push(Group { name, width: None });
        let width = self.body(&opening, at)?;
        self.groups[index].width = Some(width);
        Ok(Piece::Repeatable(width))
    }

    /// Reads `(?flags)` or `(?on-off:...)`.
    fn flag_group(&mut self, at: usize) -> Result<Piece, Error> {
        let outer = self.flags;
        let letters = self.take_while(usize::MAX, |c| "aimsux-".contains(c));
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        let set = |letter, was: bool| (was || on.contains(letter)) && !off.contains(letter);
        self.flags = Flags {
            ascii: set('a', outer.ascii) && !on.contains('u'),
            multiline: set('m', outer.multiline),
            verbose: set('x', outer.verbose),
        };
        let for_library = |letters: &str| letters.replace(['a', 'u', 'x'], "");
        let passed = format!("{}-{}", for_library(on), for_library(off));
        let passed = passed.trim_end_matches('-');
        match self.next() {
            Some(':') if !letters.ends_with('-') => {
                let width = self.body(&format!("(?{passed}:"), at)?;
                self.flags = outer;
                Ok(Piece::Repeatable(width))
            }
            Some(')') if self.started => {
                Err(self.error(at, "flags must come first, or as `(?i:...)`"))
            }
            Some(')') if !on.is_empty() && on == letters => Ok(match passed {
                "" => Piece::Nothing,
                _ => self.emit(&format!("(?{passed})"), Piece::Nothing),
            }),
            _ => {
                Err(self
                    .error(at, "Python has no such kind of group; a named one is `(?P<name>...)`"))
            }
        }
    }

    fn body(&mut self, opening: &str, at: usize) -> Result<Width, Error> {
        if self.depth == MAX_DEPTH {
            return Err(self.error(at, &format!("groups nest more than {MAX_DEPTH} deep")));
        }
        self.out += opening;
        (self.depth, self.started) = (self.depth + 1, true);
        let width = self.alternatives()?;
        self.depth -= 1;
        self.until(')', at)?;
        self.out.push(')');
        Ok(width)
    }

    pub fn backreference(&mut self, number: usize, at: usize) -> Result<Piece, Error> {
        let group = number.checked_sub(1).and_then(|index| self.groups.get(index));
        match group.and_then(|group| group.width) {
            Some(width) => Ok(self.emit(&format!(r"(?:\{number})"), Piece::Repeatable(width))),
            None => Err(self.error(at, "no such group ends before this")),
        }
    }

    fn number_of(&self, name: &str) -> Option<usize> {
        self.groups.iter().position(|group| group.name == Some(name)).map(|index| index + 1)
    }

    /// One character of a set, which may take up to four bytes.
    pub fn any_of(&mut self, set: &str) -> Piece {
        self.add_states(SET_STATES);
        self.emit(set, Piece::Repeatable(Some(1)))
    }

    pub fn add_states(&mut self, states: usize) {
        self.states = self.states.saturating_add(states);
    }

    pub fn anchor(&mut self, text: &str) -> Piece {
        self.emit(text, Piece::Final(Some(0)))
    }

    pub fn emit(&mut self, text: &str, piece: Piece) -> Piece {
        self.out += text;
        piece
    }

    pub fn next(&mut self) -> Option<char> {
        self.take_while(1, |_| true).chars().next()
    }

    pub fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    pub fn take_while(&mut self, most: usize, test: impl Fn(char) -> bool) -> &'a str {
        let taken = self.rest.chars().take(most).take_while(|&c| test(c));
        let (taken, rest) = self.rest.split_at(taken.map(char::len_utf8).sum());
        self.rest = rest;
        taken
    }

    fn until(&mut self, end: char, at: usize) -> Result<&'a str, Error> {
        let text = self.take_while(usize::MAX, |c| c != end);
        self.next().map(|_| text).ok_or_else(|| self.error(at, "this `(` is never closed"))
    }

    pub fn offset(&self) -> usize {
        self.pattern.len() - self.rest.len()
    }

    pub fn error(&self, at: usize, cause: &str) -> Error {
        Error::at(self.pattern, at, format!("invalid regex: {cause}"))
    }
}

/// Splits off `{2}`, `{2,}`, `{,3}` or `{2,3}`. Any other `{` is an ordinary character.
fn counted(text: &str) -> Option<(usize, Option<usize>, &str)> {
    let body = text.strip_prefix('{')?;
    let after = body.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    let (counts, rest) = (&body[..body.len() - after.len()], after.strip_prefix('}')?);
    let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
    let count = |digits: &str| (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX));
    let is_valid = !counts.is_empty() && !most.contains(',');
    is_valid.then(|| (count(least).unwrap_or(0), count(most), rest))
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
