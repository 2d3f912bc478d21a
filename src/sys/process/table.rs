//! The system's list of processes.

use nix::unistd::{Pid, getsid};

/// A process that is not a zombie.
#[derive(Debug, Clone, Copy)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
}

pub use system::{all, get};

/// Whether `text` occurs in the environment that `pid` was started with.
pub fn environment_contains(pid: i32, text: &str) -> bool {
    memchr::memmem::find(&system::environment(pid), text.as_bytes()).is_some()
}

/// It is 0 for a session that began outside this container, or with the machine. rustix cannot return that.
pub fn session(pid: i32) -> i32 {
    getsid(Some(Pid::from_raw(pid))).map_or(-1, Pid::as_raw)
}

/// What tells one container's process ids from another's.
pub fn pid_space() -> Option<std::path::PathBuf> {
    std::fs::read_link("/proc/self/ns/pid").ok()
}

/// The processes above this one, nearest first.
pub fn ancestors() -> impl Iterator<Item = i32> {
    let parent = |pid: &i32| get(*pid).map(|process| process.parent).filter(|&parent| parent > 0);
    std::iter::successors(parent(&std::process::id().cast_signed()), parent)
}

#[cfg(target_os = "linux")]
mod system {
    use super::Process;

    pub fn all() -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| get(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    pub fn get(pid: i32) -> Option<Process> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes first, in parentheses, and may hold anything.
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let mut fields = after_name.split_ascii_whitespace();
        fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
        let mut number = || fields.next()?.parse().ok();
        Some(Process { pid, parent: number()?, group: number()?, session: number()? })
    }

    pub fn environment(pid: i32) -> Vec<u8> {
        std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Process, session};

    const COLUMNS: &str = "state=,pid=,ppid=,pgid=";

    pub fn all() -> Vec<Process> {
        String::from_utf8_lossy(&ps(&["-ax", "-o", COLUMNS])).lines().filter_map(parse).collect()
    }

    pub fn get(pid: i32) -> Option<Process> {
        parse(&String::from_utf8_lossy(&ps(&["-p", &pid.to_string(), "-o", COLUMNS])))
    }

    pub fn environment(pid: i32) -> Vec<u8> {
        ps(&["-Eww", "-p", &pid.to_string(), "-o", "command="])
    }

    fn parse(line: &str) -> Option<Process> {
        let mut fields = line.split_ascii_whitespace();
        fields.next().filter(|state| !state.starts_with('Z'))?;
        let mut number = || fields.next()?.parse().ok();
        let (pid, parent, group) = (number()?, number()?, number()?);
        Some(Process { pid, parent, group, session: session(pid) })
    }

    fn ps(arguments: &[&str]) -> Vec<u8> {
        let output =
            duct::cmd("/bin/ps", arguments).stdin_null().stderr_null().stdout_capture().unchecked().run();
        output.map(|output| output.stdout).unwrap_or_default()
    }
}
