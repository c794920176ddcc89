//! GitHub's REST API, its GraphQL API and its hosted MCP server, over the code replica.

pub mod graph;
mod ids;
pub mod mcp;
pub mod rest;
