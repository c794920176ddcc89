version: 1
name: unruly
description: Scripts that are slow, or never end, for the soak.
collections:
  notes: {}
tools:
  count: {description: Takes a good part of the time limit., write: true}
  spin: {description: Loops.}
  swallow: {description: Loops where the engine's interrupt is swallowed.}
  search: {description: Stays in one built-in function.}
  hoard: {description: Takes all memory.}
  recurse: {description: Takes all of the stack.}
  stall_in_result: {description: Stalls while its large result is being read.}
  vandalise: {description: Breaks the built-in objects.}
