//! The walk through an XML report. No DTD is read, and no entity is defined or fetched.

use std::borrow::Cow;
use std::io::{self, BufReader, Read};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::cobertura::Cobertura;
use super::jacoco::Jacoco;
use super::{Fault, Report, UNKNOWN, buffered};

const MAX_DEPTH: usize = 64;

/// One XML format. An empty element is opened and closed like any other.
pub trait Format {
    fn open(&mut self, element: &Element<'_>, report: &mut Report) -> Result<(), String>;
    /// `text` is what stands between the last opening tag and here.
    fn close(&mut self, name: &str, text: &str, report: &mut Report);
}

pub struct Element<'a>(&'a BytesStart<'a>);

impl Element<'_> {
    pub fn name(&self) -> &str {
        self.0.name().0
    }

    /// The values of the attributes called `names`.
    pub fn get<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Cow<'_, str>>; N], String> {
        let mut values = [const { None }; N];
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            if let Some(index) = names.iter().position(|name| *name == attribute.key.0) {
                let value = attribute.normalized_value(XmlVersion::Implicit1_0);
                values[index] = Some(value.map_err(|error| error.to_string())?);
            }
        }
        Ok(values)
    }

    /// As [`Self::get`], for attributes that must be there.
    pub fn need<const N: usize>(&self, names: [&str; N]) -> Result<[Cow<'_, str>; N], String> {
        let values = self.get(names)?;
        match values.iter().position(Option::is_none) {
            Some(index) => Err(self.lacks(names[index])),
            None => Ok(values.map(Option::unwrap_or_default)),
        }
    }

    pub fn lacks(&self, attribute: &str) -> String {
        format!("<{}> has no `{attribute}`", self.name())
    }
}

pub fn read(input: impl Read) -> Result<Report, Fault> {
    let mut reader = Reader::from_reader(buffered(Counted { input, line_ends: 0 }));
    walk(&mut reader).map_err(|message| {
        let input = reader.get_ref();
        Fault { line: Some(input.get_ref().line_ends - line_ends(input.buffer()) + 1), message }
    })
}

fn walk(reader: &mut Reader<BufReader<impl Read>>) -> Result<Report, String> {
    let (mut report, mut buffer, mut text) = (Report::default(), Vec::new(), String::new());
    let (mut format, mut depth): (Option<Box<dyn Format>>, usize) = (None, 0);
    loop {
        buffer.clear();
        // Skipping indentation halves the events, but a space after `&amp;` is part of the text.
        reader.config_mut().trim_text_start = text.is_empty();
        let event = reader.read_event_into(&mut buffer).map_err(|error| error.to_string())?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                let element = Element(tag);
                let format = match &mut format {
                    Some(format) if depth > 0 => format,
                    root => root.insert(recognise(&element)?),
                };
                text.clear();
                format.open(&element, &mut report)?;
                match event {
                    Event::Empty(_) => format.close(element.name(), "", &mut report),
                    _ if depth == MAX_DEPTH => {
                        return Err(format!("elements nest more than {MAX_DEPTH} deep"));
                    }
                    _ => depth += 1,
                }
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                format.iter_mut().for_each(|format| format.close(tag.name().0, text.trim(), &mut report));
                text.clear();
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", name.xml10_content());
                text += &quick_xml::escape::unescape(&reference).map_err(|error| error.to_string())?;
            }
            Event::Eof if depth > 0 => return Err("it is cut short: an element is never closed".to_owned()),
            Event::Eof => return Ok(report),
            _ => {}
        }
    }
}

fn recognise(root: &Element<'_>) -> Result<Box<dyn Format>, String> {
    match (root.name(), root.get(["clover"])?) {
        ("coverage", [None]) => Ok(Box::<Cobertura>::default()),
        ("report", _) => Ok(Box::<Jacoco>::default()),
        _ => Err(UNKNOWN.to_owned()),
    }
}

/// Counts line ends a buffer at a time, so that a fault can be placed at no cost to the walk.
struct Counted<R> {
    input: R,
    line_ends: usize,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&length| self.line_ends += line_ends(&buffer[..length]))
    }
}

fn line_ends(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
