//! A tool's definition in the form that each provider of models takes.
//!
//! Providers take different subsets of JSON Schema. An export may ask for less than the tool
//! would accept. Where it has to leave a rule out, the rule goes into a description.

mod gemini;
mod keywords;
mod open;
mod strict;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use serde_json::{Map, Value, json};
use stuntbox_kit::{Tool, names, schema};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Mcp,
}

impl Format {
    const NAMED: [(&str, Self); 5] = [
        ("openai", Self::Openai),
        ("openai_responses", Self::OpenaiResponses),
        ("anthropic", Self::Anthropic),
        ("gemini", Self::Gemini),
        ("mcp", Self::Mcp),
    ];

    pub fn names() -> [&'static str; 5] {
        Self::NAMED.map(|(name, _)| name)
    }

    pub fn export(self, tool: &Tool) -> Value {
        let source = schema::public(&tool.parameters.json);
        let open = || open::parameters(&source, &tool.parameters.shape);
        let mut export = Map::new();
        if self == Self::OpenaiResponses {
            export.insert("type".into(), "function".into());
        }
        let takes_dots = matches!(self, Self::Gemini | Self::Mcp);
        export.insert("name".into(), if takes_dots { tool.name.as_str().into() } else { tool.plain_name().into() });
        export.insert("description".into(), tool.description.as_str().into());
        match self {
            Self::Openai | Self::OpenaiResponses => {
                let strict = strict::parameters(&source);
                let is_strict = strict.is_some();
                export.insert("parameters".into(), strict.unwrap_or_else(open));
                export.insert("strict".into(), is_strict.into());
            }
            Self::Anthropic => drop(export.insert("input_schema".into(), open())),
            Self::Gemini => export.extend(gemini::parameters(&source).map(|schema| ("parameters".into(), schema))),
            Self::Mcp => {
                export.insert("inputSchema".into(), open());
                export.insert("annotations".into(), json!({"readOnlyHint": !tool.write}));
            }
        }
        if self == Self::Openai { json!({"type": "function", "function": export}) } else { export.into() }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::NAMED.into_iter().find(|(known, _)| *known == name);
        known.map(|(_, format)| format).ok_or_else(|| names::unknown("format", name, Self::names()))
    }
}
