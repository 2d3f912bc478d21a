//! Reading text within a limit, and writing files so that no reader sees half of one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Opens a regular file of at most `limit` bytes. A FIFO or a device is refused rather than waited on.
pub fn open(path: &Path, limit: u64) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is over the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(file)
}

/// A file's text as [`decode`] gives it.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    open(path, limit)?.read_to_end(&mut bytes)?;
    decode(&bytes)
}

/// Text without its byte order mark, for readers that take any bytes.
pub fn lossy_text(mut reader: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Text without its byte order mark, and with LF for CRLF.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not valid UTF-8; save it as UTF-8")),
    }
}

/// Replaces `path` in one step, making its directory if need be. A replaced file keeps its permissions.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(dir)?;
    let permissions = path.metadata().map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(dir)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

pub fn is_executable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// When the file was last written. A modification time can be set into the future; the change time cannot.
pub fn last_written(path: &Path) -> io::Result<SystemTime> {
    let file = path.metadata()?;
    let changed =
        Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec().try_into().unwrap_or(0));
    Ok(file.modified()?.min(SystemTime::UNIX_EPOCH + changed))
}
