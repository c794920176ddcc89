//! A file as Drive shows it, and the `fields` that can be asked of one.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use stuntbox_google::Mask;
use stuntbox_kit::ToolError;
use stuntbox_kit::typed::word;
use stuntbox_wire::api::{BODY, Table};

use super::{API, Request};
use crate::doors::{link, time};
use crate::files::{ME, ROOT, Type};
use crate::read::Shown;
use crate::shares::{self, ANYONE};

/// What a file has where a request names no fields.
const USUAL: &str = "kind id name mimeType";
const OTHERS: &str = "parents description trashed explicitlyTrashed starred createdTime modifiedTime size owners ownedByMe \
    shared permissions permissionIds webViewLink webContentLink spaces capabilities";
/// Drive leaves these out of a file that has nothing of the kind.
const ABSENT: &str = "appProperties properties driveId teamDriveId resourceKey shortcutDetails thumbnailLink iconLink labelInfo \
    imageMediaMetadata videoMediaMetadata contentRestrictions sharingUser sharedWithMeTime viewedByMeTime trashingUser trashedTime";

fn has(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}

/// The fields that a request wants of each file.
pub struct Wanted(Vec<&'static str>);

impl Wanted {
    /// A list has its files under `files`, and a name that is wrong there is refused.
    pub fn of(door: &mut Request<'_>, is_list: bool) -> Self {
        let Some(mask) = door.vendor.fields.as_deref().and_then(Mask::parse) else {
            return Self(USUAL.split(' ').collect());
        };
        let (mut names, all) = (Vec::new(), || USUAL.split(' ').chain(OTHERS.split_ascii_whitespace()));
        let invalid = |name: &str| {
            ToolError::new(400, "invalidParameter", format!("Invalid field selection {name}")).at("fields")
        };
        for (name, inner) in mask.fields() {
            match name {
                _ if !is_list || name == "*" => names.push(name),
                "files" => names.extend(inner.fields().map(|(name, _)| name).chain(inner.keeps_all().then_some("*"))),
                "nextPageToken" | "kind" | "incompleteSearch" => {}
                _ => door.refuse(invalid(name)),
            }
        }
        for name in
            names.iter().filter(|name| **name != "*" && !has(ABSENT, name) && !all().any(|known| known == **name))
        {
            door.refuse(if is_googles(name) {
                ToolError::unsupported(format!("a file's {name} is not in this replica"))
            } else {
                invalid(name)
            });
        }
        Self(all().filter(|name| names.contains(name) || names.contains(&"*")).collect())
    }

    /// The fields of a result, under `prefix`, that a reply leaves out.
    pub fn unseen(&self, prefix: &str) -> Vec<String> {
        let pairs = [
            ("name", "name"),
            ("description", "description"),
            ("permissions", "shares"),
            ("owners", "owner"),
            ("sheets", "sheets"),
        ];
        pairs.iter().filter(|(name, _)| !self.0.contains(name)).map(|(_, own)| [prefix, own].concat()).collect()
    }

    pub fn show<'a>(&'a self, file: &'a Shown) -> impl Serialize {
        struct Resource<'a>(&'a Wanted, &'a Shown);
        impl Serialize for Resource<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.0.iter().filter_map(|name| Some((name, field(self.1, name)?))))
            }
        }
        Resource(self, file)
    }
}

/// Whether Drive's own spec has that field of a file.
fn is_googles(name: &str) -> bool {
    let create = API.spec().methods.iter().find(|method| method.route == "POST /drive/v3/files");
    create.and_then(|method| method.params()?.get(BODY)?.get(name)).is_some()
}

pub fn user(address: &str) -> Value {
    json!({"kind": "drive#user", "displayName": address, "emailAddress": address, "me": address == ME, "permissionId": permission_id(address)})
}

/// One person has the same on every file.
pub fn permission_id(with: &str) -> String {
    let letters = Vec::from_iter(with.bytes().map(u64::from));
    if with == ANYONE {
        "anyoneWithLink".to_owned()
    } else {
        format!("{:020}", (stuntbox_kit::random_fraction(&letters) * 1e18) as u64)
    }
}

pub fn permission(with: &str, role: &str) -> Value {
    let mut own =
        json!({"kind": "drive#permission", "id": permission_id(with), "type": shares::scope(with), "role": role});
    match shares::scope(with) {
        ANYONE => own["allowFileDiscovery"] = false.into(),
        "domain" => own["domain"] = with.into(),
        _ => {
            own["emailAddress"] = with.into();
            own["displayName"] = with.into();
        }
    }
    own
}

/// Whom it is shared with and as what, its owner first.
pub fn people(file: &Shown) -> impl Iterator<Item = (&str, String)> {
    let mine = (file.owner != ME).then(|| (ME, if file.read_only { "reader" } else { "writer" }.to_owned()));
    let shares = file.shares.iter().map(|share| (share.with.as_str(), word(share.role)));
    [(&*file.owner, "owner".to_owned())].into_iter().chain(mine).chain(shares)
}

fn field(file: &Shown, name: &str) -> Option<Value> {
    let (is_upload, can_write) = (file.r#type == Type::File, !file.read_only);
    Some(match name {
        "kind" => "drive#file".into(),
        "id" => file.id.as_str().into(),
        "name" => file.name.as_str().into(),
        "mimeType" => file.mime_type.as_str().into(),
        "parents" if file.id != ROOT => json!([file.folder.as_deref().unwrap_or(ROOT)]),
        "description" if !file.description.is_empty() => file.description.as_str().into(),
        "trashed" => file.trashed.into(),
        "explicitlyTrashed" => (file.trashed && !file.trashed_with_folder).into(),
        "starred" => file.starred.into(),
        "createdTime" => time(&file.created_at).into(),
        "modifiedTime" => time(&file.modified_at).into(),
        "size" if file.r#type != Type::Folder => file.size.to_string().into(),
        "owners" => json!([user(&file.owner)]),
        "ownedByMe" => (file.owner == ME).into(),
        "shared" => people(file).nth(1).is_some().into(),
        "permissions" => people(file).map(|(with, role)| permission(with, &role)).collect(),
        "permissionIds" => people(file).map(|(with, _)| permission_id(with)).collect(),
        "webViewLink" => link(file).into(),
        "webContentLink" if is_upload => format!("https://drive.google.com/uc?id={}&export=download", file.id).into(),
        "spaces" => json!(["drive"]),
        "capabilities" => json!({
            "canEdit": can_write, "canShare": can_write, "canRename": can_write, "canCopy": file.r#type != Type::Folder,
            "canDownload": true, "canTrash": file.owner == ME, "canDelete": file.owner == ME,
            "canAddChildren": can_write && file.r#type == Type::Folder,
        }),
        _ => return None,
    })
}
