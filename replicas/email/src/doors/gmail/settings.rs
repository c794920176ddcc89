//! Gmail's filters, send-as addresses and history: the calls that their methods are, and their resources.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, text};

use super::ids;
use super::methods::{MethodRequest, Translation};
use super::params::{MAX_PAGE_SIZE, label_names};
use super::render::{ReplyKind, latest_history_id};
use crate::mail::texts;

/// Gmail's name for each criterion, and the replica's.
const CRITERIA: [(&str, &str); 9] = [
    ("from", "from"),
    ("to", "to"),
    ("subject", "subject"),
    ("query", "query"),
    ("negatedQuery", "negated_query"),
    ("hasAttachment", "has_attachment"),
    ("excludeChats", "exclude_chats"),
    ("size", "size"),
    ("sizeComparison", "size_comparison"),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Filter {
    criteria: Map<String, Value>,
    action: Action,
    #[serde(rename = "id")]
    _id: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Action {
    add_label_ids: Option<Vec<String>>,
    remove_label_ids: Option<Vec<String>>,
    forward: Option<String>,
}

pub fn create_filter(asked: MethodRequest<'_>) -> Result<Translation, ToolError> {
    let Filter { criteria, action, .. } = asked.body.read()?;
    let renamed = |(name, value): (String, Value)| match CRITERIA.iter().find(|(theirs, _)| *theirs == name) {
        Some((_, ours)) => Ok((*ours, value)),
        None => Err(ToolError::invalid(
            "criteria",
            stuntbox_kit::names::unknown("criterion", &name, CRITERIA.map(|pair| pair.0)),
        )),
    };
    let names = |field, ids: &Option<Vec<String>>| label_names(field, ids.iter().flatten().map(String::as_str));
    let args = json!({
        "criteria": criteria.into_iter().map(renamed).collect::<Result<Value, _>>()?,
        "add": names("addLabelIds", &action.add_label_ids)?,
        "remove": names("removeLabelIds", &action.remove_label_ids)?,
        "forward": action.forward,
    });
    asked.once(args, Value::Null, ReplyKind::Filter)
}

fn label_ids(record: &Value, field: &str) -> Vec<String> {
    texts(record, field).map(ids::label_id).collect()
}

pub fn filter(filter: &Value) -> Value {
    let criteria = CRITERIA.iter().filter_map(|(theirs, ours)| Some((*theirs, filter["criteria"].get(ours)?.clone())));
    let action =
        [("addLabelIds", "add"), ("removeLabelIds", "remove")].map(|(theirs, ours)| (theirs, label_ids(filter, ours)));
    let action: Value = action.into_iter().filter(|(_, ids)| !ids.is_empty()).collect();
    json!({"id": text(filter, "id"), "criteria": criteria.collect::<Value>(), "action": action})
}

pub fn send_as(sender: &Value) -> Value {
    json!({
        "sendAsEmail": text(sender, "address"), "displayName": text(sender, "name"), "replyToAddress": "",
        "signature": "", "isPrimary": true, "isDefault": true,
    })
}

pub fn list_history(asked: MethodRequest<'_>) -> Result<Translation, ToolError> {
    let params = &mut *asked.params;
    let start = params.parsed("startHistoryId", |id| id.parse::<u64>().ok())?;
    let start =
        start.ok_or_else(|| ToolError::invalid("startHistoryId", "Missing/invalid parameter: startHistoryId"))?;
    let label = label_names("labelId", params.one("labelId")?.as_deref())?.pop();
    let args = json!({"after": start, "label": label, "kinds": params.all("historyTypes")});
    let limit = params.parsed("maxResults", |number| number.parse::<u64>().ok().filter(|number| *number > 0))?;
    let skip = params.parsed("pageToken", |token| token.parse::<u32>().ok())?;
    asked.once(args, json!({"limit": limit.map(|limit| limit.min(MAX_PAGE_SIZE)), "skip": skip}), ReplyKind::History)
}

pub fn history(page: &Value) -> Value {
    let record = |row: &Value| {
        let named = json!({"id": text(row, "id"), "threadId": text(row, "thread_id")});
        let mut change = json!({"message": named});
        change["message"]["labelIds"] = label_ids(row, "labels").into();
        let list = match text(row, "kind") {
            "messageAdded" => "messagesAdded",
            "messageDeleted" => "messagesDeleted",
            kind => {
                change["labelIds"] = label_ids(row, "changed").into();
                if kind == "labelAdded" { "labelsAdded" } else { "labelsRemoved" }
            }
        };
        json!({"id": row["at"].as_u64().unwrap_or(1).to_string(), "messages": [named], list: [change]})
    };
    let rows = Some(items(page, "rows")).filter(|rows| !rows.is_empty());
    let fields = [
        ("history", rows.map(|rows| rows.iter().map(record).collect())),
        ("nextPageToken", page["next"].as_u64().map(|next| Value::from(next.to_string()))),
        ("historyId", Some(latest_history_id(page).into())),
    ];
    fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
