//! The standard streams of a command.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// Prevents a command with unbounded output from exhausting memory.
const MAX_BUFFER_BYTES: usize = 1 << 30;

pub(super) struct Streams {
    pub stdin: Vec<u8>,
    pub stdout: Sink,
    pub stderr: Sink,
}

/// An output stream. Clones write to the same destination.
#[derive(Clone)]
pub(super) enum Sink {
    Buffer(Arc<Mutex<Vec<u8>>>),
    File(Arc<File>),
}

impl Sink {
    pub fn new_buffer() -> Sink {
        Sink::Buffer(Arc::default())
    }

    pub fn open_file(path: &Path, append: bool) -> io::Result<Sink> {
        let file = File::options().write(true).create(true).append(append).truncate(!append).open(path)?;
        Ok(Sink::File(Arc::new(file)))
    }

    /// Removes and returns the contents of a buffer. Returns no bytes for a file.
    pub fn take(&self) -> Vec<u8> {
        match self {
            Sink::Buffer(bytes) => std::mem::take(&mut bytes.lock().unwrap_or_else(PoisonError::into_inner)),
            Sink::File(_) => Vec::new(),
        }
    }

    pub fn is_same(&self, other: &Sink) -> bool {
        match (self, other) {
            (Sink::Buffer(one), Sink::Buffer(other)) => Arc::ptr_eq(one, other),
            (Sink::File(one), Sink::File(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::File(file) => file.write(bytes),
            Sink::Buffer(buffer) => match buffer.lock().unwrap_or_else(PoisonError::into_inner) {
                buffer if buffer.len() > MAX_BUFFER_BYTES => {
                    Err(io::Error::other("the output is larger than 1 GiB"))
                }
                mut buffer => buffer.write(bytes),
            },
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
