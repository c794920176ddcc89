//! Templates for what a spec puts around its records, and for its errors.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::schema::{Flat, Use};
use super::spec::{Operation, Spec, json_in};
use super::words::{bare, is_among, is_id_word};
use crate::does::{Blanks, Paging};

const MAX_DEPTH: usize = 3;

/// The words by which an API's own codes are matched to a status.
const CODES: [(&str, &[&str]); 7] = [
    ("400", &["badrequest", "invalidrequest", "invalidargument", "validation", "invalid"]),
    ("401", &["unauthorized", "unauthenticated", "authentication"]),
    ("403", &["forbidden", "permission"]),
    ("404", &["notfound"]),
    ("409", &["conflict", "exists"]),
    ("429", &["ratelimit", "toomany"]),
    ("default", &["internal", "server", "unavailable", "unknown", ""]),
];

/// A literal, as a template writes it.
pub fn escaped(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace('$', "$$").into(),
        Value::Array(list) => list.into_iter().map(escaped).collect(),
        Value::Object(map) => {
            map.into_iter().filter(|(key, _)| key != "$if").map(|(key, value)| (key, escaped(value))).collect()
        }
        other => other,
    }
}

impl<'a> Spec<'a> {
    /// An object's template: what `choose` gives for each property, or else something plain if it is required.
    fn template(
        self,
        object: &Flat<'a>,
        mut choose: impl FnMut(&'a str, &Flat<'a>) -> Option<Value>,
    ) -> Map<String, Value> {
        let mut template = Map::new();
        for (name, schemas) in &object.properties {
            let (flat, is_required) = (self.flat(schemas[0]), object.requires(name, Use::Record));
            let chosen =
                choose(name, &flat).map(|value| match value.as_str().and_then(|text| text.strip_suffix('?')) {
                    Some(variable) if flat.is_nullable => variable.into(),
                    Some(variable) if is_required && flat.is("string") => format!("${{{}}}", &variable[1..]).into(),
                    _ => value,
                });
            let plain = || {
                let schema = self.simple(schemas, Use::Record);
                escaped(Blanks::new(&schema).of(&schema))
            };
            template.extend(chosen.or_else(|| is_required.then(plain)).map(|value| ((*name).to_owned(), value)));
        }
        template
    }

    /// The reply with `content` at the keys `at`. A list has `paging`.
    pub fn reply(
        self,
        outer: &Flat<'a>,
        at: Option<&[&str]>,
        content: &str,
        paging: Option<&Paging>,
        depth: usize,
    ) -> Value {
        if at.is_some_and(<[_]>::is_empty) {
            return content.into();
        }
        let template = self.template(outer, |name, flat| match at.and_then(<[_]>::split_first) {
            Some((first, rest)) if *first == name => Some(self.reply(flat, Some(rest), content, paging, depth + 1)),
            _ if is_among(name, "ok success deleted") && flat.is("boolean") => Some(true.into()),
            _ if flat.choices().len() == 1 => Some(escaped(flat.choices()[0].clone())),
            _ if is_id_word(name) && paging.is_none() && flat.is_scalar() => Some("$id".into()),
            _ if flat.is("object") && depth < MAX_DEPTH && paging.is_some() => {
                let is_next = is_among(name, "next nextpage");
                let mut inner = match paging.filter(|_| is_next) {
                    Some(paging) => self.template(flat, |name, flat| next(name, flat, paging)),
                    None => self.reply(flat, None, content, paging, depth + 1).as_object().cloned()?,
                };
                inner.values().find(|value| value.to_string().contains('$'))?;
                if is_next {
                    inner.shift_insert(
                        0,
                        "$if".into(),
                        if flat.is_nullable { "$has_more" } else { "$has_more?" }.into(),
                    );
                }
                Some(inner.into())
            }
            _ => page_variable(name, flat, outer, paging?),
        });
        template.into()
    }

