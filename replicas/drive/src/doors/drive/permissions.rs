//! The methods for sharing. Drive calls a share a permission.

use serde_json::{Value, json};
use stuntbox_google::Mask;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::{NoOptions, apply, arguments, choice, word};
use stuntbox_wire::Answer;
use stuntbox_wire::api::reply;

use super::reads::{One, read};
use super::render::{people, permission, permission_id};
use super::{Request, no_content};
use crate::doors::by_id;
use crate::files::{FILES, PASTS};
use crate::read::{Content, Shown};
use crate::shares::{self, ANYONE, Grant, Role, SHARE, UNSHARE, Whose};

/// Without `fields`, Drive does not say whose a permission is.
fn show(door: &Request<'_>, with: &str, role: &str) -> Value {
    let mut own = permission(with, role);
    Mask::parse("kind,id,type,role").filter(|_| door.vendor.fields.is_none()).inspect(|usual| usual.apply(&mut own));
    own
}

async fn shared(door: &mut Request<'_>, id: String) -> Result<Shown, ToolError> {
    let people = ["shares", "owner"].into_iter().filter(|_| door.vendor.fields.is_none());
    read(
        door,
        id,
        Content::None,
        ["name", "description", "sheets"].into_iter().chain(people).map(str::to_owned).collect(),
    )
    .await
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct List {
    #[serde(flatten)]
    file: One,
    page_size: Option<usize>,
    page_token: Option<usize>,
}

pub async fn list(mut door: Request<'_>, List { file, page_size, page_token }: List) -> Answer {
    let window = stuntbox_kit::Window {
        skip: page_token.unwrap_or(0),
        ..stuntbox_kit::Window::first(page_size.unwrap_or(100).max(1))
    };
    let page = window.cut(people(&shared(&mut door, file.file_id).await?), |(with, role)| show(&door, with, &role));
    let mut whole = json!({"kind": "drive#permissionList", "permissions": page.page});
    if page.has_more() {
        whole["nextPageToken"] = (page.start + page.page.len()).to_string().into();
    }
    reply(&whole)
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct OnePermission {
    file_id: String,
    permission_id: String,
}

fn not_found(id: &str) -> ToolError {
    ToolError::not_found("permissionId", format!("Permission not found: {}.", stuntbox_kit::json::shorten(id, 100)))
}

impl OnePermission {
    async fn whose(self, door: &mut Request<'_>) -> Whose {
        // One that is gone is refused, and the journal still says whose it was.
        let find = |tx: &stuntbox_kit::Tx| {
            let (file, past) = (Shown::of(FILES.get(tx, &self.file_id)?, tx), PASTS.get(tx, &self.file_id));
            let gone = past.into_iter().flat_map(|past| &past.shared_with).map(|with| (with.as_str(), false));
            let mut all = people(&file).map(|(with, _)| (with, true)).chain(gone);
            all.find(|(with, _)| permission_id(with) == self.permission_id).map(|(with, is)| (with.to_owned(), is))
        };
        let (with, is_there) = door.look(find).await.unwrap_or_default();
        if !is_there {
            door.refuse(not_found(&self.permission_id));
        }
        Whose { with: with.into(), file: by_id(door, self.file_id).await }
    }
}

pub async fn get(mut door: Request<'_>, OnePermission { file_id, permission_id: id }: OnePermission) -> Answer {
    let file = shared(&mut door, file_id).await?;
    let (with, role) = people(&file).find(|(with, _)| permission_id(with) == id).ok_or_else(|| not_found(&id))?;
    reply(&show(&door, with, &role))
}

#[apply(choice)]
enum Scope {
    #[default]
    User,
    Group,
    Domain,
    Anyone,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    r#type: Scope,
    role: String,
    email_address: Option<String>,
    domain: Option<String>,
}

#[apply(arguments)]
#[serde(rename_all = "camelCase")]
pub struct Create {
    file_id: String,
    send_notification_email: Option<bool>,
    email_message: Option<String>,
    transfer_ownership: Option<bool>,
    body: Permission,
}

fn role(name: &str) -> Result<Option<Role>, ToolError> {
    match [Role::Reader, Role::Commenter, Role::Writer].into_iter().find(|role| word(role) == name) {
        None if name == "owner" => Err(ToolError::unsupported("giving a file to another owner is not in this replica")),
        None => Err(stuntbox_google::invalid_value("role", name)),
        role => Ok(role),
    }
}

async fn grant(mut door: Request<'_>, args: Grant) -> Answer {
    let share = door.call(&SHARE, &args, NoOptions {}).await?;
    reply(&show(&door, &share.with, &word(share.role)))
}

pub async fn create(mut door: Request<'_>, params: Create) -> Answer {
    let Create { file_id, send_notification_email: notify, email_message: message, body, .. } = params;
    let (with, scope) = match body.r#type {
        Scope::User | Scope::Group => (body.email_address.unwrap_or_default(), "user"),
        Scope::Domain => (body.domain.unwrap_or_default(), "domain"),
        Scope::Anyone => (ANYONE.to_owned(), ANYONE),
    };
    if with.is_empty() || shares::scope(&with) != scope {
        door.refuse(ToolError::new(
            400,
            "invalidSharingRequest",
            "A permission needs the emailAddress or the domain that its type calls for.",
        ));
    }
    let (whose, role) =
        (Whose { file: by_id(&mut door, file_id).await, with: with.into() }, door.or_refuse(role(&body.role)));
    grant(door, Grant { whose, role, notify, message }).await
}

#[apply(arguments)]
pub struct NewRole {
    role: String,
}

#[apply(arguments)]
pub struct Update {
    #[serde(flatten)]
    permission: OnePermission,
    body: NewRole,
}

pub async fn update(mut door: Request<'_>, Update { permission, body }: Update) -> Answer {
    let (whose, role) = (permission.whose(&mut door).await, door.or_refuse(role(&body.role)));
    grant(door, Grant { whose, role, notify: None, message: None }).await
}

pub async fn delete(mut door: Request<'_>, permission: OnePermission) -> Answer {
    let whose = permission.whose(&mut door).await;
    door.call(&UNSHARE, &whose, NoOptions {}).await.and(no_content())
}
