//! Records that come from a user's files, and so that the next server may lack or have otherwise.

use std::sync::OnceLock;

use stuntbox_kit::World;

use crate::digest;

/// What one replica starts with by `--fixture`, or by its own data if it is a user's.
#[derive(Debug)]
pub struct OwnData {
    pub replica: String,
    /// Those that have such records, by the names that the replica has for them.
    pub collections: Vec<String>,
    digest: OnceLock<String>,
    /// What the digest is of, if it is yet to be worked out.
    world: World,
}

impl OwnData {
    pub fn new(replica: &str, collections: Vec<String>, digest: String) -> Self {
        Self { replica: replica.to_owned(), collections, digest: digest.into(), world: World::default() }
    }

    /// For all the records of `world`. None if it has none.
    pub fn of(replica: &str, world: &World) -> Option<Self> {
        let filled = world.tables().iter().filter(|table| !table.is_empty());
        let collections: Vec<String> = filled.map(|table| table.collection().name.clone()).collect();
        let (replica, world) = (replica.to_owned(), world.clone());
        (!collections.is_empty()).then(|| Self { replica, collections, digest: OnceLock::new(), world })
    }

    /// The same for the same records.
    pub fn digest(&self) -> &str {
        let records =
            |name: &'_ String| (name.clone(), self.world.list(name).map(|(id, record)| (&**id, record)).collect());
        self.digest.get_or_init(|| digest::of(&self.collections.iter().map(records).collect::<Vec<(_, Vec<_>)>>()))
    }
}
