//! The envelope of every stored record: a line with its format version and checksum, then JSON.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sys::fs::write_atomic;

pub trait Record: Serialize + DeserializeOwned {
    const VERSION: u32 = 1;

    /// `None` if the file is missing, damaged or of another version.
    fn read(path: &Path) -> Option<Self> {
        let bytes = std::fs::read(path).ok()?;
        let (head, body) = bytes.split_at(memchr::memchr(b'\n', &bytes)? + 1);
        (head == header(Self::VERSION, body).as_bytes()).then(|| serde_json::from_slice(body).ok())?
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        let body = serde_json::to_vec(self)?;
        write_atomic(path, &[header(Self::VERSION, &body).as_bytes(), &body].concat())
    }
}

fn header(version: u32, body: &[u8]) -> String {
    format!("gate {version} {}\n", blake3::hash(body))
}
