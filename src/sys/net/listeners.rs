//! The TCP sockets that are listening on this machine.

use std::io;
use std::net::SocketAddr;

#[derive(Debug, PartialEq, Eq)]
struct Listener {
    address: SocketAddr,
    /// Tells a socket from its successor on the same address, where the system says.
    inode: Option<u64>,
}

impl Listener {
    fn accepts(&self, target: &SocketAddr) -> bool {
        let (bound, wanted) = (self.address.ip().to_canonical(), target.ip().to_canonical());
        self.address.port() == target.port()
            && (bound == wanted || wanted.is_unspecified() || bound.is_unspecified() && wanted.is_loopback())
    }
}

/// The listeners of one moment.
#[derive(Debug)]
pub struct Listeners(Vec<Listener>);

impl Listeners {
    pub fn now() -> io::Result<Self> {
        system::listeners().map(Self)
    }

    /// Whether one of these is still there to take connections to any of `targets`.
    pub fn still_hold(&self, targets: &[SocketAddr]) -> io::Result<bool> {
        Ok(self.on(targets).next().is_some() && Self::now()?.on(targets).any(|now| self.0.contains(now)))
    }

    /// Whether one that came after these takes connections to any of `targets`.
    pub fn have_newcomer(&self, targets: &[SocketAddr]) -> io::Result<bool> {
        Ok(Self::now()?.on(targets).any(|now| !self.0.contains(now)))
    }

    fn on(&self, targets: &[SocketAddr]) -> impl Iterator<Item = &Listener> {
        self.0.iter().filter(|listener| targets.iter().any(|target| listener.accepts(target)))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{self, BufRead, BufReader};
    use std::net::{IpAddr, SocketAddr};

    use super::Listener;

    pub fn listeners() -> io::Result<Vec<Listener>> {
        // The second table is missing where IPv6 is off.
        let tables = [Some(File::open("/proc/net/tcp")?), File::open("/proc/net/tcp6").ok()];
        let mut listeners = Vec::new();
        for line in tables.into_iter().flatten().flat_map(|table| BufReader::new(table).lines()) {
            listeners.extend(parse(&line?));
        }
        Ok(listeners)
    }

    fn parse(line: &str) -> Option<Listener> {
        const LISTEN: &str = "0A";
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let [_, local, _, LISTEN, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        let (ip, port) = local.split_once(':')?;
        // The address is written as 32-bit words, each in this machine's byte order.
        let word = |start| u32::from_str_radix(ip.get(start..start + 8)?, 16).ok().map(u32::to_ne_bytes);
        let ip = match ip.len() {
            8 => IpAddr::from(word(0)?),
            _ => {
                IpAddr::from(<[u8; 16]>::try_from([word(0)?, word(8)?, word(16)?, word(24)?].concat()).ok()?)
            }
        };
        let address = SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?);
        Some(Listener { address, inode: inode.parse().ok() })
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::net::{Ipv4Addr, SocketAddr};

    use super::Listener;

    pub fn listeners() -> io::Result<Vec<Listener>> {
        let table = duct::cmd("/usr/sbin/netstat", ["-an", "-p", "tcp"]).stdin_null().read()?;
        Ok(table.lines().filter_map(parse).collect())
    }

    fn parse(line: &str) -> Option<Listener> {
        let fields: Vec<_> = line.split_ascii_whitespace().collect();
        let [_, _, _, local, _, "LISTEN", ..] = fields[..] else { return None };
        let (ip, port) = local.rsplit_once('.')?;
        // `*`, and an address that netstat cut short, count as every address.
        let ip = ip.parse().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        Some(Listener { address: SocketAddr::new(ip, port.parse().ok()?), inode: None })
    }
}
