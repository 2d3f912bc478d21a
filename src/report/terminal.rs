//! Writing to stdout and stderr, and the styles that every command shares.

use std::fmt::{Display, Write as _};
use std::io::Write;
use std::sync::OnceLock;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};

use crate::model::{Error, Finding};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const HINT: Style = AnsiColor::Cyan.on_default();
pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();

pub fn set_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
}

/// Styles are dropped where colour is off. A closed pipe is no error: the exit code still counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    pub fn line(self, text: impl Display) {
        let line = format!("{text}\n");
        let line = if self.has_color() { line } else { anstream::adapter::strip_str(&line).to_string() };
        self.bytes(line.as_bytes());
    }

    pub fn json(self, value: &impl serde::Serialize) {
        // GitHub Actions obeys `##[command]` anywhere in a line, and terminals obey the control characters
        // that JSON need not escape. To a JSON reader both spellings are the same.
        let mut json = serde_json::to_string_pretty(value).unwrap_or_default().replace("##[", r"##\u005b");
        while let Some(c) = json.chars().find(|&c| c > '~' && steers(c)) {
            json = json.replace(c, &format!("\\u{:04x}", u32::from(c)));
        }
        self.bytes((json + "\n").as_bytes());
    }

    pub fn bytes(self, bytes: &[u8]) {
        _ = match self {
            Self::Out => std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()),
            Self::Err => std::io::stderr().write_all(bytes),
        };
    }

    pub fn has_color(self) -> bool {
        static ANSWERS: [OnceLock<anstream::ColorChoice>; 2] = [const { OnceLock::new() }; 2];
        let choice = ANSWERS[self as usize].get_or_init(|| match self {
            Self::Out => anstream::AutoStream::choice(&std::io::stdout()),
            Self::Err => anstream::AutoStream::choice(&std::io::stderr()),
        });
        *choice != anstream::ColorChoice::Never
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A name or message from outside as one harmless line: control characters are shown, not obeyed,
/// and a backslash breaks what GitHub Actions would take for a workflow command.
pub fn inert(text: &str) -> String {
    let mut line = text.chars().fold(String::with_capacity(text.len()), |mut line, c| {
        if steers(c) {
            line.extend(c.escape_default())
        } else {
            line.push(c)
        }
        line
    });
    let indent = line.len() - line.trim_start().len();
    if line[indent..].starts_with("::") {
        line.insert(indent, '\\');
    }
    if line.contains("##[") { line.replace("##[", r"##\[") } else { line }
}

/// Whether a terminal would obey `c`, or turn the text round for it.
fn steers(c: char) -> bool {
    c.is_control() && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A command's output as harmless lines: without escape codes, and each line as it was last drawn.
pub fn output_lines(output: &str) -> impl Iterator<Item = String> {
    output.lines().map(|line| {
        let drawn = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        inert(&anstream::adapter::strip_str(drawn).to_string())
    })
}

pub fn error(error: &Error) -> String {
    let lines = |text: &str| text.lines().map(inert).collect::<Vec<_>>().join("\n");
    let snippet = error.excerpt.as_deref().map(|excerpt| {
        Snippet::source(&excerpt.source)
            .path(&excerpt.path)
            .annotation(AnnotationKind::Primary.span(excerpt.span.clone()))
    });
    let help = error.help.as_deref().map(|help| Level::HELP.message(lines(help)));
    Renderer::styled()
        .render(&[Level::ERROR.primary_title(lines(&error.message)).elements(snippet).elements(help)])
        .replace("##[", r"##\[")
}

/// A finding and its remedy, each line starting with `indent`.
pub fn finding(finding: &Finding, indent: &str) -> String {
    let severity = if finding.is_error() { paint(BAD, "error") } else { paint(WARN, "warning") };
    let place = finding.place().map(|place| paint(BOLD, inert(&place)) + ": ").unwrap_or_default();
    let rule = paint(DIM, format_args!("[{}]", finding.rule));
    let mut text = format!("{indent}{severity}: {place}{} {rule}", inert(&finding.message));
    for (index, line) in finding.remedy.iter().flat_map(|remedy| remedy.lines()).enumerate() {
        _ = write!(
            text,
            "\n{indent}  {} {}",
            paint(HINT, if index == 0 { "fix:" } else { "    " }),
            inert(line)
        );
    }
    text
}