    /// The `http` settings for errors, from the form that most operations give theirs.
    pub fn errors(self, operations: &[&Operation<'a>]) -> Map<String, Value> {
        let (mut forms, mut places) = (Vec::<(&Value, usize)>::new(), HashMap::new());
        let replies =
            || operations.iter().flat_map(|operation| operation.node["responses"].as_object().into_iter().flatten());
        for (_, reply) in replies().filter(|(status, _)| status.starts_with(['4', '5']) || *status == "default") {
            let Some(schema) = json_in(self.resolve(reply)).map(|media| &media["schema"]) else { continue };
            let place = *places.entry(schema.to_string()).or_insert(forms.len());
            forms.extend((place == forms.len()).then_some((schema, 0)));
            forms[place].1 += 1;
        }
        forms.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let (mut settings, mut codes) = (Map::new(), Vec::new());
        let mut templates = forms.iter().take(5).map(|(schema, _)| self.error(&self.flat(schema), &mut codes, 0));
        settings.extend(
            templates
                .find(|template| template.to_string().contains("$message"))
                .map(|template| ("error".into(), template)),
        );
        let own_code = |(status, hints): (&str, &[&str])| {
            let has = |hint: &&str| {
                codes.iter().find(|code: &&&Value| bare(code.as_str().unwrap_or_default()).contains(*hint))
            };
            Some((status.to_owned(), (*hints.iter().find_map(has)?).clone()))
        };
        let mut by_status: Map<_, _> = CODES.into_iter().filter_map(own_code).collect();
        let count = |wanted: &str| replies().filter(|(status, _)| *status == wanted).count();
        if count("422") > count("400") {
            settings.insert("invalid_status".into(), 422.into());
            by_status.extend(by_status.get("400").cloned().map(|code| ("422".to_owned(), code)));
        }
        if settings.contains_key("error") && !by_status.is_empty() {
            settings.insert("codes".into(), by_status.into());
        }
        settings
    }

    fn error(self, object: &Flat<'a>, codes: &mut Vec<&'a Value>, depth: usize) -> Value {
        let template = self.template(object, |name, flat| {
            let (is_text, choices) = (flat.is("string") || flat.kinds().is_empty(), flat.choices());
            let is_code = is_among(name, "code type errorcode errortype kind reason")
                || is_among(name, "error")
                    && (object.property("message").is_some() || object.property("error_description").is_some());
            match flat {
                _ if choices.len() == 1 => Some(escaped(choices[0].clone())),
                _ if flat.is("integer") && choices.is_empty() => {
                    is_among(name, "code status statuscode errorcode httpstatus").then(|| "$status".into())
                }
                _ if is_text
                    && is_code
                    && *flat.get("format") != "uri"
                    && (choices.is_empty() || codes.is_empty() || *codes == choices) =>
                {
                    codes.extend(choices.into_iter().skip(codes.len()));
                    Some("$code".into())
                }
                _ if !choices.is_empty() => None,
                _ if is_text
                    && is_among(name, "message msg detail error errormessage errordescription description title") =>
                {
                    Some("$message".into())
                }
                _ if is_text && is_among(name, "status") => Some("${status}".into()),
                _ if depth >= MAX_DEPTH || !is_among(name, "error errors detail messages errormessages") => None,
                _ if flat.is("array") => {
                    let item = self.flat(flat.get("items"));
                    Some(json!([if item.is("object") {
                        self.error(&item, codes, depth + 1)
                    } else {
                        "$message".into()
                    }]))
                }
                _ => Some(self.error(flat, codes, depth + 1)).filter(|inner| inner.to_string().contains('$')),
            }
        });
        template.into()
    }
}

/// A property of an object that stands for the next page.
fn next(name: &str, flat: &Flat<'_>, paging: &Paging) -> Option<Value> {
    let variable = match bare(name).as_str() {
        "uri" | "url" | "href" | "link" => "$next_url",
        "path" => "$next_path",
        "offset" if flat.is("integer") => "$next_offset",
        "page" | "number" if paging.page.is_some() => "$next_page",
        "offset" | "cursor" | "token" | "after" | "startingafter" => "$next_cursor",
        _ => return None,
    };
    Some(variable.into())
}

/// A name that ends in `?` may be null.
fn page_variable(name: &str, flat: &Flat<'_>, outer: &Flat<'_>, paging: &Paging) -> Option<Value> {
    let has = |list: &str| outer.properties.iter().any(|(name, _)| is_among(name, list));
    let is_number = flat.is("integer") || flat.is("number");
    let is_url = *flat.get("format") == "uri"
        || paging.cursor.is_none()
        || has("self first last")
        || flat.get("description").as_str().is_some_and(|text| text.contains("URL"));
    let totals = "total totalcount totalitems totalresults totalsize totalelements totalrecords totalentries";
    let variable = match bare(name).as_str() {
        _ if is_number && is_among(name, totals) => "$total",
        "count" if is_number && !has(totals) => "$total",
        "count" if is_number => "$count",
        "limit" | "perpage" | "pagesize" | "maxresults" | "size" if is_number => "$limit",
        "offset" | "skip" | "startat" | "start" if is_number => "$offset",
        "page" | "currentpage" | "pagenumber" | "number" if is_number => "$page",
        "pages" | "totalpages" | "pagecount" | "lastpage" if is_number => "$pages",
        "nextoffset" if is_number => "$next_offset?",
        "next" | "nextpage" if is_number && paging.page.is_some() => "$next_page?",
        "next" if is_number && paging.offset.is_some() => "$next_offset?",
        "prev" | "previous" | "prevpage" | "previouspage" if is_number && paging.page.is_some() => "$previous_page?",
        "hasmore" | "more" | "hasnext" | "hasnextpage" if flat.is("boolean") => "$has_more",
        "nextcursor" | "cursor" | "nextpagetoken" | "nexttoken" | "nextmarker" | "endcursor" | "after" => {
            "$next_cursor?"
        }
        "firstid" => "$first_id?",
        "lastid" => "$last_id?",
        _ if is_number || !flat.is("string") => return None,
        "next" | "nextpage" if !is_url => "$next_cursor?",
        "next" | "nextpage" | "nexturl" | "nextlink" | "nextpageurl" | "odatanextlink" => "$next_url?",
        "nextpageuri" => "$next_path?",
        "previouspageuri" => "$previous_path?",
        "prev" | "previous" | "prevpageurl" | "previousurl" if is_url => "$previous_url?",
        _ => return None,
    };
    Some(variable.into())
}
