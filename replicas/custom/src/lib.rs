//! A user's own service, loaded from a folder.

mod folder;
mod replica;
#[cfg(test)]
mod tests;

pub use folder::{Folder, LoadError, check_name};
pub use replica::Custom;
