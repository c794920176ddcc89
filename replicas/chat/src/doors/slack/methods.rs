//! Each method of the API as a call of one of the replica's tools. A method gives the fields of its reply beside `ok`.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use stuntbox_kit::ToolError;
use stuntbox_kit::json::{items, quote, shorten, text};
use stuntbox_wire::DoorRequest;

use super::arguments::{Arguments, refused};
use super::content::{self, Content};
use super::{listing, render};
use crate::messages::micros;
use crate::refusal;

type Fields = Result<Value, ToolError>;

const USUAL_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

pub async fn serve(name: &str, request: &mut DoorRequest, arguments: &Arguments) -> Fields {
    let mut method = Method { request, arguments };
    match name {
        "auth.test" => method.test_auth().await,
        "chat.postMessage" => method.post().await,
        "chat.scheduleMessage" => method.schedule().await,
        "chat.update" => method.update().await,
        "chat.delete" => method.delete().await,
        "conversations.list" => method.list_channels().await,
        "conversations.info" => method.channel_info().await,
        "conversations.members" => method.members().await,
        "conversations.history" => method.read(false).await,
        "conversations.replies" => method.read(true).await,
        "conversations.open" => method.open().await,
        "conversations.create" => method.create().await,
        "conversations.archive" => method.on_channel("slack_archive_channel").await.map(|_| json!({})),
        "conversations.join" => method.join().await,
        "reactions.add" => method.react().await,
        "search.messages" => method.search().await,
        "users.list" => method.list_people().await,
        "users.info" => method.person("user", "slack_id").await.map(|one| json!({"user": render::user(&one)})),
        "users.lookupByEmail" => method.person("email", "email").await.map(|one| json!({"user": render::user(&one)})),
        "users.profile.get" => method.profile().await,
        _ => Err(ToolError::unsupported(format!("Slack's method {} is not in this replica", shorten(name, 100)))),
    }
}

struct Method<'a> {
    request: &'a mut DoorRequest,
    arguments: &'a Arguments,
}

