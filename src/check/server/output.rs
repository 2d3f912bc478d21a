//! Reading what a server writes, on other threads and in bounded memory.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::store::Log;
use crate::sys::lock;
use crate::sys::process::Child;

/// The most that is kept of one line, message or body.
pub const MAX_BYTES: usize = 8 << 20;
const TAIL_BYTES: usize = 4 << 10;
const TAIL_LINES: usize = 15;

/// Without their line ends. One that is over the limit comes in pieces.
pub type Lines = Receiver<String>;

pub(super) struct Output {
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Closes when both streams have ended.
    reading: Receiver<()>,
}

impl Output {
    pub fn follow(child: &mut Child, log: &Log, log_stdout: bool) -> (Self, Lines) {
        let (is_reading, reading) = mpsc::channel();
        let (sender, lines) = mpsc::sync_channel(1);
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        if let Some(pipe) = child.stdout.take() {
            let (mut log, is_reading) = (log.clone(), is_reading.clone());
            let mut pipe = Tapped(pipe, move |bytes: &[u8]| _ = log_stdout.then(|| log.write_all(bytes)));
            thread::spawn(move || {
                send_lines(&mut pipe, sender);
                // A server whose output is not read would block.
                _ = io::copy(&mut pipe, &mut io::sink());
                drop(is_reading);
            });
        }
        if let Some(pipe) = child.stderr.take() {
            let (mut log, tail) = (log.clone(), Arc::clone(&stderr));
            let mut pipe = Tapped(pipe, move |bytes: &[u8]| {
                _ = log.write_all(bytes);
                let mut tail = lock(&tail);
                tail.extend_from_slice(bytes);
                let excess = tail.len().saturating_sub(TAIL_BYTES);
                tail.drain(..excess);
            });
            thread::spawn(move || {
                _ = io::copy(&mut pipe, &mut io::sink());
                drop(is_reading);
            });
        }
        (Self { stderr, reading }, lines)
    }

    /// Waits for the last words of a server that has ended, but not for a daemon that holds the pipes.
    pub fn settle(&self) {
        _ = self.reading.recv_timeout(Duration::from_millis(500));
    }

    pub fn stderr_tail(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(&lock(&self.stderr)).into_owned();
        let text = anstream::adapter::strip_str(&text).to_string();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].iter().map(|line| excerpt(line)).collect()
    }
}

/// The lines of `source`, which is read until it ends or they are dropped.
pub fn lines_of(source: impl Read + Send + 'static) -> Lines {
    let (sender, lines) = mpsc::sync_channel(1);
    thread::spawn(move || send_lines(source, sender));
    lines
}

/// The start of `text`, short enough for a message.
pub fn excerpt(text: &str) -> String {
    let text = text.trim_end();
    text.char_indices().nth(200).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn send_lines(source: impl Read, sender: SyncSender<String>) {
    let (mut source, mut line) = (BufReader::new(source), Vec::new());
    while source.by_ref().take(MAX_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&line);
        if sender.send(text.trim_end_matches(['\r', '\n']).to_owned()).is_err() {
            return;
        }
        line.clear();
    }
}

/// A reader that shows all that passes through it to a function.
struct Tapped<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8])> Read for Tapped<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1(&buffer[..length]))
    }
}
