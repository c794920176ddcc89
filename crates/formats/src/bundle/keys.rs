//! Masked keys in a bundle. Each has a mask of its own, and a [stand-in](super::stand_in) that the checks see in its place.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stuntbox_engine::secrets::{MASK, Secrets, Sighting, Spelling};
use stuntbox_kit::document::parse_json;
use utoipa::ToSchema;

use super::decided::Decided;
use super::stand_in;
use crate::digests::checks_in;
use crate::texts;

/// What the masks in a bundle stand for.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = MaskedKeys)]
pub struct Keys {
    /// By the text of the mask: a made-up key of the same pattern, and how it was written there.
    #[schema(value_type = BTreeMap<String, Object>)]
    pub(super) masks: BTreeMap<String, Masked>,
    /// The results of those kept checks that need the real key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    pub(super) decided: Vec<Decided>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Masked {
    stand_in: String,
    spelling: Spelling,
    length: usize,
}

pub(super) struct Masker<'a> {
    secrets: &'a Secrets,
    checks: String,
    masks: Vec<Masked>,
    stand_ins: HashMap<String, String>,
}

impl<'a> Masker<'a> {
    pub fn new(secrets: &'a Secrets, checks: &Value) -> Self {
        let checks =
            if secrets.is_empty() { String::new() } else { secrets.mask_json(&checks.to_string()).into_owned() };
        Self { secrets, checks, masks: Vec::new(), stand_ins: HashMap::new() }
    }

    /// None if it has no key.
    pub fn mask_json(&mut self, json: &str) -> Option<String> {
        match self.secrets.replace_in_json(json, |sighting| self.mask_for(sighting)) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }

    pub fn mask(&mut self, value: &mut Value) {
        if !self.secrets.is_empty()
            && let Some(masked) = self.mask_json(&value.to_string())
        {
            *value = parse_json(masked.as_bytes()).unwrap_or_default();
        }
    }

    fn mask_for(&mut self, Sighting { key, spelling, text, .. }: Sighting<'_>) -> String {
        let stand_in = self.stand_ins.entry(key.to_owned()).or_insert_with(|| stand_in::for_key(key, &self.checks));
        let masked = Masked { stand_in: stand_in.clone(), spelling, length: text.len() };
        let place = self.masks.iter().position(|known| *known == masked).unwrap_or_else(|| {
            self.masks.push(masked);
            self.masks.len() - 1
        });
        mask_at(place)
    }

    /// None if it has masked nothing.
    pub fn into_keys(self) -> Option<Keys> {
        let masks: BTreeMap<_, _> = (0..).map(mask_at).zip(self.masks).collect();
        (!masks.is_empty()).then(|| Keys { masks, decided: Vec::new() })
    }
}

/// No mask is the start of another, but for the first, so that text which follows one cannot be taken for its number.
fn mask_at(place: usize) -> String {
    if place == 0 { MASK.to_owned() } else { format!("{MASK}_{}_", place + 1) }
}

impl Masked {
    fn text(&self) -> String {
        spelt(&self.stand_in, self.spelling, self.length)
    }
}

impl Keys {
    /// Puts the stand-ins in place of the masks.
    pub(super) fn unmask(&self, value: &mut Value) {
        let masks: Vec<_> = self.masks.iter().rev().map(|(mask, masked)| (mask, masked.text())).collect();
        let unmasked = |text: &str| masks.iter().fold(text.to_owned(), |text, (mask, key)| text.replace(*mask, key));
        texts::rewrite(value, &mut |text| text.contains(MASK).then(|| unmasked(text)));
    }

    /// A scenario or a request with the stand-in for each real key, and for each mask, that its checks name.
    pub(super) fn translate<'a>(&self, holder: &'a Value) -> Cow<'a, Value> {
        if self.masks.is_empty() {
            return Cow::Borrowed(holder);
        }
        let mut stand_ins = HashMap::new();
        texts::visit(&checks_in(holder), &mut |text| {
            for Masked { stand_in, .. } in self.masks.values() {
                stand_ins.extend(stand_in::keys_behind(stand_in, text).map(|key| (key.to_owned(), stand_in.as_str())));
            }
        });
        let named = Secrets::with(stand_ins.keys().map(String::as_str));
        let stand_in_for = |seen: Sighting<'_>| match stand_ins.get(seen.key) {
            Some(stand_in) => spelt(stand_in, seen.spelling, seen.text.len()),
            None => seen.text.to_owned(),
        };
        let mut holder = holder.clone();
        self.unmask(&mut holder);
        texts::rewrite(&mut holder, &mut |text| {
            Some(named.replace(text, stand_in_for)).filter(|new| new != text).map(Cow::into_owned)
        });
        Cow::Owned(holder)
    }

    /// They look like real keys, so they are masked again in whatever is shown of the run.
    pub(super) fn stand_ins(&self) -> Secrets {
        Secrets::with(self.masks.values().map(|masked| masked.stand_in.as_str()))
    }
}

fn spelt(key: &str, spelling: Spelling, length: usize) -> String {
    let mut text = spelling.of(key);
    text.truncate(text.floor_char_boundary(length));
    text
}
