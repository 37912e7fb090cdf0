//! Defers fatal signals, such as that of Ctrl-C, until temporary files are deleted.

use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::{flag, low_level};

struct Deferral {
    guard_count: Mutex<usize>,
    /// While this is set, a signal terminates the process immediately.
    is_unguarded: Arc<AtomicBool>,
    /// The pending signal, or 0.
    pending_signal: Arc<AtomicUsize>,
}

static DEFERRAL: LazyLock<Deferral> = LazyLock::new(|| {
    let is_unguarded = Arc::new(AtomicBool::new(true));
    let pending = Arc::<AtomicUsize>::default();
    for signal in list_fatal_signals() {
        // If a handler cannot be installed, the signal keeps its default action.
        let _ = flag::register_usize(signal, pending.clone(), signal as usize);
        let _ = flag::register_conditional_default(signal, is_unguarded.clone());
    }
    Deferral { guard_count: Mutex::new(0), is_unguarded, pending_signal: pending }
});

/// A guard that defers fatal signals until it is dropped.
pub(crate) struct Deferred(());

pub(crate) fn defer_signals() -> Deferred {
    let mut guards = DEFERRAL.guard_count.lock().unwrap_or_else(PoisonError::into_inner);
    *guards += 1;
    DEFERRAL.is_unguarded.store(false, SeqCst);
    Deferred(())
}

impl Drop for Deferred {
    fn drop(&mut self) {
        let mut guards = DEFERRAL.guard_count.lock().unwrap_or_else(PoisonError::into_inner);
        *guards -= 1;
        if *guards == 0 {
            DEFERRAL.is_unguarded.store(true, SeqCst);
            if let signal @ 1.. = DEFERRAL.pending_signal.load(SeqCst) {
                let _ = low_level::emulate_default_handler(signal as c_int);
            }
        }
    }
}

/// Registers `clean_up` to run before a signal terminates the process. Only the first call has an effect.
#[cfg(unix)]
pub(crate) fn register_signal_cleanup(clean_up: impl FnOnce() + Send + 'static) {
    static START: std::sync::Once = std::sync::Once::new();
    START.call_once(|| {
        let deferred = defer_signals();
        let Ok(mut signals) = signal_hook::iterator::Signals::new(list_fatal_signals()) else { return };
        // If the thread cannot start, the guard is dropped, and signals are not deferred.
        let _ = std::thread::Builder::new().spawn(move || {
            if DEFERRAL.pending_signal.load(SeqCst) != 0 || signals.forever().next().is_some() {
                clean_up();
            }
            drop(deferred);
        });
    });
}

#[cfg(not(unix))]
pub(crate) fn register_signal_cleanup(_clean_up: impl FnOnce() + Send + 'static) {}

/// Blocks forever if a fatal signal is pending. The caller must hold no [`Deferred`].
pub(crate) fn block_if_terminating() {
    while DEFERRAL.pending_signal.load(SeqCst) != 0 {
        std::thread::park();
    }
}

/// Returns the signals to defer, except those that the process inherited as ignored, as under `nohup`.
#[cfg(unix)]
fn list_fatal_signals() -> Vec<c_int> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    let is_ignored = |signal| {
        // SAFETY: all zeros are a valid `sigaction`, and with a null second argument nothing is changed.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0
                && current.sa_sigaction == libc::SIG_IGN
        }
    };
    [SIGINT, SIGTERM, SIGHUP, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal)).collect()
}

#[cfg(not(unix))]
fn list_fatal_signals() -> Vec<c_int> {
    signal_hook::consts::TERM_SIGNALS.into()
}
