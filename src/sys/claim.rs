//! A locked file that stands for a place in the queue. The runner and its watchdog share the lock, so
//! it lasts until both are gone or one of them gives it up.
//!
//! Byte 0 says whether the claim is revoked, byte 1 is a pulse, and the rest is a note for readers.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

const REVOKED: u64 = 0;
const PULSE: u64 = 1;
const NOTE: u64 = 2;
/// Notes are padded to one size, so that a full disk cannot stop a rewrite.
const NOTE_BYTES: usize = 4000;

#[derive(Debug)]
pub struct Claim(pub(super) File);

impl Claim {
    /// Creates and locks a claim. Whoever shares the directory may revoke it.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        file.set_permissions(Permissions::from_mode(0o666))?;
        fs2::FileExt::try_lock_exclusive(&file)?;
        file.write_all_at(b"  ", 0)?;
        Ok(Self(file))
    }

    /// Opens someone else's claim.
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(path)
            .map(Self)
    }

    /// For someone else's claim: whether its owner still has it locked.
    pub fn is_locked(&self) -> bool {
        fs2::FileExt::try_lock_shared(&self.0).is_err()
    }

    /// For someone else's claim: sleeps in the kernel until it is unlocked.
    pub fn wait(&self) {
        while fs2::FileExt::lock_shared(&self.0)
            .is_err_and(|error| error.kind() == io::ErrorKind::Interrupted)
        {}
    }

    pub fn unlock(&self) {
        _ = fs2::FileExt::unlock(&self.0);
    }

    pub fn revoke(&self) {
        _ = self.0.write_all_at(b"!", REVOKED);
    }

    /// Marks a revoked claim whose owner's stages are paused, so that it holds nobody up though locked.
    pub fn pass_over(&self) {
        _ = self.0.write_all_at(b"#", REVOKED);
    }

    pub fn is_revoked(&self) -> bool {
        matches!(self.byte(REVOKED), b'!' | b'#')
    }

    pub fn is_passed_over(&self) -> bool {
        self.byte(REVOKED) == b'#'
    }

    pub fn is_this_users(&self) -> bool {
        self.0.metadata().is_ok_and(|metadata| metadata.uid() == rustix::process::geteuid().as_raw())
    }

    /// Whether the file still has its name, so that others can find it.
    pub fn is_linked(&self) -> bool {
        self.0.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// A number that changes as long as the owner's watchdog runs.
    pub fn pulse(&self) -> u8 {
        self.byte(PULSE)
    }

    pub(super) fn beat(&self) {
        _ = self.0.write_all_at(&[self.pulse().wrapping_add(1)], PULSE);
    }

    pub fn note(&self) -> Vec<u8> {
        let mut note = vec![0; NOTE_BYTES];
        let length = self.0.read_at(&mut note, NOTE).unwrap_or(0);
        note.truncate(length);
        note
    }

    pub fn set_note(&self, mut note: Vec<u8>) -> io::Result<()> {
        note.resize(NOTE_BYTES, b' ');
        self.0.write_all_at(&note, NOTE)
    }

    fn byte(&self, offset: u64) -> u8 {
        let mut byte = [0];
        _ = self.0.read_at(&mut byte, offset);
        byte[0]
    }
}
