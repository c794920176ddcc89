//! The ledger: what a run did.
