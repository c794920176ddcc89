//! The replicas of one sandbox, with their tools and collections under flat names.

use std::collections::HashMap;
use std::sync::Arc;

use crate::json::quote;
use crate::{Collection, Problem, Replica, Tool, names};

/// A tool, and the place in [`Catalog::replicas`] of the replica that runs it.
#[derive(Debug, Clone)]
pub struct OwnedTool {
    pub tool: Arc<Tool>,
    pub replica: usize,
}

#[derive(Clone)]
pub struct Catalog {
    replicas: Vec<Arc<dyn Replica>>,
    tools: Vec<OwnedTool>,
    tool_numbers: HashMap<String, usize>,
    collections: Vec<Arc<Collection>>,
    /// For each collection, its replica's place.
    owners: Vec<usize>,
}

impl Catalog {
    /// Fails when two replicas use one name.
    pub fn new(replicas: Vec<Arc<dyn Replica>>) -> Result<Self, Problem> {
        let (mut tools, mut tool_numbers) = (Vec::<OwnedTool>::new(), HashMap::new());
        let (mut collections, mut owners) = (Vec::<Arc<Collection>>::new(), Vec::new());
        for (place, replica) in replicas.iter().enumerate() {
            let definition = replica.definition();
            let clash = |kind: &str, name: &str, other: usize| {
                let first = &replicas[other].definition().name;
                Problem::new(format!(
                    "the {kind} {} is in both {first} and {}; a name may be used once",
                    quote(name),
                    definition.name
                ))
            };
            for tool in &definition.tools {
                if let Some(other) = tool_numbers.insert(tool.name.clone(), tools.len()) {
                    return Err(clash("tool", &tool.name, tools[other].replica));
                }
                tools.push(OwnedTool { tool: tool.clone(), replica: place });
            }
            for collection in &definition.collections {
                if let Some(other) = collections.iter().position(|known| known.name == collection.name) {
                    return Err(clash("collection", &collection.name, owners[other]));
                }
                collections.push(collection.clone());
                owners.push(place);
            }
        }
        Ok(Self { replicas, tools, tool_numbers, collections, owners })
    }

    pub fn replicas(&self) -> &[Arc<dyn Replica>] {
        &self.replicas
    }

    pub fn tools(&self) -> &[OwnedTool] {
        &self.tools
    }

    /// A tool's place in [`Catalog::tools`].
    pub fn tool_number(&self, name: &str) -> Option<usize> {
        self.tool_numbers.get(name).copied()
    }

    /// In the order of the world's tables.
    pub fn collections(&self) -> &[Arc<Collection>] {
        &self.collections
    }

    /// A collection's place in [`Catalog::collections`].
    pub fn collection_number(&self, name: &str) -> Result<usize, Problem> {
        let known = || self.collections.iter().map(|collection| collection.name.as_str());
        known().position(|known| known == name).ok_or_else(|| Problem::new(names::unknown("collection", name, known())))
    }

    /// The place in [`Catalog::replicas`] of the replica that a collection belongs to.
    pub fn owner_of(&self, collection: usize) -> usize {
        self.owners[collection]
    }
}
