//! Errors in handling one message.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::ErrorCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The error response to a request.
pub(super) struct Error {
    pub code: ErrorCode,
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Error {
        Error { code, message: message.into() }
    }

    pub fn invalid_params(message: impl Into<String>) -> Error {
        Error::new(ErrorCode::InvalidParams, message)
    }

    /// The error for a valid request that fails. The editor shows `message` to the user.
    pub fn request_failed(message: impl Into<String>) -> Error {
        Error::new(ErrorCode::RequestFailed, message)
    }
}

/// Deserializes the value at the JSON `pointer` in `params`. Nothing else is read, so a client's extensions
/// elsewhere in the message are ignored.
pub(super) fn parse_field<T: DeserializeOwned>(params: &Value, pointer: &str) -> Result<T> {
    T::deserialize(params.pointer(pointer).unwrap_or(&Value::Null))
        .map_err(|error| Error::invalid_params(format!("`{}`: {error}", pointer[1..].replace('/', "."))))
}

/// Runs `work`, and converts a panic to an internal error so that the server keeps running.
pub(super) fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::new(ErrorCode::InternalError, "this is a bug in Rewright; its standard error says where"))
    })
}
