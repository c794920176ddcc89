//! All of one engine's memory, in one range of addresses.
//!
//! QuickJS has no state but what it allocates, and the allocator's own state lies in the range too.
//! So to copy the range's first bytes back makes the engine exactly what it was.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use dlmalloc::Dlmalloc;
use region::{Allocation, Protection};

/// So much is always open for use. What a call takes beyond it goes back to the system with the heap.
const RESIDENT: usize = 4 << 20;
/// The heap grows by this much at least. It is a multiple of every system's page.
const STEP: usize = 16 << 10;
/// Before each block stands its size, which the engine asks for.
const HEADER: usize = 16;

type State = Dlmalloc<Pages>;

pub struct Heap {
    range: Allocation,
    saved: Vec<u8>,
}

impl Heap {
    /// Reserves addresses, and no memory, for an engine that keeps to `limit` bytes.
    pub fn new(limit: usize) -> region::Result<Self> {
        // The engine does not count the gaps between its blocks.
        let length = limit.min(usize::MAX >> 22).saturating_mul(3).next_multiple_of(RESIDENT) + RESIDENT;
        let mut range = region::alloc(length, Protection::NONE)?;
        let start = range.as_mut_ptr::<u8>();
        let used = Cell::new(size_of::<State>().next_multiple_of(STEP));
        let mut state = Dlmalloc::new_with_allocator(Pages { start: start.expose_provenance(), length, used });
        state.set_granularity(STEP);
        // SAFETY: the range is ours, starts at a page, and is longer than what is opened and written.
        unsafe {
            region::protect(start, RESIDENT, Protection::READ_WRITE)?;
            start.cast::<State>().write(state);
        }
        Ok(Self { range, saved: Vec::new() })
    }

    pub fn addresses(&self) -> Range<usize> {
        let start = self.start().expose_provenance();
        start..start + self.range.len()
    }

    /// # Safety
    /// The heap must outlive the one engine that is given this.
    pub unsafe fn allocator(&self) -> HeapAllocator {
        HeapAllocator(self.start().cast())
    }

    pub fn save(&mut self) {
        // SAFETY: the bytes in use are open, and the engine is not running.
        self.saved = unsafe { std::slice::from_raw_parts(self.start(), self.used()) }.to_vec();
    }

    /// Whether it holds memory that only dropping it gives back.
    pub fn has_grown(&self) -> bool {
        self.used() > RESIDENT
    }

    /// Opens a heap that was closed to halt its engine, far enough to be restored.
    pub fn reopen(&self) -> region::Result<()> {
        // SAFETY: the range is ours.
        unsafe { region::protect(self.start(), RESIDENT, Protection::READ_WRITE) }
    }

    /// # Safety
    /// The values of the engine's that Rust holds must be just those that it held at [`Heap::save`].
    pub unsafe fn restore(&self) {
        // SAFETY: the bytes came from there.
        unsafe { ptr::copy_nonoverlapping(self.saved.as_ptr(), self.start(), self.saved.len()) }
    }

    fn start(&self) -> *mut u8 {
        self.range.as_ptr::<u8>().cast_mut()
    }

    fn used(&self) -> usize {
        // SAFETY: `new` put the state there, and the engine is not running.
        unsafe { &*self.start().cast::<State>() }.allocator().used.get()
    }
}

/// Hands out the range from its start on, and takes nothing back.
struct Pages {
    start: usize,
    length: usize,
    used: Cell<usize>,
}

// SAFETY: each part of the range is given out once, and open.
unsafe impl dlmalloc::Allocator for Pages {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let used = self.used.get();
        let next = ptr::with_exposed_provenance_mut::<u8>(self.start + used);
        // SAFETY: the part lies in the range, as the first condition says.
        let is_open = size <= self.length - used
            && (used + size <= RESIDENT || unsafe { region::protect(next, size, Protection::READ_WRITE) }.is_ok());
        if !is_open {
            return (ptr::null_mut(), 0, 0);
        }
        self.used.set(used + size);
        (next, size, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        false
    }

    fn page_size(&self) -> usize {
        STEP
    }
}

pub struct HeapAllocator(*mut State);

// SAFETY: blocks are dlmalloc's, aligned as `HEADER` is, and the heap outlives this.
unsafe impl rquickjs::allocator::Allocator for HeapAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        unsafe { self.realloc(ptr::null_mut(), size) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size);
        let block = self.alloc(size);
        if !block.is_null() {
            unsafe { block.write_bytes(0, size) };
        }
        block
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        unsafe { (*self.0).c_free(block.sub(HEADER)) }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        unsafe {
            let old = if block.is_null() { block } else { block.sub(HEADER) };
            let header = (*self.0).c_realloc(old, size.saturating_add(HEADER));
            if header.is_null() {
                return header;
            }
            header.cast::<usize>().write(size);
            header.add(HEADER)
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        unsafe { block.sub(HEADER).cast::<usize>().read() }
    }
}
