//! The allocator gives freed memory back only while it is in use, and only in whole huge pages.

use std::sync::Mutex;

use mimalloc::sys::mi_option_arena_purge_min_size as LEAST_RETURNED_KIB;

/// Gives back all that this thread and those that have ended have freed.
pub fn release_memory() {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let usual = mimalloc::option_get(LEAST_RETURNED_KIB);
    mimalloc::option_set(LEAST_RETURNED_KIB, 64);
    // It looks for ranges to give back only once another has been freed.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(8 << 20)));
    mimalloc::collect(true);
    // To split huge pages under load would make new memory dearer.
    mimalloc::option_set(LEAST_RETURNED_KIB, usual);
}
