//! Halts an engine that does not heed its interrupt.
//!
//! QuickJS looks for an interrupt every 10,000 steps, one step can be a search that takes hours, and
//! the `Promise` constructor swallows the interrupt. So the pool signals the thread of a late
//! script. If that has used up its time, the handler closes the engine's heap. The thread then faults
//! as soon as it touches the heap, which is never inside Rust's allocator or under a lock, and the
//! fault's handler jumps out of the engine. Nothing that lies between is dropped.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::time::Duration;
use std::{mem, ptr};

/// It does nothing by default, and no library of ours uses it.
const REMINDER: c_int = libc::SIGURG;
/// Systems differ in which of the two a closed page raises.
const FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

static EARLIER_HANDLERS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

thread_local! {
    /// The start and end of the running engine's heap, and the thread's CPU time at which it is halted.
    static RUNNING: Cell<(usize, usize, Duration)> = const { Cell::new((0, 0, Duration::MAX)) };
    /// Null unless an engine is running.
    static WAY_OUT: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
    static IS_CLOSED: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    fn stuntbox_call_with_escape(
        way_out: *mut *mut c_void,
        work: extern "C" fn(*mut c_void),
        data: *mut c_void,
    ) -> c_int;
    fn stuntbox_escape(way_out: *mut c_void) -> !;
}

/// The CPU time that this thread has used.
pub fn thread_time() -> Duration {
    // SAFETY: zeros are a time, and the call only writes to it.
    let mut time: libc::timespec = unsafe { mem::zeroed() };
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A thread that is running a script.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(usize);

impl Thread {
    pub fn current() -> Self {
        // SAFETY: it has no preconditions.
        Self(unsafe { libc::pthread_self() } as usize)
    }

    /// Has the thread halt its engine, if that has one and is past its deadline.
    pub fn remind(self) {
        // SAFETY: the pool, which alone keeps these, forgets a thread before it ends.
        unsafe { libc::pthread_kill(self.0 as libc::pthread_t, REMINDER) };
    }
}

/// Runs `work` until it ends, or the thread is reminded after [`thread_time`] has passed `deadline`.
///
/// # Safety
/// `heap` must be the engine's. On `None` it is closed and in no state to be used. `work` may be left
/// wherever it touches the heap, so it must hold no lock there, and should own nothing large.
pub unsafe fn run_until<T>(deadline: Duration, heap: Range<usize>, work: impl Fn() -> T) -> Option<T> {
    extern "C" fn call(work: *mut c_void) {
        // SAFETY: it is the pointer below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    EARLIER_HANDLERS.get_or_init(|| {
        install(REMINDER, on_reminder);
        FAULTS.map(|signal| install(signal, on_fault))
    });
    let mut result = None;
    let mut work: &mut dyn FnMut() = &mut || result = Some(catch_unwind(AssertUnwindSafe(&work)));
    RUNNING.set((heap.start, heap.end, deadline));
    // SAFETY: both pointers outlive the call.
    unsafe { stuntbox_call_with_escape(WAY_OUT.with(Cell::as_ptr), call, (&raw mut work).cast()) };
    let was_closed = IS_CLOSED.take();
    result.filter(|_| !was_closed).map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Returns the handler that it replaces.
fn install(signal: c_int, handler: Handler) -> libc::sigaction {
    // SAFETY: zeros are an action with an empty mask, and the handlers only make system calls.
    unsafe {
        let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = handler as usize;
        // The jump leaves the mask of signals as it is, so nothing may be added to that.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
        if signal != REMINDER {
            // Rust's own handler, which reports a stack that has overflowed, needs that too.
            action.sa_flags |= libc::SA_ONSTACK;
        }
        libc::sigaction(signal, &raw const action, &raw mut earlier);
        earlier
    }
}

extern "C" fn on_reminder(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    let (start, end, deadline) = RUNNING.get();
    if !WAY_OUT.get().is_null() && thread_time() > deadline && !IS_CLOSED.replace(true) {
        // SAFETY: only this thread uses the heap, and `on_fault` takes it from there.
        unsafe { libc::mprotect(ptr::with_exposed_provenance_mut(start), end - start, libc::PROT_NONE) };
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let (start, end, _) = RUNNING.get();
    // SAFETY: the system gives the details, and the way out is set only while its frame is there.
    unsafe {
        if IS_CLOSED.get() && !WAY_OUT.get().is_null() && (start..end).contains(&(*info).si_addr().addr()) {
            stuntbox_escape(WAY_OUT.get());
        }
        // It is a real fault. It happens again on return, and then goes where it would have gone.
        let default = mem::zeroed();
        let earlier = EARLIER_HANDLERS.get().map_or(&default, |earlier| &earlier[usize::from(signal != FAULTS[0])]);
        libc::sigaction(signal, earlier, ptr::null_mut());
    }
}
