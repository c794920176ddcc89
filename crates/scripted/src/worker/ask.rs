//! Questions to the server. The time that it takes to answer counts as the script's.

use std::convert::Infallible;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{link, watch};
use crate::protocol::Report;

/// Gives the JSON of each value of the answer to `take`. Returns false if the server declined.
pub fn each<R: Serialize, E>(question: &Report<R>, take: impl FnMut(&str) -> Result<(), E>) -> Result<bool, E> {
    link::send_now(question);
    let (taken, trailer) = link::receive(take);
    watch::note_server_time(trailer.server_time);
    taken.map(|()| !trailer.is_declined)
}

/// The JSON of an answer that is one value.
pub fn json<R: Serialize>(question: &Report<R>) -> String {
    let mut answer = String::new();
    let Ok(_) = each(question, |json| {
        answer.push_str(json);
        Ok::<_, Infallible>(())
    });
    answer
}

pub fn one<R: Serialize, T: DeserializeOwned>(question: &Report<R>) -> T {
    link::parse(&json(question))
}
