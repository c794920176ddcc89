// The two halves of a non-local exit, for halt.rs. Rust cannot call a function that returns twice.

#include <setjmp.h>

// Calls work(data), with the way out of it in *way_out. Returns whether that way was taken.
int stuntbox_call_with_escape(void *volatile *way_out, void (*work)(void *), void *data) {
  sigjmp_buf here;
  if (sigsetjmp(here, 0)) {
    *way_out = 0;
    return 1;
  }
  *way_out = &here;
  work(data);
  *way_out = 0;
  return 0;
}

void stuntbox_escape(void *way_out) { siglongjmp(*(sigjmp_buf *)way_out, 1); }
