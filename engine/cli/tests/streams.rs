//! How the binary exits after a write error or a signal.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const FILES: [(&str, &str); 10] = [
    ("a.ll", "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %x\n}\n"),
    ("ugly.rules", "rule  r{remark \"x\"}\n"),
    ("idle.rules", "rule r {\n  when function.name == \"g\"\n  when true\n  remark \"x\"\n}\n"),
    ("idle.test", "RUN: rewright opt -p idle.rules a.ll\nALLOW_LINT: no-change\n"),
    ("slow.test", "RUN: echo > %t\nRUN: sh -c '(echo started; sleep 20; echo survived) > pipe'\n"),
    ("fails.test", "RUN: false\n"),
    ("yes.wat", r#"(import "" "y" (func $y)) (func (export "main") (loop (call $y) (br 0)))"#),
    (
        "wasi.wat",
        r#"(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
           (memory 1) (data (i32.const 0) "\08\00\00\00\01\00\00\00y")
           (func (export "_start")
             (loop (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))) (br 0)))"#,
    ),
    (
        "yes.ll",
        "declare i32 @putchar(i32)
         define i32 @main() {
           br label %again
         again:
           call i32 @putchar(i32 10)
           br label %again
         }",
    ),
    (
        "stuck.ll",
        "declare i32 @putchar(i32)
         define i32 @main() {
           call i32 @putchar(i32 10)
           br label %again
         again:
           br label %again
         }",
    ),
];

/// Commands that write to standard output, each with its exit status if that is a closed pipe.
const PRINTING_COMMANDS: [(&str, i32); 11] = [
    ("completions bash", 0),
    ("--help", 0),
    ("opt -p dce a.ll", 0),
    ("explain -p dce a.ll", 0),
    ("fmt --check ugly.rules", 1),
    ("test fails.test", 1),
    ("test --coverage idle.test", 1),
    ("test --mutate idle.rules idle.test", 1),
    ("run yes.ll --max-steps 1000000", 141),
    ("run wasi.wat", 141),
    ("run yes.wat --max-steps 1000000", 141),
];

#[test]
fn a_closed_pipe_prints_no_error_and_keeps_the_status() {
    let directory = create_fixture_directory();
    for (line, status) in PRINTING_COMMANDS {
        let output = create_command(line, &directory).stdout(open_closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), decode_utf8(&output.stderr)), (Some(status), ""), "{line}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    let directory = create_fixture_directory();
    for (line, _) in PRINTING_COMMANDS {
        let output = create_command(line, &directory).stdout(open_full_disk()).output().unwrap();
        let error = "error: cannot write the output: no space left on device\n";
        assert_eq!((output.status.code(), decode_utf8(&output.stderr)), (Some(1), error), "{line}");
    }
}

#[test]
fn a_write_error_on_stderr_affects_neither_result_nor_status() {
    for create_stream in [open_closed_pipe, open_full_disk] {
        let directory = create_fixture_directory();
        let status = |line| create_command(line, &directory).stderr(create_stream()).status().unwrap().code();
        assert_eq!(status("opt -p dce --stats --time-passes --print-after all a.ll -o a.ll"), Some(0));
        let result = fs::read(directory.path().join("a.ll")).unwrap();
        assert_eq!(decode_utf8(&result), "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
        assert_eq!(status("opt --no-such-option"), Some(2));
    }
}

/// The program reaches the step limit only if its output is not flushed.
#[test]
fn a_killed_program_has_flushed_its_output() {
    let directory = create_fixture_directory();
    let mut child = create_command("run stuck.ll --max-steps 10000000000", &directory)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    child.kill().unwrap();
    assert_eq!((line.as_str(), child.wait().unwrap().signal()), ("\n", Some(libc::SIGKILL)));
}

#[test]
fn interrupted_tests_leave_no_directory_and_no_process() {
    let directory = create_fixture_directory();
    let temporary = TempDir::new().unwrap();
    let pipe = directory.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut child =
        create_command("test slow.test", &directory).env("TMPDIR", temporary.path()).spawn().unwrap();
    // The child process keeps the FIFO open until it exits.
    let mut program = BufReader::new(File::open(&pipe).unwrap());
    program.read_line(&mut String::new()).unwrap();
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 1);

    unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    let mut rest = String::new();
    program.read_line(&mut rest).unwrap();
    assert_eq!((rest.as_str(), fs::read_dir(temporary.path()).unwrap().count()), ("", 0));
}

fn create_fixture_directory() -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in FILES {
        fs::write(directory.path().join(name), text).unwrap();
    }
    directory
}

fn create_command(line: &str, directory: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rewright"));
    command.args(line.split(' ')).current_dir(directory);
    command
}

/// Unlike a real pipe, this is not kept open by a process that another test is just starting.
fn open_closed_pipe() -> Stdio {
    let (writer, _) = UnixStream::pair().unwrap();
    writer.shutdown(Shutdown::Write).unwrap();
    OwnedFd::from(writer).into()
}

fn open_full_disk() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

fn decode_utf8(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}
