//! Git's object ids.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use sha1::Digest;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Oid {
    bytes: [u8; 32],
    length: u8,
}

impl Oid {
    pub fn parse(hex: &str) -> Option<Self> {
        let mut id = Self {
            length: [20, 32].into_iter().find(|&length| usize::from(length) * 2 == hex.len())?,
            ..Self::default()
        };
        let digit = |digit: u8| char::from(digit).to_digit(16);
        for (byte, pair) in id.bytes.iter_mut().zip(hex.as_bytes().chunks(2)) {
            *byte = u8::try_from(digit(pair[0])? << 4 | digit(pair[1])?).ok()?;
        }
        Some(id)
    }

    /// The id that git gives an object of `kind` with `body`.
    pub fn of(kind: &str, body: &[u8], is_sha256: bool) -> Self {
        let header = format!("{kind} {}\0", body.len());
        let mut id = Self { length: if is_sha256 { 32 } else { 20 }, ..Self::default() };
        if is_sha256 {
            id.bytes.copy_from_slice(&sha2::Sha256::new().chain_update(header).chain_update(body).finalize());
        } else {
            id.bytes[..20]
                .copy_from_slice(&sha1::Sha1::new().chain_update(header).chain_update(body).finalize());
        }
        id
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
