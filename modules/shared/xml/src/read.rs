//! From text to elements.

use brine_sdk::{Context, Error, ErrorKind, Result, bail, ensure};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::Element;

pub const MAX_DEPTH: usize = 100;

/// A document, with its one root.
pub fn parse(text: &str) -> Result<Element> {
    let mut roots = parse_all(text)?;
    ensure!(roots.len() == 1, "expected one XML element, found {}", roots.len());
    Ok(roots.remove(0))
}

/// Any number of elements, one after the other. An error names the line.
pub fn parse_all(text: &str) -> Result<Vec<Element>> {
    let text = text.trim_start_matches('\u{feff}');
    // XML cannot spell it, so the element could never be sent back.
    let text = match text.contains('\0') {
        true => &text.replace('\0', "\u{fffd}"),
        false => text,
    };
    let mut reader = Reader::from_str(text);
    let mut tree = Tree::default();
    loop {
        let rest = text.get(reader.buffer_position() as usize..).unwrap_or_default();
        let added = match reader.read_event() {
            Ok(Event::Eof) if tree.open.is_empty() => return Ok(tree.roots),
            Ok(event) => tree.add(event),
            Err(error) => Err(Error::msg(error.to_string())),
        };
        added.map_err(|error| {
            let line = text[..text.len() - rest.trim_start().len()].matches('\n').count() + 1;
            Error::new(ErrorKind::Invalid, format!("bad XML in line {line}: {error}"))
        })?;
    }
}

#[derive(Default)]
struct Tree {
    roots: Vec<Element>,
    open: Vec<Element>,
}

impl Tree {
    fn add(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Start(tag) => self.start(&tag),
            Event::Empty(tag) => self.start(&tag).and_then(|()| self.end()),
            Event::End(_) => self.end(),
            Event::Text(text) => self.text(&text.xml10_content()),
            Event::CData(text) => self.text(&text.xml10_content()),
            Event::GeneralRef(name) => self.text(&resolve(&name)?),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) => Ok(()),
            Event::DocType(_) => bail!("a DOCTYPE is not accepted"),
            Event::Eof => bail!("<{}> is not closed", self.open.last().map_or("", Element::name)),
        }
    }

    fn start(&mut self, tag: &BytesStart) -> Result<()> {
        ensure!(self.open.len() < MAX_DEPTH, "elements are nested more than {MAX_DEPTH} deep");
        let mut element = Element { name: name(tag.name().as_ref())?, ..Element::default() };
        for attribute in tag.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            element.attributes.push((name(attribute.key.as_ref())?, value.into_owned()));
        }
        self.open.push(element);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let mut element = self.open.pop().context("a closing tag has no opening one")?;
        if !element.children.is_empty() {
            element.text = element.text.trim().to_owned();
        }
        self.open.last_mut().map_or(&mut self.roots, |parent| &mut parent.children).push(element);
        Ok(())
    }

    fn text(&mut self, text: &str) -> Result<()> {
        match self.open.last_mut() {
            Some(element) => element.text.push_str(text),
            None => ensure!(text.trim().is_empty(), "there is text outside any element"),
        }
        Ok(())
    }
}

fn resolve(reference: &BytesRef) -> Result<String> {
    if let Some(character) = reference.resolve_char_ref()? {
        return Ok(character.into());
    }
    let known = resolve_xml_entity(reference).map(str::to_owned);
    known.context("unknown entity: write `&` as `&amp;`")
}

fn name(name: &str) -> Result<String> {
    let is_sound = name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
    ensure!(is_sound && !name.is_empty(), "a name is malformed: in text, write `<` as `&lt;`");
    Ok(name.to_owned())
}
