//! The allocator gives freed memory back only while it is in use, and only in whole huge pages.

use mimalloc::sys::mi_option_arena_purge_min_size as LEAST_RETURNED_KIB;
use stuntbox_engine::blocking::Idle;

pub const WHEN_IDLE: Idle = Idle { changed: pause_huge_pages, tidy: release_memory };

/// Linux would otherwise go on to make huge pages of what is left, and so take back all that was given up.
#[cfg(target_os = "linux")]
fn pause_huge_pages(is_idle: bool) {
    use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
    static ARE_IN_USE: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| transparent_huge_pages_are_disabled() == Ok(false));
    if *ARE_IN_USE {
        let _ = disable_transparent_huge_pages(is_idle);
    }
}

#[cfg(not(target_os = "linux"))]
fn pause_huge_pages(_is_idle: bool) {}

/// Gives back all that threads which have ended have freed.
fn release_memory() {
    let usual = mimalloc::option_get(LEAST_RETURNED_KIB);
    mimalloc::option_set(LEAST_RETURNED_KIB, 64);
    // It looks for ranges to give back only once another has been freed.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
    mimalloc::collect(true);
    // To split huge pages under load would make new memory dearer.
    mimalloc::option_set(LEAST_RETURNED_KIB, usual);
}
