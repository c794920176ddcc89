//! A replica as a bundle describes it: enough to grade its recorded calls, with none of its code or data.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stuntbox_kit::document::typed;
use stuntbox_kit::shape::{Kind, Rest, Shape};
use stuntbox_kit::{Definition, Problem, Record, Replica};

use super::assemble;
use super::manifest::Manifest;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    /// What its `replica.yaml` says.
    manifest: Value,
    /// For each collection with no schema: blank records that have the fields and types of its data.
    fields: BTreeMap<String, Vec<Value>>,
}

pub(super) fn describe(manifest: Value, definition: &Definition) -> Value {
    let inferred = definition.collections.iter().filter(|collection| collection.shape.is_inferred);
    let fields = inferred.map(|collection| (collection.name.clone(), blanks(&collection.shape))).collect();
    json!(Description { manifest, fields })
}

/// The replica that [`Replica::description`] describes. It serves no call.
pub fn from_description(description: &Value) -> Result<Arc<dyn Replica>, Problem> {
    let Description { manifest, mut fields } = typed(description)?;
    let manifest = Manifest::read(&manifest).map_err(|problem| problem.under("manifest"))?;
    let as_records = |name: &String| {
        let blanks = fields.remove(name).unwrap_or_default();
        blanks.into_iter().map(|blank| (String::new(), Record::new(blank))).collect()
    };
    let data = manifest.collections.iter().map(|declared| &declared.store.name).map(as_records).collect();
    let mut replica = assemble(manifest, data, None).map_err(|problem| problem.under("manifest"))?;
    replica.description = description.clone();
    replica.data.clear();
    replica.does.clear();
    Ok(Arc::new(replica))
}

/// The values from which [`Shape::widen`] makes this shape again. There is at least one.
fn blanks(shape: &Shape) -> Vec<Value> {
    match &shape.kind {
        Kind::Boolean => vec![false.into()],
        Kind::Integer | Kind::Number => vec![0.into()],
        Kind::Text(_) => vec!["".into()],
        Kind::List(item) => vec![blanks(item).into()],
        Kind::Either(options) if options.len() == 1 => vec!["".into(), json!([])],
        Kind::Either(options) => options.iter().flat_map(|option| blanks(option)).collect(),
        Kind::Object(fields) => {
            // A key with two digits is taken for data, which makes its object a map.
            let rest = if let Rest::Of(rest) = &fields.rest { Some(("00", rest)) } else { None };
            let all = fields.named.iter().map(|(name, field)| (name.as_str(), field)).chain(rest);
            let all: Vec<_> = all.map(|(name, field)| (name, blanks(field))).collect();
            let nth =
                |n: usize| all.iter().filter_map(|(name, blanks)| Some((*name, blanks.get(n)?.clone()))).collect();
            (0..all.iter().map(|(_, blanks)| blanks.len()).max().unwrap_or(1)).map(nth).collect()
        }
        Kind::Any | Kind::Addresses => vec![Value::Null],
    }
}
