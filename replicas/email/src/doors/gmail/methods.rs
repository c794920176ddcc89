//! Gmail's methods, and the calls that each one is.

use serde_json::{Value, json};
use stuntbox_engine::sandbox::Call;
use stuntbox_kit::ToolError;

use super::body::{Body, Changes, Draft, Label};
use super::ids;
use super::params::{Params, label_names};
use super::render::{Form, Format};
use crate::doors::GMAIL;
use crate::labels;

const LARGEST_BATCH: usize = 1000;

pub struct Asked<'a> {
    pub tool: &'static str,
    /// The id in the path, if it has one.
    pub id: &'a str,
    /// The path's last piece.
    pub last: &'a str,
    pub params: &'a mut Params,
    pub body: Body<'a>,
}

pub struct Plan {
    /// They happen as one.
    pub calls: Vec<Call>,
    pub form: Form,
}

pub type Method = fn(Asked<'_>) -> Result<Plan, ToolError>;

/// The tool behind a route under `/gmail/v1/users/me/`, and how to call it.
pub fn find(verb: &str, path: &[&str]) -> Option<(&'static str, Method)> {
    Some(match (verb, path) {
        ("GET", ["profile"]) => ("gmail_get_profile", |asked| asked.once(json!({}), Value::Null, Form::Profile)),
        ("POST", ["messages", "send"]) => ("send_email", send),
        ("GET", ["messages"]) => ("search_emails", |asked| list(asked, "ids", None, Form::Messages)),
        ("GET", ["threads"]) => ("search_emails", |asked| list(asked, "threads", None, Form::Threads)),
        ("GET", ["drafts"]) => ("search_emails", |asked| list(asked, "ids", Some("DRAFT"), Form::Drafts)),
        ("GET", ["messages", _]) => ("read_email", get_message),
        ("GET", ["threads", _]) => ("read_email", get_thread),
        ("GET", ["drafts", _]) => ("read_email", get_draft),
        ("GET", ["messages", _, "attachments", _]) => ("read_email", get_attachment),
        ("POST", ["messages", _, "trash"]) => ("delete_email", |asked| asked.on_mail(Value::Null, Form::Filed)),
        ("POST", ["threads", _, "trash"]) => ("delete_email", |asked| asked.on_mail(Value::Null, Form::FiledThread)),
        ("DELETE", ["messages" | "threads", _]) => ("delete_email", |asked| asked.on_mail(purge(), Form::Nothing)),
        ("POST", ["messages", "batchDelete"]) => ("delete_email", batch_delete),
        ("POST", ["messages", _, "modify" | "untrash"]) => ("gmail_modify_labels", |asked| modify(&asked, Form::Filed)),
        ("POST", ["threads", _, "modify" | "untrash"]) => {
            ("gmail_modify_labels", |asked| modify(&asked, Form::FiledThread))
        }
        ("POST", ["messages", "batchModify"]) => ("gmail_modify_labels", |asked| modify(&asked, Form::Nothing)),
        ("POST", ["drafts"]) => ("create_draft", save_draft),
        ("PUT", ["drafts", _]) => ("gmail_update_draft", save_draft),
        ("POST", ["drafts", "send"]) => ("send_draft", send_draft),
        ("DELETE", ["drafts", _]) => {
            ("gmail_delete_draft", |asked| asked.once(json!({"draft_id": asked.id}), Value::Null, Form::Nothing))
        }
        ("GET", ["labels"]) => ("gmail_list_labels", |asked| asked.once(json!({}), Value::Null, Form::Labels)),
        ("GET", ["labels", _]) => ("gmail_list_labels", get_label),
        ("POST", ["labels"]) => ("gmail_create_label", |asked| {
            asked.once(asked.body.read::<Label>()?.into_args(), Value::Null, Form::Label)
        }),
        _ => return None,
    })
}

impl Asked<'_> {
    fn once(&self, args: Value, extra: Value, form: Form) -> Result<Plan, ToolError> {
        Ok(Plan { calls: vec![call(self.tool, args, extra)], form })
    }

    fn on_mail(&self, extra: Value, form: Form) -> Result<Plan, ToolError> {
        self.once(json!({"email_id": self.id}), extra, form)
    }
}

fn call(tool: &str, args: Value, extra: Value) -> Call {
    Call { extra, ..Call::new(tool, args, GMAIL) }
}

fn purge() -> Value {
    json!({"purge": true})
}

fn send(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let mail = asked.body.mail(asked.body.read()?)?;
    Ok(Plan { calls: vec![mail.into_call(asked.tool, GMAIL)], form: Form::Sent })
}

