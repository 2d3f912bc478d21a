//! The rows that a terminal shows below the plain lines, and redraws in place.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

use console::Term;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle, TermLike};

use super::terminal::Stream;
use crate::sys::{is_in_foreground, lock, signals};

const ERASE_LINE: &str = "\x1b[K";
const ERASE_BELOW: &str = "\x1b[J";

/// The stream that has rows on it.
static DRAWN: Mutex<Option<Stream>> = Mutex::new(None);

pub struct Live {
    stream: Stream,
    screen: MultiProgress,
    /// By task. `None` is the wait for the lease.
    rows: BTreeMap<Option<usize>, ProgressBar>,
}

impl Live {
    /// `None` unless `stream` is a terminal that can redraw.
    pub fn on(stream: Stream) -> Option<Self> {
        if ProgressDrawTarget::term(terminal(stream), 1).is_hidden() {
            return None;
        }
        signals::before_suspending(|| draw(None, &[]));
        let canvas = Box::new(Canvas { stream, rows: Mutex::default() });
        let screen = MultiProgress::with_draw_target(ProgressDrawTarget::term_like_with_hz(canvas, 60));
        Some(Self { stream, screen, rows: BTreeMap::new() })
    }

    /// Prints a plain line above the rows.
    pub fn say(&self, text: &str) {
        self.screen.suspend(|| self.stream.line(text));
    }

    pub fn set(&mut self, task: Option<usize>, text: &str) {
        // A row that reached the last column could wrap.
        let room = usize::from(terminal(self.stream).size().1).saturating_sub(1).max(1);
        let text = console::truncate_str(text, room, "…");
        let text = if self.stream.has_color() { text } else { console::strip_ansi_codes(&text) };
        let new_row = || {
            let style =
                ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
            self.screen.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
        };
        self.rows.entry(task).or_insert_with(new_row).set_message(text.into_owned());
    }

    pub fn remove(&mut self, task: Option<usize>) {
        self.rows.remove(&task).inspect(ProgressBar::finish_and_clear);
    }
}

fn terminal(stream: Stream) -> Term {
    match stream {
        Stream::Out => Term::stdout(),
        Stream::Err => Term::stderr(),
    }
}

/// Replaces the rows, and leaves the cursor at their start. Left at their end it would have to climb
/// back, and would miss by whatever came between: an echoed `^C`, a resize, a shell's prompt.
fn draw(stream: Option<Stream>, rows: &[String]) {
    let mut drawn = lock(&DRAWN);
    let was_on = std::mem::replace(&mut *drawn, stream.filter(|_| !rows.is_empty()));
    // In the background, the line that the cursor is on is the shell's.
    let Some(stream) = drawn.or(was_on).filter(|_| is_in_foreground() != Some(false)) else { return };
    let up = if rows.len() > 1 { format!("\x1b[{}A", rows.len() - 1) } else { String::new() };
    stream.bytes(format!("\r{}{ERASE_BELOW}\r{up}", rows.join(&format!("{ERASE_LINE}\n"))).as_bytes());
}

/// Takes the rows of a frame from indicatif, and leaves the cursor to [`draw`].
#[derive(Debug)]
struct Canvas {
    stream: Stream,
    rows: Mutex<Vec<String>>,
}

impl TermLike for Canvas {
    fn width(&self) -> u16 {
        terminal(self.stream).size().1
    }

    fn height(&self) -> u16 {
        terminal(self.stream).size().0
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        // Blanks are indicatif's way to the next row.
        lock(&self.rows).extend((!text.trim().is_empty()).then(|| text.to_owned()));
        Ok(())
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.write_str(text)
    }

    fn flush(&self) -> io::Result<()> {
        draw(Some(self.stream), &std::mem::take(&mut *lock(&self.rows)));
        Ok(())
    }

    fn clear_line(&self) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_up(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_down(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_left(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_right(&self, _: usize) -> io::Result<()> {
        Ok(())
    }
}
