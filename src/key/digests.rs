//! Digests of files that are not content, such as outputs, remembered by stamp.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};

use super::digest;
use crate::content::as_path;
use crate::model::{ErrorContext, Result};
use crate::store::Packed;
use crate::sys::stamp::{Kind, Stamp, Stamper};

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Known(BTreeMap<Vec<u8>, (Stamp, String)>);

impl Packed for Known {}

/// Saved when dropped.
pub struct Digests {
    file: PathBuf,
    known: Option<Known>,
    has_news: bool,
}

impl Digests {
    pub fn new(file: PathBuf) -> Self {
        Self { file, known: None, has_news: false }
    }

    /// The digest and stamp of the file at the absolute `path`. A link to a file stands for that file.
    pub fn of(&mut self, path: &Path) -> Result<(String, Stamp)> {
        let seen = Stamper::new().target(path);
        if seen.kind != Kind::File {
            return Ok((
                digest([path.read_link().unwrap_or_default().as_os_str().as_bytes()]),
                Stamp::default(),
            ));
        }
        let known = self.known.get_or_insert_with(|| Known::read(&self.file).unwrap_or_default());
        if let Some((_, digest)) =
            known.0.get(path.as_os_str().as_bytes()).filter(|(stamp, _)| *stamp == seen.stamp)
        {
            return Ok((digest.clone(), seen.stamp));
        }
        let digest = hash(path).context(|| format!("cannot read {}", path.display()))?;
        if seen.settled {
            known.0.insert(path.as_os_str().as_bytes().to_vec(), (seen.stamp, digest.clone()));
            self.has_news = true;
        }
        Ok((digest, seen.stamp))
    }
}

impl Drop for Digests {
    fn drop(&mut self) {
        if let Some(known) = self.known.as_mut().filter(|_| self.has_news) {
            known.0.retain(|path, _| as_path(path).exists());
            _ = known.write(&self.file);
        }
    }
}

fn hash(path: &Path) -> std::io::Result<String> {
    let file = std::fs::File::open(path)?;
    let is_executable = file.metadata()?.permissions().mode() & 0o100 != 0;
    Ok(digest([
        blake3::Hasher::new().update_reader(file)?.finalize().as_bytes(),
        &[u8::from(is_executable)][..],
    ]))
}
