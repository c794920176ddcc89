//! Asking the kernel by netlink(7), since an ioctl would need `unsafe`.

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};

const HEAD_BYTES: usize = 16;

pub struct Netlink(OwnedFd);

impl Netlink {
    /// With no protocol, it is for links and routes.
    pub fn open(protocol: Option<Protocol>) -> io::Result<Self> {
        Ok(Self(rustix::net::socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?))
    }

    pub fn change(&self, kind: u16, body: &[u8]) -> io::Result<()> {
        const CREATE_AND_ACKNOWLEDGE: u16 = 0x404;
        self.ask(kind, CREATE_AND_ACKNOWLEDGE, body).map(drop)
    }

    /// The body of each message of the reply.
    pub fn list(&self, kind: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        const DUMP: u16 = 0x300;
        self.ask(kind, DUMP, body)
    }

    fn ask(&self, kind: u16, flags: u16, body: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        const REQUEST: u16 = 1;
        const STATUS: [u16; 2] = [2, 3];
        let length = (HEAD_BYTES + body.len()) as u32;
        let request = [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &(REQUEST | flags).to_ne_bytes(), &[0; 8], body];
        rustix::net::send(&self.0, &request.concat(), SendFlags::empty())?;
        let (mut bodies, mut buffer) = (Vec::new(), [0; 8192]);
        loop {
            let (read, _) = rustix::net::recv(&self.0, &mut buffer, RecvFlags::empty())?;
            let mut rest = &buffer[..read];
            while let Some(&[a, b, c, d, e, f]) = rest.first_chunk() {
                let length = u32::from_ne_bytes([a, b, c, d]) as usize;
                let body = rest.get(HEAD_BYTES..length).ok_or(io::ErrorKind::InvalidData)?;
                if STATUS.contains(&u16::from_ne_bytes([e, f])) {
                    let status = body.first_chunk().copied().map_or(0, i32::from_ne_bytes);
                    return if status < 0 { Err(io::Error::from_raw_os_error(-status)) } else { Ok(bodies) };
                }
                bodies.push(body.to_vec());
                rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
            }
        }
    }
}

/// One whose value is four bytes long.
pub fn attribute(kind: u16, value: [u8; 4]) -> Vec<u8> {
    [&8_u16.to_ne_bytes()[..], &kind.to_ne_bytes(), &value].concat()
}

/// The kind and the value of each.
pub fn attributes(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let &[a, b, c, d] = rest.first_chunk()?;
        let length = usize::from(u16::from_ne_bytes([a, b]));
        let value = rest.get(4..length)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((u16::from_ne_bytes([c, d]), value))
    })
}
