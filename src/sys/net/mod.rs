//! Ports, the listeners on them, and HTTP.

pub mod http;
mod listeners;

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::sync::Mutex;

pub use listeners::Listeners;

use super::lock;

/// Both loopback addresses, since a server that binds `localhost` may get either.
pub fn loopback(port: u16) -> Vec<SocketAddr> {
    vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}

/// A port that is free on loopback and that no other task of this run was given.
pub fn free_port() -> io::Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    // Bound but not listening: a child that another thread is just starting must not accept on it.
    let reserve = |address: SocketAddr| -> io::Result<u16> {
        use rustix::net::{AddressFamily, SocketType, bind, socket, sockopt};
        let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket = socket(family, SocketType::STREAM, None)?;
        rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
        sockopt::set_socket_reuseaddr(&socket, true)?;
        bind(&socket, &address)?;
        Ok(TcpListener::from(socket).local_addr()?.port())
    };
    for _ in 0..100 {
        let port = reserve((Ipv4Addr::LOCALHOST, 0).into())?;
        let on_v6 = reserve((Ipv6Addr::LOCALHOST, port).into());
        if !on_v6.is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse) && lock(&GIVEN).insert(port) {
            return Ok(port);
        }
    }
    Err(io::ErrorKind::AddrInUse.into())
}

/// The ports that this system hands to a program that binds port 0.
pub fn ephemeral_ports() -> io::Result<RangeInclusive<u16>> {
    let bounds = if cfg!(target_os = "linux") {
        std::fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range")?
    } else {
        let names = ["-n", "net.inet.ip.portrange.first", "net.inet.ip.portrange.last"];
        duct::cmd("/usr/sbin/sysctl", names).stdin_null().read()?
    };
    match bounds.split_ascii_whitespace().map(str::parse).collect::<Vec<_>>()[..] {
        [Ok(first), Ok(last)] => Ok(first..=last),
        _ => Err(io::Error::other(format!("the system gives the range as {bounds:?}"))),
    }
}

/// Whether `error` says that nothing listens. A machine may have no IPv6 address at all.
pub fn is_unreachable(error: &io::Error) -> bool {
    use io::ErrorKind::{AddrNotAvailable, ConnectionRefused, NetworkUnreachable};
    matches!(error.kind(), ConnectionRefused | AddrNotAvailable | NetworkUnreachable)
        || error.raw_os_error() == Some(libc::EAFNOSUPPORT)
}
