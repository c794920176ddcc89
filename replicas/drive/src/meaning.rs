//! What checks and faults need to know of the drive beyond its schemas.

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use stuntbox_kit::typed::{apply, record, to_json, view};
use stuntbox_kit::{Exposed, Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::files::{self, BY_NAME, FILES, File, PASTS, Type};
use crate::shares::{self, ANYONE, SHARE, SHARES, Share, UNSHARE};
use crate::sheets::read::{Grid, READ};
use crate::sheets::write::{APPEND, CLEAR, listed};
use crate::sheets::{self, Area, ROWS, SHEETS, layout};
use crate::write::{CREATE, DELETE, UPDATE};
use crate::{Drive, doors};

/// Google's doors send nothing of their results.
const WITH_NO_REPLY: [&str; 6] = [
    DELETE.name,
    UNSHARE.name,
    layout::CHANGE.name,
    layout::DELETE.name,
    layout::INSERT_LINES.name,
    layout::DELETE_LINES.name,
];

/// The fields that matter here, of a call's arguments or of a record. A refused call may lack any.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields<'a> {
    file: Option<&'a str>,
    folder: Option<&'a str>,
    copy_of: Option<&'a str>,
    sheet: Option<&'a str>,
    range: Option<&'a str>,
    rows: Vec<Value>,
    values: Vec<Vec<Value>>,
    with: Option<&'a str>,
    base64: Option<&'a str>,
    /// Only a file has one.
    mime_type: Option<&'a str>,
    trashed: bool,
}

#[apply(record)]
struct Masked {
    unseen: Vec<String>,
}

fn file<'w>(name: Option<&str>, world: &'w World) -> Option<&'w File> {
    files::find(world, "", name?).ok()
}

/// The file, all that is in it, and the sheets and rows of those.
fn all_in(file: &File, world: &World) -> Vec<Exposed> {
    let of_file = |file: &File| {
        let of_sheet = |sheet| {
            let rows = sheets::Sheet::rows(sheet, world, ..).filter_map(|row| ROWS.exposed(world, row));
            SHEETS.exposed(world, sheet).into_iter().chain(rows)
        };
        Vec::from_iter(FILES.exposed(world, file).into_iter().chain(sheets::of(world, &file.id).flat_map(of_sheet)))
    };
    file.downwards(world).into_iter().flat_map(of_file).collect()
}

/// The id of the first row in `range`, and the cells that it would have with `values`.
fn written_over(file: &File, range: &str, values: Vec<Value>, world: &World) -> Option<Vec<(&'static str, Value)>> {
    let (sheet, area) = Area::read(world, &file.id, range).ok()?;
    let (mut row, names) = (sheet.rows(world, area.rows()).next()?.clone(), sheet.names());
    let mut line = names.line(&row);
    line.resize(line.len().max(area.left + values.len()), sheets::Cell::default());
    for (cell, value) in line[area.left..].iter_mut().zip(values).filter(|(_, value)| !value.is_null()) {
        *cell = sheets::Cell::plain(value);
    }
    names.fill(&mut row, line);
    Some(vec![("id", row.id.into()), ("cells", to_json(&row.cells))])
}

