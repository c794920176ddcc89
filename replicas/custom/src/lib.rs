//! A user's own service, loaded from a folder.

mod does;
mod draft;
mod folder;
mod http;
mod replica;
mod route;
mod template;
#[cfg(test)]
mod tests;

pub use draft::{Draft, Unserved};
pub use folder::{Folder, LoadError, check_name, from_description};
pub use replica::Custom;
pub use route::Route;
