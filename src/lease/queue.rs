//! The directory of tickets. It has no lock of its own, which a stopped process could hold for ever.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::sync::Arc;

use super::Settings;
use super::ticket::{Note, Ticket};
use crate::model::LeaseEvent;
use crate::sys::claim::Claim;

const EXTENSION: &str = ".ticket";

#[derive(Clone)]
pub struct Queue {
    dir: PathBuf,
    is_default: bool,
}

impl Queue {
    pub fn new(settings: &Settings) -> Self {
        Self { dir: settings.dir.clone(), is_default: settings.is_default }
    }

    /// Makes the directory, and fails if it is not to be trusted or cannot be written.
    pub fn check(&self) -> io::Result<()> {
        let made = DirBuilder::new()
            .recursive(true)
            .mode(if self.is_default { 0o700 } else { 0o777 })
            .create(&self.dir);
        self.check_owner().and(made)?;
        Ok(rustix::fs::access(&self.dir, rustix::fs::Access::WRITE_OK)?)
    }

    fn check_owner(&self) -> io::Result<()> {
        match self.dir.symlink_metadata() {
            Ok(dir) if self.is_default && dir.is_symlink() => Err(io::Error::other("it is a symbolic link")),
            Ok(dir) if self.is_default && dir.uid() != rustix::process::geteuid().as_raw() => {
                Err(io::Error::other("it belongs to another user"))
            }
            _ => Ok(()),
        }
    }

    pub fn unusable(&self, error: &io::Error) -> LeaseEvent {
        LeaseEvent::Bypassed(format!("cannot use the lease directory {}: {error}", self.dir.display()))
    }

    /// Takes a ticket behind every other.
    ///
    /// A ticket is kept only if, once it is locked, no later one exists. Whoever takes a later one must
    /// then see it, so two contenders can never both find nobody ahead.
    pub fn join(&self, note: &Note) -> io::Result<Ticket> {
        loop {
            self.check()?;
            let number = self.entries()?.last().map_or(0, |(number, _)| *number) + 1;
            let path = self.dir.join(format!("{number}-{}{EXTENSION}", crate::sys::token()));
            let kept = Claim::create(&path).and_then(|claim| {
                let ticket = Ticket { path: path.clone(), claim: Arc::new(claim) };
                ticket.set_note(note)?;
                Ok(self.entries()?.last().is_some_and(|(_, last)| *last == path).then_some(ticket))
            });
            match kept {
                Ok(Some(ticket)) => return Ok(ticket),
                Ok(None) => _ = fs::remove_file(&path),
                Err(error) => {
                    _ = fs::remove_file(&path);
                    // Someone looked at the ticket before it was locked, or removed the directory.
                    if error.kind() != ErrorKind::WouldBlock && self.dir.exists() {
                        return Err(error);
                    }
                }
            }
        }
    }

    /// The tickets that count, in order.
    pub fn live(&self) -> io::Result<Vec<Ticket>> {
        self.check_owner()?;
        Ok(open(self.entries()?.into_iter())?.into_iter().filter(counts).collect())
    }

    /// The tickets that count ahead of `own`, in order. Dead owners' tickets are cleared away.
    pub fn ahead_of(&self, own: &Ticket) -> io::Result<Vec<Ticket>> {
        let mut ahead = open(self.entries()?.into_iter().take_while(|(_, path)| *path != own.path))?;
        ahead.retain(|ticket| {
            counts(ticket) || {
                clear(ticket);
                false
            }
        });
        Ok(ahead)
    }

    fn entries(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let listing = match fs::read_dir(&self.dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let number = |name: &str| name.strip_suffix(EXTENSION)?.split_once('-')?.0.parse::<u32>().ok();
        let entry = |entry: fs::DirEntry| Some((number(entry.file_name().to_str()?)?.into(), entry.path()));
        let mut entries: Vec<_> = listing.flatten().filter_map(entry).collect();
        entries.sort();
        Ok(entries)
    }
}

fn open(entries: impl Iterator<Item = (u64, PathBuf)>) -> io::Result<Vec<Ticket>> {
    let tickets = entries.map(|(_, path)| Ok(Ticket { claim: Arc::new(Claim::open(&path)?), path }));
    let is_no_ticket = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory | ErrorKind::PermissionDenied)
    };
    tickets.filter(|ticket| !ticket.as_ref().is_err_and(is_no_ticket)).collect()
}

fn counts(ticket: &Ticket) -> bool {
    ticket.claim.is_locked() && !ticket.claim.is_passed_over()
}

/// Removes a ticket that no longer counts. If its owner died together with its watchdog, their stages
/// are still running, and are ended here.
fn clear(ticket: &Ticket) {
    let died = !ticket.claim.is_revoked() && ticket.claim.is_linked();
    if let Some(family) = ticket.note().family.filter(|_| died && ticket.claim.is_this_users()) {
        family.kill(&[]);
    }
    _ = fs::remove_file(&ticket.path);
}
