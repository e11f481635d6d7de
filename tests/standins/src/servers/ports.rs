//! Loopback ports that stay a test's own, even while its server is down.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio::net::TcpSocket;

/// Below those that systems give to outgoing connections.
const PORTS: Range<u32> = 20_000..32_000;

/// A TCP port that no other test will be given for as long as this process lives.
pub fn free_port() -> u16 {
    let port = Port::reserve();
    let number = port.number;
    std::mem::forget(port);
    number
}

pub(super) struct Port {
    pub(super) number: u16,
    /// The UDP port of the same number is a lock that all processes and users see, and that no crash leaves behind.
    _lock: UdpSocket,
}

impl Port {
    pub(super) fn reserve() -> Self {
        static TRIED: AtomicU32 = AtomicU32::new(0);
        let count = PORTS.end - PORTS.start;
        let first = std::process::id().wrapping_mul(211) % count;
        (0..count)
            .map(|_| PORTS.start + (first + TRIED.fetch_add(1, Ordering::Relaxed)) % count)
            .find_map(|number| Self::take(number.try_into().ok()?))
            .expect("a free port")
    }

    fn take(number: u16) -> Option<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number));
        let lock = UdpSocket::bind(address).ok()?;
        // It does not listen, so a child that another thread is just starting cannot keep the port busy.
        let probe = TcpSocket::new_v4().ok()?;
        probe.set_reuseaddr(true).ok()?;
        probe.bind(address).ok()?;
        Some(Self { number, _lock: lock })
    }
}
