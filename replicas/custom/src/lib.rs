//! A user's own service, loaded from a folder.

mod does;
mod folder;
mod http;
mod replica;
mod route;
mod template;
#[cfg(test)]
mod tests;

pub use folder::{Folder, LoadError, check_name};
pub use replica::Custom;
