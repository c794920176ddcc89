//! A definition names fields, collections and tools in text, which the compiler does not check. A misspelt name would
//! declare nothing, and so let a wrong run pass.

use std::sync::Arc;

use stuntbox_kit::shape::{Kind, Rest, Shape};
use stuntbox_kit::{Collection, Definition, Op, Tool};

/// Whether `path`, in which `a.b` reaches inside objects and lists, leads to a field. JSON that a service
/// keeps and does not read may have any.
fn has_field(shape: &Shape, path: &str) -> bool {
    let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
    match &shape.kind {
        Kind::Object(fields) => match (fields.get(name), &fields.rest) {
            (Some(inner), _) | (None, Rest::Of(inner)) => rest.is_none_or(|rest| has_field(inner, rest)),
            (None, _) => false,
        },
        Kind::List(item) => has_field(item, path),
        Kind::Either(options) => options.iter().any(|option| has_field(option, path)),
        Kind::Any => true,
        _ => false,
    }
}

fn has_collection(definition: &Definition, name: &str) -> bool {
    definition.collections.iter().any(|collection| collection.name == name)
}

fn unknown_in_collection(collection: &Collection, definition: &Definition) -> Vec<String> {
    let (links, targets): (Vec<String>, Vec<String>) = collection.links.iter().cloned().unzip();
    // One with no schema has the audience that users' own collections have, unless it names another.
    let is_usual = collection.audience == Collection::without_schema("").audience;
    // An argument that adds people to a list is of the audience too.
    let is_argument = |name: &&String| definition.tools.iter().any(|tool| has_field(&tool.parameters.shape, name));
    let audience: Vec<String> = collection.audience.iter().filter(|name| !is_argument(name)).cloned().collect();
    let declared = [
        ("derived", &collection.derived[..]),
        ("incidental", &collection.incidental),
        ("prose", &collection.prose),
        ("renderings", &collection.renderings),
        ("door_fields", &collection.door_fields),
        ("required", &collection.required),
        ("links", &links),
        ("audience", if is_usual { &[] } else { &audience }),
    ];
    let is_field = |path: &str| collection.schema.is_some() && has_field(&collection.shape, path);
    let mut unknown = Vec::new();
    for (kind, fields) in declared {
        let lacking = fields.iter().filter(|field| !is_field(field));
        unknown.extend(lacking.map(|field| format!("{} has no field {field} ({kind})", collection.name)));
    }
    let lacking = targets.iter().filter(|target| !has_collection(definition, target));
    unknown.extend(lacking.map(|target| format!("{} links to no collection {target}", collection.name)));
    unknown
}

fn unknown_in_tool(tool: &Tool, definition: &Definition) -> Vec<String> {
    let effects = tool.effects.iter().filter(|(collection, _)| !has_collection(definition, collection));
    let job = tool.job.iter().filter(|job| definition.tool(job).is_none());
    // A door may give one loose name to all its tools, of which only some have that argument.
    let mut alike = definition.tools.iter().filter(|other| other.name == tool.name || !tool.listed && !other.listed);
    let loose_name = tool.loose_name.filter(|name| !alike.any(|other| has_field(&other.parameters.shape, name)));
    let unknown = effects.map(|(collection, _)| format!("has an effect on no collection {collection}"));
    let unknown = unknown.chain(job.map(|job| format!("does the job of no tool {job}")));
    let unknown = unknown.chain(loose_name.map(|name| format!("has no argument {name} (loose_name)")));
    unknown.map(|what| format!("{} {what}", tool.name)).collect()
}

fn unknown_names(definition: &Definition, respelt: &[&str]) -> Vec<String> {
    let records = definition.collections.iter().filter_map(|collection| Some(&collection.schema.as_ref()?.shape));
    let holders: Vec<_> = records.chain(definition.tools.iter().map(|tool| &tool.parameters.shape)).collect();
    let respelt = respelt.iter().filter(|field| !holders.iter().any(|shape| has_field(shape, field)));
    let unknown = definition.collections.iter().flat_map(|collection| unknown_in_collection(collection, definition));
    let unknown = unknown.chain(definition.tools.iter().flat_map(|tool| unknown_in_tool(tool, definition)));
    unknown.chain(respelt.map(|field| format!("{} has no field {field} (respelt_fields)", definition.name))).collect()
}

#[test]
fn all_that_a_built_in_service_declares_exists() {
    let services = stuntbox::built_in().into_iter().chain([crate::example::service()]);
    let unknown = services.flat_map(|it| unknown_names(it.replica.definition(), it.replica.meaning().respelt_fields()));
    assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_misspelt_declaration_is_found() {
    let mut definition = crate::example::service().replica.definition().clone();
    let tickets = Collection::clone(&definition.collections[0]).prose(&["titel", "title.text"]).link("id", "people");
    let open = Tool::clone(&definition.tools[0]).effect("ticket", Op::Updated).doing_job_of("open");
    (definition.collections, definition.tools) = (vec![Arc::new(tickets)], vec![Arc::new(open.with_loose_name("id"))]);
    let wanted = [
        "tickets has no field titel (prose)",
        "tickets has no field title.text (prose)",
        "tickets links to no collection people",
        "open_ticket has an effect on no collection ticket",
        "open_ticket does the job of no tool open",
        "open_ticket has no argument id (loose_name)",
        "tickets has no field text (respelt_fields)",
    ];
    assert_eq!(unknown_names(&definition, &["title", "text"]), wanted);
}
