//! What each grammar's kinds of node mean for an outline.

pub(crate) mod c;
pub(crate) mod c_sharp;
pub(crate) mod go;
pub(crate) mod java;
pub(crate) mod javascript;
pub(crate) mod macros;
pub(crate) mod python;
pub(crate) mod ruby;
pub(crate) mod rust;
