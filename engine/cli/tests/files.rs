//! Reading inputs, and writing `-o` atomically.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::{env, io};

use rewright::{Context, Failure, Stream};
use tempfile::TempDir;

fn create_context(directory: &Path) -> Context<'static> {
    Context::new(directory.into(), &b"piped"[..], Stream::new(io::sink()), Stream::new(io::sink()))
}

fn get_error_message<T>(result: Result<T, Failure>) -> String {
    match result {
        Err(Failure::Usage(message) | Failure::Error(message)) => message,
        _ => panic!("expected a message"),
    }
}

fn list_directory(directory: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn reading_names_the_cause_of_a_failure() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("wide"), b"d\0e\0f\0").unwrap();
    fs::write(directory.path().join("module"), b"\0asm\x01\0\0\0").unwrap();
    fs::File::create(directory.path().join("huge")).unwrap().set_len(1 << 36).unwrap();
    let mut context = create_context(directory.path());
    assert_eq!(context.read_input("-").unwrap().bytes, b"piped");
    assert_eq!(&*context.read_input("module").unwrap().name, "module");
    assert_eq!(
        get_error_message(context.read_input("gone")),
        "cannot read `gone`: no such file or directory"
    );
    assert_eq!(get_error_message(context.read_input(".")), "cannot read `.`: it is a directory");
    assert_eq!(
        get_error_message(context.read_input("wide")),
        "cannot read `wide`: it is UTF-16 text; save it as UTF-8"
    );
    assert_eq!(get_error_message(context.read_input("huge")), "cannot read `huge`: it is larger than 4 GiB");
}

#[test]
fn writing_keeps_links_and_permissions() {
    let directory = TempDir::new().unwrap();
    let path = |name| directory.path().join(name);
    fs::write(path("file"), "old").unwrap();
    fs::set_permissions(path("file"), Permissions::from_mode(0o750)).unwrap();
    symlink("file", path("link")).unwrap();
    symlink("future", path("dangling")).unwrap();
    for target in ["link", "dangling", "/dev/null"] {
        create_context(directory.path()).write_output(Some(Path::new(target)), b"new").unwrap();
    }
    assert_eq!(list_directory(directory.path()), ["dangling", "file", "future", "link"]);
    assert!(path("link").is_symlink() && path("dangling").is_symlink() && !Path::new("/dev/null").is_file());
    assert_eq!([fs::read(path("file")).unwrap(), fs::read(path("future")).unwrap()], [b"new"; 2]);
    assert_eq!(fs::metadata(path("file")).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_failed_write_changes_no_file() {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("file"), "old").unwrap();
    let mut context = create_context(directory.path());
    let full = context.write_output_with(Some(Path::new("file")), |out| {
        out.write_all(&[0; 100_000])?;
        Err(io::Error::from_raw_os_error(libc::ENOSPC))
    });
    assert_eq!(get_error_message(full), "cannot write `file`: no space left on device");
    assert_eq!(
        get_error_message(context.write_output(Some(Path::new(".")), b"")),
        "cannot write `.`: it is a directory"
    );
    assert_eq!(
        get_error_message(context.write_output(Some(Path::new("no/such")), b"")),
        "cannot write `no/such`: no such file or directory"
    );
    assert_eq!(list_directory(directory.path()), ["file"]);
    assert_eq!(fs::read(directory.path().join("file")).unwrap(), b"old");
}

/// Runs itself in another process, which interrupts itself halfway through a write.
#[test]
fn an_interrupt_leaves_no_temporary_file() {
    const DIRECTORY_VARIABLE: &str = "REWRIGHT_INTERRUPTED_IN";
    if let Some(directory) = env::var_os(DIRECTORY_VARIABLE) {
        let _ = create_context(directory.as_ref()).write_output_with(Some(Path::new("file")), |out| {
            // SAFETY: the call takes a plain integer.
            unsafe { libc::raise(libc::SIGTERM) };
            out.write_all(b"whole")
        });
        return;
    }
    let directory = TempDir::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command.arg("an_interrupt").env(DIRECTORY_VARIABLE, directory.path()).output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGTERM));
    assert_eq!(list_directory(directory.path()), ["file"]);
    assert_eq!(fs::read(directory.path().join("file")).unwrap(), b"whole");
}
