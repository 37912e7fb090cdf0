//! Child processes with a timeout: the solver, the command of `--tool`, and the programs in RUN lines.
//!
//! To enforce a timeout, call [`Child::wait_until`] and drop the child, or call [`Child::kill_tree`] from
//! another thread. Children stay in this process group, so that Ctrl-C reaches them.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::time::Instant;

use shared_child::SharedChild;

/// A child process that threads can share. Dropping it while it runs kills it and its descendants.
pub struct Child(SharedChild);

impl Child {
    pub fn spawn(command: &mut Command) -> io::Result<Child> {
        log_command(command);
        SharedChild::spawn(command).map(Child)
    }

    /// Panics unless standard input is piped and has not been taken.
    pub fn take_stdin(&self) -> ChildStdin {
        self.0.take_stdin().expect("stdin is piped")
    }

    /// Panics unless standard output is piped and has not been taken.
    pub fn take_stdout(&self) -> ChildStdout {
        self.0.take_stdout().expect("stdout is piped")
    }

    /// Panics unless standard error is piped and has not been taken.
    pub fn take_stderr(&self) -> ChildStderr {
        self.0.take_stderr().expect("stderr is piped")
    }

    pub fn wait(&self) -> io::Result<ExitStatus> {
        self.0.wait().inspect(|&status| log_exit(status))
    }

    /// Returns `None` if the child is still running at `deadline`.
    pub fn wait_until(&self, deadline: Instant) -> io::Result<Option<ExitStatus>> {
        let status = self.0.wait_deadline(deadline)?;
        if let Some(status) = status {
            log_exit(status);
        }
        Ok(status)
    }

    /// Kills the child and its descendants, unless the child has exited.
    pub fn kill_tree(&self) {
        if let Ok(None) = self.0.try_wait() {
            tracing::info!("killing process {} and its descendants", self.0.id());
            kill_process_tree(self.0.id());
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill_tree();
        // Reaps the child. This fails only if it has been reaped elsewhere.
        let _ = self.0.wait();
    }
}

/// Logs that `command` is about to run. [`Child::spawn`] calls this itself.
pub fn log_command(command: &Command) {
    tracing::info!("running {command:?}");
}

/// Logs the exit status of a child process. The methods of [`Child`] call this themselves.
pub fn log_exit(status: ExitStatus) {
    tracing::debug!("the process finished with {status}");
}

/// Kills the descendants of the process `root_pid`, where `/proc` lists them.
#[cfg(unix)]
pub fn kill_descendants(root_pid: u32) {
    list_process_tree(root_pid).into_iter().skip(1).for_each(kill_process);
}

/// Does nothing: on Windows, Ctrl-C reaches every process of the console.
#[cfg(not(unix))]
pub fn kill_descendants(_root_pid: u32) {}

#[cfg(unix)]
fn kill_process_tree(root_pid: u32) {
    list_process_tree(root_pid).into_iter().for_each(kill_process);
}

#[cfg(not(unix))]
fn kill_process_tree(root_pid: u32) {
    let _ = Command::new("taskkill").args(["/F", "/T", "/PID", &root_pid.to_string()]).output();
}

#[cfg(unix)]
fn kill_process(pid: u32) {
    // SAFETY: the call takes plain integers.
    unsafe { libc::kill(pid.cast_signed(), libc::SIGKILL) };
}

/// Returns `root_pid`, followed by the IDs of its descendants.
#[cfg(unix)]
fn list_process_tree(root_pid: u32) -> Vec<u32> {
    let read_pid_and_parent = |entry: std::fs::DirEntry| -> Option<(u32, u32)> {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
        Some((pid, stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?))
    };
    let parents: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read_pid_and_parent).collect();
    let mut tree = vec![root_pid];
    let mut index = 0;
    while let Some(&current) = tree.get(index) {
        tree.extend(parents.iter().filter(|(_, parent)| *parent == current).map(|(pid, _)| pid));
        index += 1;
    }
    tree
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::process::Stdio;
    use std::time::Duration;

    use super::*;

    fn spawn_shell(script: &str) -> Child {
        Child::spawn(Command::new("sh").args(["-c", script]).stdout(Stdio::piped())).unwrap()
    }

    #[test]
    fn wait_until_returns_the_exit_status() {
        let status = spawn_shell("exit 3").wait_until(Instant::now() + Duration::from_secs(60)).unwrap();
        assert_eq!(status.unwrap().code(), Some(3));
    }

    #[test]
    fn drop_after_a_timeout_kills_descendants() {
        let child = spawn_shell("(sleep 30; echo survived) & sleep 1; echo; wait");
        let mut stdout = child.take_stdout();
        stdout.read_exact(&mut [0]).unwrap();
        assert_eq!(child.wait_until(Instant::now() + Duration::from_millis(10)).unwrap(), None);
        drop(child);
        assert_eq!(io::read_to_string(stdout).unwrap(), "");
    }
}