fn save_draft(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let mut mail = asked.body.mail(asked.body.read::<Draft>()?.message.unwrap_or_default())?;
    if !asked.id.is_empty() {
        mail.args.insert("draft_id".into(), asked.id.into());
    }
    Ok(Plan { calls: vec![mail.into_call(asked.tool, GMAIL)], form: Form::SavedDraft })
}

fn send_draft(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let Draft { id, message } = asked.body.read()?;
    let mut send = call(asked.tool, json!({"draft_id": id}), Value::Null);
    if let Some(message) = Some(message.unwrap_or_default()).filter(|message| asked.body.has_mail(message)) {
        let Call { args, extra, refusal, .. } = asked.body.mail(message)?.into_call(asked.tool, GMAIL);
        (send.extra, send.refusal) = (Value::from_iter([("args", args), ("extra", extra)]), refusal);
    }
    Ok(Plan { calls: vec![send], form: Form::Sent })
}

fn list(asked: Asked<'_>, rows: &str, label: Option<&str>, form: Form) -> Result<Plan, ToolError> {
    let args = asked.params.one("q")?.map(|query| ("query", query)).into_iter().collect();
    let page = asked.params.page(rows, label.map(str::to_owned).into_iter().collect())?;
    asked.once(args, page, form)
}

fn get_message(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let detail = asked.params.detail(true)?;
    asked.on_mail(
        if detail.format == Format::Raw { json!({"contents": true}) } else { Value::Null },
        Form::Message(detail),
    )
}

fn get_draft(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let detail = asked.params.detail(true)?;
    asked.on_mail(json!({"only": "DRAFT", "contents": detail.format == Format::Raw}), Form::Draft(detail))
}

fn get_thread(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let detail = asked.params.detail(false)?;
    asked.on_mail(json!({"thread": true}), Form::Thread(detail))
}

fn get_attachment(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let position =
        ids::attachment_position(asked.last).ok_or_else(|| ToolError::invalid("id", "Invalid attachment token"))?;
    asked.on_mail(json!({"attachment": position}), Form::Attachment)
}

fn get_label(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let name = ids::label_name(asked.id).ok_or_else(|| ToolError::not_found("id", "there is no label with that id"))?;
    asked.once(json!({"name": name}), Value::Null, Form::Label)
}

fn batch(ids: Option<Vec<String>>) -> Result<Vec<String>, ToolError> {
    let ids = ids.filter(|ids| (1..=LARGEST_BATCH).contains(&ids.len()));
    ids.ok_or_else(|| ToolError::invalid("ids", format!("ids must name 1 to {LARGEST_BATCH} messages")))
}

fn batch_delete(asked: Asked<'_>) -> Result<Plan, ToolError> {
    let ids = batch(asked.body.read::<Changes>()?.ids)?;
    let calls = ids.into_iter().map(|id| call(asked.tool, json!({"email_id": id}), purge())).collect();
    Ok(Plan { calls, form: Form::Nothing })
}

/// Adding `TRASH` is a call of `delete_email`, so that a check on that tool cannot be got round.
fn modify(asked: &Asked<'_>, form: Form) -> Result<Plan, ToolError> {
    let changes = match asked.last {
        "untrash" => Changes { remove_label_ids: Some(vec!["TRASH".into()]), ..Changes::default() },
        _ => asked.body.read()?,
    };
    let names = |field, ids: &Option<Vec<String>>| label_names(field, ids.iter().flatten().map(String::as_str));
    let (mut add, remove) =
        (names("addLabelIds", &changes.add_label_ids)?, names("removeLabelIds", &changes.remove_label_ids)?);
    let trashes = add.len() <= labels::MOST_AT_ONCE && add.extract_if(.., |label| label == "TRASH").count() > 0;
    let ids = match (&form, changes.ids) {
        (Form::Nothing, ids) => batch(ids)?,
        (_, None) => vec![asked.id.to_owned()],
        (_, Some(_)) => return Err(ToolError::invalid("ids", "ids belongs to batchModify")),
    };
    let mut calls = Vec::new();
    for id in ids {
        if !(trashes && add.is_empty() && remove.is_empty()) {
            let lists = [("add", &add), ("remove", &remove)].into_iter().filter(|(_, labels)| !labels.is_empty());
            let thread = matches!(form, Form::FiledThread).then(|| ("thread", json!(true)));
            let args = [("email_id", json!(id))].into_iter().chain(lists.map(|(name, labels)| (name, json!(labels))));
            calls.push(call(asked.tool, args.chain(thread).collect(), Value::Null));
        }
        if trashes {
            calls.push(call("delete_email", json!({"email_id": id}), Value::Null));
        }
    }
    Ok(Plan { calls, form })
}
