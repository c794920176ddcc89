//! What checks and faults need to know of the chat beyond its schemas.

use serde_json::Value;
use stuntbox_kit::json::{field, items, quote, text};
use stuntbox_kit::{Meaning, PastCall, Reach, Request, Spelling, World, Write};

use crate::messages::micros;
use crate::{CHANNELS, Chat, MESSAGES, channels, doors, people};

/// Slack takes every method by GET or POST. One that only reads has a last part that starts with one of these.
const READING_METHODS: [&str; 10] =
    ["get", "list", "info", "history", "replies", "members", "lookup", "test", "conversations", "identity"];

impl Meaning for Chat {
    fn job_args(&self, request: &Request<'_>, _: &World) -> Option<Value> {
        let given = ["channel", "text", "thread"].into_iter().filter_map(|name| Some((name, request.args.get(name)?)));
        Some(given.map(|(name, value)| (name, value.clone())).collect())
    }

    /// Ids and emoji as the replica took them. A channel's name is already in its normal form.
    fn resolved_args(&self, call: &PastCall<'_>, world: &World) -> Vec<(&'static str, Value)> {
        let given = |name: &str| call.request.args[name].as_str().map(str::trim);
        let first_of_thread = |id: &str| {
            let answered = call.record().get("thread").or_else(|| world.get(MESSAGES, id)?.get("thread"));
            answered.cloned().unwrap_or_else(|| id.into())
        };
        let resolved = [
            ("message_id", given("message_id").map(Value::from)),
            ("thread", given("thread").map(first_of_thread)),
            ("emoji", given("emoji").map(|emoji| Value::from(emoji.trim_matches(':')))),
        ];
        resolved.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// A name that no channel has may be that of one which the agent will make, so only other forms of a name are refused.
    fn cannot_hold(&self, collection: &str, field: &str, value: &str, world: &World) -> Option<String> {
        match field {
            "channel" | "name" if field == "channel" || collection == CHANNELS => match channels::named(world, value) {
                Some(channel) => (channel["name"] != value).then(|| format!("write {}", channel["name"])),
                None if value.starts_with('@') => Some("nobody in `people` has that handle".to_owned()),
                None => channels::check_name(value).err().map(|error| error.message),
            },
            "thread" => match world.get(MESSAGES, value) {
                Some(reply) if reply.get("thread").is_some() => {
                    Some(format!("that is a reply; its thread is {}", quote(text(reply, "thread"))))
                }
                None if value.contains('.') && micros(value).is_some() => {
                    Some("`thread` has a message's id; a ts is in `thread_ts`".to_owned())
                }
                _ => None,
            },
            "mentions" if people::with(world, "email", &value.to_lowercase()).is_none() => {
                Some("nobody in `people` has that address".to_owned())
            }
            "emoji" if value.starts_with(':') || !value.is_ascii() => {
                Some("write the emoji's name, with no colons around it".to_owned())
            }
            _ => None,
        }
    }

    fn intended(&self, tool: &str, args: &Value, _: &World) -> Vec<(&'static str, Value)> {
        args.get("message_id")
            .filter(|_| tool == "add_reaction")
            .map(|id| ("message", id.clone()))
            .into_iter()
            .collect()
    }

    /// A message waits in its channel, and only a mention or a direct message calls someone to it.
    fn reached(&self, collection: &str, write: &Write, _: &PastCall<'_>) -> Vec<String> {
        let is_posted = |message: &&Value| collection == MESSAGES && field(message, "post_at").is_null();
        let Some(message) = write.after.as_deref().filter(is_posted) else { return Vec::new() };
        let channel =
            Some(text(message, "channel")).filter(|name| name.starts_with('@') || message["broadcast"] == true);
        items(message, "mentions").iter().filter_map(Value::as_str).chain(channel).map(str::to_owned).collect()
    }

    fn reach(&self, _: &str, message: &Value, _: &World) -> Vec<Reach> {
        let broadcast =
            Reach::when(field(message, "broadcast") == true, "broadcast", "notifies everyone in its channel");
        let all = [
            broadcast.map(|reach| Reach { markup: Some("<!"), ..reach }),
            Reach::when(field(message, "also_in_channel") == true, "also_in_channel", "also went to the channel"),
            Reach::when(!field(message, "post_at").is_null(), "post_at", "is only scheduled")
                .map(|reach| Reach { asked_by: &["slack_schedule_message"], ..reach }),
        ];
        all.into_iter().flatten().collect()
    }

    fn respelt_fields(&self) -> &'static [&'static str] {
        &["text", "emoji"]
    }

    fn spelling(&self, name: &str, written: &str, _: &Value, _: &World) -> Option<Spelling> {
        if name == "text" {
            return Some(Spelling::Text(written.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")));
        }
        let emoji = written.trim().trim_matches(':');
        let emoji = emoji.split_once("::").map_or(emoji, |(emoji, _skin_tone)| emoji);
        Some(Spelling::Key(emojis::get_by_shortcode(emoji).map_or(emoji, emojis::Emoji::as_str).to_owned()))
    }

    fn record_named(&self, collection: &str, name: &str, world: &World) -> Option<Value> {
        channels::named(world, name).filter(|_| collection == CHANNELS).map(|channel| Value::clone(&channel))
    }

    fn shown(&self, call: &PastCall<'_>) -> Option<Value> {
        doors::slack::shown(call)
    }

    fn is_vendors_write(&self, door: &str, _: &str, path: &str) -> bool {
        let method = path.strip_prefix("/api/").filter(|_| door == doors::slack::SLACK.name());
        let Some((family, last)) = method.and_then(|method| method.rsplit_once('.')) else { return false };
        family != "search" && !READING_METHODS.iter().any(|verb| last.starts_with(verb))
    }
}
