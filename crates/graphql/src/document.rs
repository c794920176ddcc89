//! Reading a query against the vendor's schema. Clients send the same few again and again, so they are kept.

use std::sync::Arc;

use apollo_compiler::collections::HashMap;
use apollo_compiler::parser::Parser;
use apollo_compiler::response::GraphQLError;
use apollo_compiler::schema::Implementers;
use apollo_compiler::validation::{DiagnosticList, Valid};
use apollo_compiler::{ExecutableDocument, Name};
use dashmap::DashMap;
use stuntbox_kit::json::shorten;

const MAX_TOKENS: usize = 15_000;
/// For the parser, which also counts the nesting of values. [`crate::cost`] has the limit for fields.
const MAX_NESTING: usize = 64;
const MAX_ERRORS: usize = 10;
const MAX_KEPT: usize = 256;
const LONGEST_KEPT: usize = 16 << 10;

pub(crate) struct Schema {
    pub types: Valid<apollo_compiler::Schema>,
    pub implementers: HashMap<Name, Implementers>,
}

pub(crate) struct Document {
    /// As much of it as could be read. It is valid if there are no errors.
    pub executable: ExecutableDocument,
    pub errors: Vec<GraphQLError>,
}

impl Schema {
    pub fn read(text: &str) -> Self {
        let types = apollo_compiler::Schema::parse(text, "schema").expect("the extract is our script's writing");
        Self { implementers: types.implementers_map(), types: Valid::assume_valid(types) }
    }

    /// `merges_loosely` lets two fields of one name have different types.
    pub fn document(&self, query: &str, merges_loosely: bool) -> Document {
        let errors = |list: &DiagnosticList| {
            let is_excused = |name| merges_loosely && name == Some("ConflictingFieldType");
            let kept = list.iter().filter(|one| !is_excused(one.error.unstable_error_name())).take(MAX_ERRORS);
            let short = |error: GraphQLError| GraphQLError { message: shorten(&error.message, 400).into(), ..error };
            kept.map(|one| short(one.unstable_to_json_compat())).collect()
        };
        let mut parser = Parser::new().token_limit(MAX_TOKENS).recursion_limit(MAX_NESTING);
        let checked = match parser.parse_executable(&self.types, query, "query") {
            Ok(read) => read.validate(&self.types),
            Err(invalid) => Err(invalid),
        };
        match checked {
            Ok(valid) => Document { executable: valid.into_inner(), errors: Vec::new() },
            Err(invalid) => Document { errors: errors(&invalid.errors), executable: invalid.partial },
        }
    }
}

#[derive(Default)]
pub(crate) struct Documents(DashMap<String, Arc<Document>>);

impl Documents {
    pub fn get(&self, query: &str) -> Option<Arc<Document>> {
        self.0.get(query).map(|known| known.clone())
    }

    pub fn keep(&self, query: &str, document: Document) -> Arc<Document> {
        let document = Arc::new(document);
        if self.0.len() >= MAX_KEPT {
            self.0.clear();
        }
        if query.len() <= LONGEST_KEPT {
            self.0.insert(query.to_owned(), document.clone());
        }
        document
    }
}