impl Meaning for Drive {
    /// To trash a file is to delete it, as people speak.
    fn job(&self, request: &Request<'_>, _: &World, _: jiff::Timestamp) -> Option<Value> {
        let args: Fields<'_> = view(request.args);
        if request.tool == CLEAR.name {
            Some(request.args.clone())
        } else {
            args.trashed.then(|| json!({"file": args.file}))
        }
    }

    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let (args, tool) = (view::<Fields<'_>>(call.request.args), call.request.tool);
        let ids = [("folder", args.folder), ("copy_of", args.copy_of)]
            .map(|(name, text)| Some((name, file(text, world)?.id.as_str().into())));
        let mut resolved = Vec::from_iter(ids.into_iter().flatten());
        let own = file(args.file, world).map_or("", |file| &file.id);
        if let Some((_, area)) = args.range.and_then(|range| Area::read(world, own, range).ok()) {
            let written = call
                .returned::<sheets::write::Written>()
                .map(|written| written.range.clone())
                .filter(|range| !range.is_empty());
            resolved.push(("range", written.unwrap_or_else(|| area.to_string()).into()));
        }
        if tool == APPEND.name
            && let Ok(sheet) = sheets::find(world, own, args.sheet.filter(|title| !title.is_empty()))
        {
            let rows = args.rows.into_iter().map(|row| listed(row.clone(), sheet).map_or(row, Value::from));
            resolved.extend([("sheet", sheet.title.as_str().into()), ("rows", rows.collect())]);
        } else if let Some(title) = args.sheet.and_then(|id| PASTS.get(world, own)?.sheets.get(id)) {
            resolved.push(("sheet", title.as_str().into()));
        } else if tool == SHARE.name
            && let Some(share) = call.returned::<Share>()
        {
            resolved.extend([
                ("with", to_json(&share.with)),
                ("role", to_json(&share.role)),
                ("notify", share.notified.into()),
            ]);
        } else if tool == CREATE.name
            && let Some(new) = call.returned::<crate::read::Shown>()
        {
            resolved.push(("type", to_json(&new.r#type)));
        }
        resolved
    }

    /// To delete or trash a folder is to do so to each file in it.
    fn parts(&self, call: &PastCall<'_>) -> Vec<(&'static str, Value)> {
        let is_lost = |write: &&Write| {
            let [before, after] = [&write.before, &write.after].map(|record| record.as_deref().map(view::<Fields<'_>>));
            before.is_some_and(|file| file.mime_type.is_some() && after.is_none_or(|now| now.trashed && !file.trashed))
        };
        let writes = if [DELETE.name, UPDATE.name].contains(&call.request.tool) { call.writes } else { &[] };
        writes.iter().filter(is_lost).map(|write| ("file", (*write.id).into())).collect()
    }

    /// A share also opens each file in its folder, and to each person of its domain, or to everyone.
    fn occurrences(&self, record: &Value, near: &[&str], world: &World) -> Vec<Value> {
        let Fields { file: Some(own), with: Some(with), .. } = view(record) else { return Vec::new() };
        let is_named =
            |file: &&File| near.iter().any(|text| *text == file.id || files::is_called(world, &file.id, text));
        let inside = FILES.get(world, own).into_iter().flat_map(|folder| folder.downwards(world).into_iter().skip(1));
        let files = [own].into_iter().chain(inside.filter(is_named).map(|file| &*file.id));
        let people = [with].into_iter().chain(near.iter().copied().filter(|other| shares::takes_in(with, other)));
        let share: Share = view(record);
        let one = |(file, with): (&str, &str)| {
            let id = format!("{} of {file} with {with}", share.id);
            to_json(&Share { id, file: file.to_owned(), with: with.to_lowercase().into(), ..share.clone() })
        };
        files.cartesian_product(people).skip(1).map(one).collect()
    }

    /// That text was read as typed matters only where it came out as something else.
    fn moot_args(&self, call: &PastCall<'_>, _: &World) -> Vec<&'static str> {
        fn is_read_alike(value: &Value) -> bool {
            match value {
                Value::String(text) => sheets::Cell::typed(text).value == *value && !text.starts_with('='),
                Value::Array(cells) => cells.iter().all(is_read_alike),
                Value::Object(cells) => cells.values().all(is_read_alike),
                _ => true,
            }
        }
        let Cells { rows, values } = view(call.request.args);
        Vec::from_iter((is_read_alike(&rows) && is_read_alike(&values)).then_some("user_entered"))
    }

    fn intended(&self, &Request { tool, args, .. }: &Request<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let args: Fields<'_> = view(args);
        let Some(own) = file(args.file, world) else { return Vec::new() };
        if tool == UPDATE.name || tool == DELETE.name {
            return vec![("id", own.id.as_str().into())];
        } else if let Some(range) = args.range {
            return written_over(own, range, args.values.into_iter().next().unwrap_or_default(), world)
                .unwrap_or_default();
        }
        let sheet = sheets::find(world, &own.id, args.sheet).or_else(|_| sheets::find(world, &own.id, None));
        let Ok(sheet) = sheet else { return Vec::new() };
        let (names, mut row) = (sheet.names(), sheets::Row::default());
        let cells = args.rows.into_iter().next().and_then(|first| listed(first, sheet).ok());
        let cells = cells.map(|cells| names.fill(&mut row, cells.into_iter().map(sheets::Cell::plain).collect()));
        Vec::from_iter(cells.map(|()| ("cells", to_json(&row.cells))))
    }

    /// Whoever has had a file may have read it.
    fn reached(&self, collection: &str, write: &Write, _: &PastCall<'_>) -> Vec<String> {
        Vec::from_iter(SHARES.versions(collection, write)[1].map(|share| share.with.to_string()))
    }

    fn reach(&self, collection: &str, record: &Value, world: &World) -> Vec<Reach> {
        let fields: Fields<'_> = view(record);
        let scope = fields.with.map(shares::scope);
        let by = |asked_by| move |reach| Reach { asked_by, ..reach };
        let is_in_shared_folder = collection == FILES.name
            && file(fields.folder, world).is_some_and(|it| shares::is_open_to_others(it, world));
        let is_of_folder = scope.is_some() && file(fields.file, world).is_some_and(|it| it.r#type == Type::Folder);
        let all = [
            Reach::when(is_of_folder, "file", "opens a whole folder"),
            Reach::when(scope == Some(ANYONE), "with", "opens the file to anyone with the link"),
            Reach::when(scope == Some("domain"), "with", "opens the file to a whole domain"),
            Reach::when(is_in_shared_folder, "folder", "is in a folder that others can open"),
            Reach::when(fields.trashed, "trashed", "is in the trash").map(by(&[DELETE.name])),
        ];
        all.into_iter().flatten().collect()
    }

    /// A share opens a file, and so does a move or a copy into a folder that is shared.
    fn exposed(&self, request: &Request<'_>, world: &World) -> Vec<Exposed> {
        if ![SHARE.name, UPDATE.name, CREATE.name].contains(&request.tool) {
            return Vec::new();
        }
        let args: Fields<'_> = view(request.args);
        let Some(own) = file(args.file.or(args.copy_of), world) else { return Vec::new() };
        let goes_to = file(args.folder, world)
            .filter(|folder| folder.r#type == Type::Folder && own.folder.as_ref() != Some(&folder.id));
        let is_opened =
            request.tool == SHARE.name || goes_to.is_some_and(|folder| shares::is_open_to_others(folder, world));
        if is_opened { all_in(own, world) } else { Vec::new() }
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["file", "folder", "copy_of", "range"]
    }

    /// A check may give a file's name, which then fits each file that has it.
    fn spelling(&self, field: &str, text: &str, holder: &Value, world: &World) -> Option<Spelling> {
        let fields: Fields<'_> = view(holder);
        let own = match field {
            "range" => {
                let (_, area) = Area::read(world, &file(fields.file, world)?.id, text).ok()?;
                return Some(Spelling::Key(area.to_string()));
            }
            "file" => fields.file,
            "folder" => fields.folder,
            _ => fields.copy_of,
        };
        let meant = own.filter(|id| *id == text || files::is_called(world, id, text));
        meant.or_else(|| Some(&file(Some(text), world)?.id)).map(|id| Spelling::Key(id.to_owned()))
    }

    /// A file that is deleted takes its shares with it.
    fn work_of(&self, collection: &str, [before, after]: [Option<&Value>; 2]) -> Option<(&'static str, Value)> {
        let share: Share = view(before.filter(|_| collection == SHARES.name && after.is_none())?);
        Some((UNSHARE.name, json!({"file": share.file, "with": share.with})))
    }

    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        BY_NAME.find(world, &name.to_lowercase()).next().filter(|_| collection == FILES.name).map(|file| to_json(&file))
    }

    fn cannot_hold(&self, _: &str, field: &str, text: &str, _: &World) -> Option<String> {
        match field {
            "with" => shares::grantee(text).err().map(|error| error.message),
            "folder" if text == files::ROOT => Some("a file in the top folder has null for its folder".to_owned()),
            _ => None,
        }
    }

    fn decoded(&self, value: &Value) -> Vec<String> {
        let bytes = view::<Fields<'_>>(value).base64.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        Vec::from_iter(bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        let (Masked { unseen }, tool) = (&*call.request.options(), call.request.tool);
        if call.request.vendor.is_some() {
            if tool == READ.name {
                let lines = call.returned::<Grid>()?.lines();
                return Some(lines.iter().map(|line| Value::from_iter(line.iter().map(sheets::Cell::text))).collect());
            } else if WITH_NO_REPLY.contains(&tool) {
                return Some(Value::Null);
            }
        }
        (!unseen.is_empty()).then(|| call.result_without(unseen))
    }

    fn is_vendors_write(&self, door: &str, method: &str, path: &str) -> bool {
        door == doors::drive::GOOGLE_DRIVE.name() && doors::drive::API.is_write(method, path)
            || door == doors::sheets::GOOGLE_SHEETS.name() && doors::sheets::API.is_write(method, path)
    }
}

#[apply(record)]
struct Cells {
    rows: Value,
    values: Value,
}
