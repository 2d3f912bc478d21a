//! The envelope of every stored record: a line with its format version and checksum, then its body.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sys::fs::write_atomic;

/// A record in JSON.
pub trait Record: Serialize + DeserializeOwned {
    const VERSION: u32 = 1;

    /// `None` if the file is missing, damaged or of another version.
    fn read(path: &Path) -> Option<Self> {
        open(path, Self::VERSION, |body| serde_json::from_slice(body).ok())
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        write_atomic(path, &seal(Self::VERSION, &serde_json::to_vec(self)?))
    }

    fn overwrite(&self, path: &Path) -> io::Result<()> {
        overwrite(path, &seal(Self::VERSION, &serde_json::to_vec(self)?))
    }
}

/// A record in Borsh, for caches that grow with the number of files.
pub trait Packed: BorshSerialize + BorshDeserialize {
    const VERSION: u32 = 1;

    fn read(path: &Path) -> Option<Self> {
        open(path, Self::VERSION, |body| borsh::from_slice(body).ok())
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        write_atomic(path, &seal(Self::VERSION, &borsh::to_vec(self)?))
    }

    fn overwrite(&self, path: &Path) -> io::Result<()> {
        overwrite(path, &seal(Self::VERSION, &borsh::to_vec(self)?))
    }
}

fn open<T>(path: &Path, version: u32, parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let bytes = std::fs::read(path).ok()?;
    let (head, body) = bytes.split_at(memchr::memchr(b'\n', &bytes)? + 1);
    (head == header(version, body).as_bytes()).then(|| parse(body))?
}

fn seal(version: u32, body: &[u8]) -> Vec<u8> {
    [header(version, body).as_bytes(), body].concat()
}

fn header(version: u32, body: &[u8]) -> String {
    format!("gate {version} {}\n", blake3::hash(body))
}

/// Writes in place, for a record that nearly every run rewrites and whose loss costs only time. On
/// ext4, renaming over a file forces it to disk, which takes as long as starting a process. A reader
/// that meets half of this write sees a damaged record.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(mut file) = File::options().write(true).open(path) else { return write_atomic(path, bytes) };
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}