impl Method<'_> {
    /// An error refuses the call, which is still worked out as far as it can be, for the journal.
    fn or_refuse<T: Default>(&mut self, read: Result<T, ToolError>) -> T {
        read.unwrap_or_else(|error| {
            self.request.refuse_any_call(error);
            T::default()
        })
    }

    fn required(&mut self, name: &str) -> String {
        self.or_refuse(self.arguments.required(name))
    }

    fn limit(&mut self, name: &str, usual: usize, most: usize) -> usize {
        self.or_refuse(self.arguments.count(name)).unwrap_or(usual).min(most)
    }

    /// Any `extra` at all makes the replica add Slack's ids to its result.
    async fn call(&mut self, tool: &str, args: Value, extra: Value) -> Fields {
        self.request.means_all(tool, [(args, extra)]);
        self.request.call().await.map(Arc::unwrap_or_clone)
    }

    /// The part of a list that `cursor` and `limit` ask for, as an `extra`.
    fn part(&mut self, usual: usize) -> Value {
        let read = |cursor: String| {
            let unknown = || refusal("invalid_cursor", "cursor", format!("{} is no next_cursor", quote(&cursor)));
            listing::start_of(&cursor).ok_or_else(unknown)
        };
        let start = self.or_refuse(self.arguments.text("cursor").map_or(Ok(0), read));
        json!({"start": start, "length": self.limit("limit", usual, usual.max(MAX_LIMIT))})
    }

    async fn test_auth(&mut self) -> Fields {
        let agent = self.call("slack_test_auth", json!({}), Value::Null).await?;
        Ok(json!({
            "url": render::WORKSPACE_URL, "team": "Acme", "user": agent["handle"], "team_id": render::TEAM,
            "user_id": agent["slack_id"], "bot_id": render::BOT, "is_enterprise_install": false,
        }))
    }

    /// The replica's id of the message with a `ts`.
    async fn find(&self, channel: &str, ts: &str, mut extra: Value) -> Result<Option<String>, ToolError> {
        extra["ts"] = ts.into();
        let page = self.request.look_up("read_channel", json!({"channel": channel}), extra).await?;
        Ok(page["messages"][0]["id"].as_str().map(str::to_owned))
    }

    /// The message that `channel` and the argument `name` give. If there is none, the call is refused with `code`.
    async fn message_id(&mut self, name: &str, code: &'static str) -> String {
        let (channel, ts) = (self.required("channel"), self.required(name));
        let missing = || refusal(code, name, format!("the channel has no message with the ts {}", quote(&ts)));
        let found = self.find(&channel, &ts, json!({"channel_id": channel})).await;
        self.or_refuse(found.and_then(|id| id.ok_or_else(missing).map(Some))).unwrap_or(ts)
    }

    /// The arguments and `extra` that give a message its text.
    fn content(&mut self) -> (Value, Value) {
        let Content { text, as_sent, refusal } = content::read(self.arguments);
        self.or_refuse(refusal.map_or(Ok(()), Err));
        (json!({"text": text}), if as_sent.is_null() { json!({}) } else { json!({"as_sent": as_sent}) })
    }

    async fn new_message(&mut self) -> (Value, Value) {
        let (channel, (mut args, mut extra)) = (self.required("channel"), self.content());
        // The plain tool takes a person's address or bare handle. Slack does not.
        let is_id = channel.starts_with(['U', 'D']) && !channel.contains('@');
        if !is_id
            && !channel.starts_with('@')
            && let Ok(found) = self.request.look_up("list_channels", json!({}), json!({"only": channel})).await
            && render::kind(&found[0]) == "im"
        {
            extra["channel_id"] = channel.as_str().into();
        }
        // A thread_ts that is a number, or is no message's, is passed over, and the message lands in the channel.
        if let Some(ts) = self.arguments.get("thread_ts").and_then(Value::as_str)
            && let Ok(Some(thread)) = self.find(&channel, ts, json!({})).await
        {
            args["thread"] = thread.into();
            extra["also_in_channel"] = self.arguments.flag("reply_broadcast").into();
        }
        args["channel"] = channel.into();
        (args, extra)
    }

    async fn post(&mut self) -> Fields {
        let (args, extra) = self.new_message().await;
        let posted = self.call("post_message", args, extra).await?;
        let (channel, ts) = (posted["slack"]["channel"].clone(), posted["ts"].clone());
        Ok(Value::from_iter([("channel", channel), ("ts", ts), ("message", render::message(&posted))]))
    }

    async fn schedule(&mut self) -> Fields {
        let ((mut args, extra), given) = (self.new_message().await, self.required("post_at"));
        let time = micros(&given).and_then(|time| Timestamp::from_second((time / 1_000_000) as i64).ok());
        let invalid = || refused("invalid_time", "post_at", format!("{} is no Unix time", quote(&given)));
        args["post_at"] = self.or_refuse(time.ok_or_else(invalid)).to_string().into();
        let planned = self.call("slack_schedule_message", args, extra).await?;
        Ok(json!({
            "channel": planned["slack"]["channel"],
            "scheduled_message_id": crate::slack_id('Q', text(&planned, "id")),
            "post_at": render::seconds(&planned["post_at"]),
            "message": render::message(&planned),
        }))
    }

    async fn update(&mut self) -> Fields {
        let id = self.message_id("ts", "message_not_found").await;
        let (mut args, extra) = self.content();
        args["message_id"] = id.into();
        let changed = self.call("update_message", args, extra).await?;
        let message = render::message(&changed);
        Ok(
            json!({"channel": changed["slack"]["channel"], "ts": changed["ts"], "text": message["text"], "message": message}),
        )
    }

    async fn delete(&mut self) -> Fields {
        let id = self.message_id("ts", "message_not_found").await;
        let deleted = self.call("delete_message", json!({"message_id": id}), json!({})).await?;
        Ok(json!({"channel": deleted["slack"]["channel"], "ts": deleted["ts"]}))
    }

    async fn react(&mut self) -> Fields {
        let (id, name) = (self.message_id("timestamp", "message_not_found").await, self.required("name"));
        if name.starts_with(':') || name.ends_with(':') {
            self.request.refuse_any_call(refusal("invalid_name", "name", "an emoji's name has no colons around it"));
        }
        self.call("add_reaction", json!({"message_id": id, "emoji": name}), Value::Null).await.map(|_| json!({}))
    }

    /// A channel's history, or one of its threads. Unlike a post, it takes only a channel's id.
    async fn read(&mut self, is_thread: bool) -> Fields {
        let channel = self.required("channel");
        let mut args = json!({"channel": channel, "limit": self.limit("limit", USUAL_LIMIT, MAX_LIMIT)});
        let mut extra = json!({"channel_id": channel});
        if is_thread {
            args["thread"] = self.message_id("ts", "thread_not_found").await.into();
        }
        if let Some(cursor) = self.arguments.text("cursor") {
            args["page"] = cursor.into();
        }
        let margin = i64::from(!self.arguments.flag("inclusive"));
        for (name, code, inward) in [("oldest", "invalid_ts_oldest", margin), ("latest", "invalid_ts_latest", -margin)]
        {
            let Some(given) = self.arguments.text(name) else { continue };
            let time = micros(&given).ok_or_else(|| refused(code, name, format!("{} is no ts", quote(&given))));
            extra[name] = Some(self.or_refuse(time))
                .filter(|time| *time > 0)
                .map(|time| time.saturating_add_signed(inward))
                .into();
        }
        let page = self.call("read_channel", args, extra).await?;
        Ok(json!({
            "messages": items(&page, "messages").iter().map(render::message).collect::<Value>(),
            "has_more": page.get("next_page").is_some(),
            "response_metadata": {"next_cursor": text(&page, "next_page")},
        }))
    }

    async fn search(&mut self) -> Fields {
        let (query, count, page) = (self.required("query"), self.limit("count", 20, 100), self.limit("page", 1, 100));
        let oldest_first = self.arguments.text("sort_dir").is_some_and(|direction| direction == "asc");
        let extra = json!({"skip": (page - 1) * count, "oldest_first": oldest_first});
        let found = self.call("search_messages", json!({"query": query, "limit": count}), extra).await?;
        let total = found["total"].as_u64().unwrap_or_default();
        let paging = json!({"count": count, "total": total, "page": page, "pages": total.div_ceil(count as u64)});
        let matches: Value = items(&found, "messages").iter().map(render::search_match).collect();
        Ok(json!({"query": query, "messages": {"total": total, "paging": paging, "matches": matches}}))
    }

    async fn list_channels(&mut self) -> Fields {
        let types = self.arguments.text("types").unwrap_or_else(|| "public_channel".to_owned());
        let types: Vec<&str> = types.split(',').map(str::trim).collect();
        if let Some(other) =
            types.iter().find(|kind| !["public_channel", "private_channel", "mpim", "im"].contains(kind))
        {
            self.request.refuse_any_call(refused("invalid_types", "types", format!("{} is no type", quote(other))));
        }
        let mut extra = self.part(USUAL_LIMIT);
        extra["types"] = types.into();
        extra["exclude_archived"] = self.arguments.flag("exclude_archived").into();
        let all = self.call("list_channels", json!({}), extra.clone()).await?;
        Ok(listing::reply("channels", &all, &extra, |one| render::channel(one, true)))
    }

    async fn one_channel(&mut self) -> Fields {
        let id = self.required("channel");
        Ok(self.call("list_channels", json!({}), json!({"only": id, "channel_id": id})).await?[0].clone())
    }

    async fn channel_info(&mut self) -> Fields {
        Ok(json!({"channel": render::channel(&self.one_channel().await?, self.arguments.flag("include_num_members"))}))
    }

    async fn members(&mut self) -> Fields {
        let (mut extra, id) = (self.part(USUAL_LIMIT), Value::from(self.required("channel")));
        (extra["only"], extra["channel_id"]) = (id.clone(), id);
        let found = self.call("list_channels", json!({}), extra.clone()).await?;
        Ok(listing::reply("members", &found[0]["member_ids"], &extra, Value::clone))
    }

    /// A direct conversation is always there, so to open one is to look it up.
    async fn open(&mut self) -> Fields {
        let channel = match self.arguments.text("users") {
            Some(users) if users.contains(',') => {
                return Err(ToolError::unsupported("Slack's conversations of several people are not in this replica"));
            }
            Some(user) => {
                let found =
                    self.request.look_up("list_people", json!({"query": user}), json!({"by": "slack_id"})).await;
                self.or_refuse(found);
                self.call("list_channels", json!({}), json!({"only": user})).await?[0].clone()
            }
            None => self.one_channel().await?,
        };
        Ok(json!({"channel": render::channel(&channel, false)}))
    }

    async fn create(&mut self) -> Fields {
        let args = json!({"name": self.required("name"), "private": self.arguments.flag("is_private")});
        Ok(json!({"channel": render::channel(&self.call("slack_create_channel", args, json!({})).await?, false)}))
    }

    async fn on_channel(&mut self, tool: &str) -> Fields {
        let id = self.required("channel");
        self.call(tool, json!({"channel": id}), json!({"channel_id": id})).await
    }

    async fn join(&mut self) -> Fields {
        let channel = self.on_channel("slack_join_channel").await?;
        let warning = (channel["changed"] == false).then_some("already_in_channel");
        Ok(json!({"channel": render::channel(&channel, false), "warning": warning}))
    }

    async fn list_people(&mut self) -> Fields {
        let extra = self.part(u32::MAX as usize);
        let all = self.call("list_people", json!({}), extra.clone()).await?;
        Ok(listing::reply("members", &all, &extra, render::user))
    }

    /// The one whose `field` is the argument `name`.
    async fn person(&mut self, name: &str, field: &str) -> Fields {
        let query = self.required(name);
        let found = self.call("list_people", json!({"query": query}), json!({"by": field})).await;
        found.map(|found| found[0].clone()).map_err(|error| match &*error.code {
            "user_not_found" if field == "email" => ToolError { code: "users_not_found".into(), ..error },
            _ => error,
        })
    }

    /// By default the agent's own.
    async fn profile(&mut self) -> Fields {
        let person = match self.arguments.get("user") {
            Some(_) => self.person("user", "slack_id").await?,
            None => self.call("slack_test_auth", json!({}), Value::Null).await?,
        };
        Ok(json!({"profile": render::profile(&person)}))
    }
}
