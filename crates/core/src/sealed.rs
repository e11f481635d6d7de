//! Values in the form in which they are stored and sent: JSON, compressed with zstd.
//!
//! A new field needs a default, so that old rows and a neighbouring version's messages still open.

use std::io::Read;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Several times what the largest change needs. It stops a damaged frame from filling memory.
const MAX_OPENED_BYTES: u64 = 1 << 30;

/// A `T` that can be stored or passed on without being read.
#[derive(Debug, PartialEq)]
pub struct Sealed<T>(Vec<u8>, PhantomData<fn() -> T>);

#[derive(Debug, thiserror::Error)]
#[error("a stored document is damaged, or is from a newer version of Conclave: {0}")]
pub struct Damaged(String);

impl<T: Serialize + DeserializeOwned> Sealed<T> {
    pub fn new(value: &T) -> Self {
        let json = serde_json::to_vec(value).expect("our types have string keys");
        Self::from_bytes(zstd::bulk::compress(&json, 1).expect("zstd takes any bytes"))
    }

    pub fn open(&self) -> Result<T, Damaged> {
        let mut json = Vec::new();
        zstd::Decoder::with_buffer(self.0.as_slice())
            .and_then(|decoder| decoder.take(MAX_OPENED_BYTES).read_to_end(&mut json))
            .map_err(|error| Damaged(error.to_string()))?;
        // serde's own message could quote the code under review.
        serde_json::from_slice(&json)
            .map_err(|error| Damaged(format!("unexpected JSON at byte {}", error.column())))
    }
}

impl<T> Sealed<T> {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes, PhantomData)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl<T> Clone for Sealed<T> {
    fn clone(&self) -> Self {
        Self::from_bytes(self.0.clone())
    }
}
