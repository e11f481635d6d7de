//! Values in the form in which they are stored and sent: JSON, compressed with zstd.
//!
//! A new field needs a default, so that old rows and a neighbouring version's messages still open.

use std::cell::RefCell;
use std::io::Read;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::zstd_safe::{CCtx, DCtx, ResetDirective, compress_bound};

/// Several times what the largest change needs. It stops a damaged frame from filling memory.
const MAX_OPENED_BYTES: u64 = 1 << 30;

thread_local! {
    // A new context asks the processor what it can do, which in a virtual machine costs more than a small document.
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// A `T` that can be stored or passed on without being read.
#[derive(Debug, PartialEq)]
pub struct Sealed<T>(Vec<u8>, PhantomData<fn() -> T>);

#[derive(Debug, thiserror::Error)]
#[error("a stored document is damaged, or is from a newer version of Conclave: {0}")]
pub struct Damaged(String);

impl<T: Serialize + DeserializeOwned> Sealed<T> {
    pub fn new(value: &T) -> Self {
        let json = serde_json::to_vec(value).expect("our types have string keys");
        let mut bytes = Vec::with_capacity(compress_bound(json.len()));
        COMPRESSOR
            .with_borrow_mut(|context| context.compress(&mut bytes, &json, 1))
            .expect("zstd takes any bytes");
        bytes.shrink_to_fit();
        Self::from_bytes(bytes)
    }

    pub fn open(&self) -> Result<T, Damaged> {
        let mut json = Vec::new();
        let read = DECOMPRESSOR.with_borrow_mut(|context| {
            // The last document may have been damaged.
            let _ = context.reset(ResetDirective::SessionOnly);
            let decoder = zstd::Decoder::with_context(self.0.as_slice(), context);
            decoder.take(MAX_OPENED_BYTES).read_to_end(&mut json)
        });
        read.map_err(|error| Damaged(error.to_string()))?;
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

#[cfg(test)]
mod tests {
    use super::Sealed;

    #[test]
    fn a_damaged_document_does_no_harm_to_the_next() {
        let numbers = Vec::from_iter(0..5_000_u32);
        let sound = Sealed::new(&numbers);
        let bytes = sound.clone().into_bytes();
        for cut in [0, 3, 20, bytes.len() - 1] {
            assert!(Sealed::<Vec<u32>>::from_bytes(bytes[..cut].into()).open().is_err());
            assert_eq!(sound.open().unwrap(), numbers);
        }
    }
}
