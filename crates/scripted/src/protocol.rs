//! What the server and a worker say to each other: one JSON value a line.
//!
//! The server sends an [`Order`], and the worker sends [`Report`]s until one is `Done`. Some reports ask a
//! question. Its answer is any number of values, then an empty line, then a [`Trailer`]. A question costs both
//! sides a switch of process, so a write asks none: the worker has checked it already.
//!
//! JSON is the format because the engine parses it faster than values can be built through its API.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stuntbox_kit::document::parse_json;

use crate::limits::ScriptLimits;
use crate::stop::Stop;

/// The one argument that a worker is started with.
pub const WORKER_ARGUMENT: &str = "script_worker";
/// What stacks call a replica's script.
pub const SCRIPT_FILE: &str = "replica.js";
/// What stacks call the source of a check.
pub const CHECK_FILE: &str = "script";
/// As much as a pipe usually holds.
pub const BUFFER_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Keep this for the calls of its tools.
    Learn(Arc<Program>),
    Run(ScriptLimits, Task),
}

/// A replica's script, with what a worker needs to check its use of `world`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Program {
    /// No other program of this server has it.
    pub number: u64,
    pub source: String,
    pub collections: Vec<CollectionRules>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CollectionRules {
    pub name: String,
    pub bookkeeping: bool,
    pub schema: Option<Json>,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// Run a script's top level. The result is the names of the functions that it exports.
    Exports {
        source: String,
    },
    Tool(ToolCall),
    /// Find a check's syntax errors, and run nothing.
    Parse {
        source: Arc<str>,
    },
    Check(CheckCall),
}

/// Its tables are the program's collections.
#[derive(Serialize, Deserialize)]
pub struct ToolCall {
    pub program: u64,
    pub tool: String,
    pub function: String,
    pub may_write: bool,
    pub now: Timestamp,
    pub args: Json,
    pub sent: Vec<Sent>,
}

/// Records of one table that go with a call.
#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub table: TableId,
    pub records: Vec<(String, Json)>,
    /// Whether they are all that it has, oldest first.
    pub is_whole: bool,
}

/// Its tables are the collections as they are now, and then the same ones as they were at the start.
#[derive(Serialize, Deserialize)]
pub struct CheckCall {
    pub source: Arc<str>,
    pub collections: Vec<String>,
    pub now: Timestamp,
}

/// The place of a collection among the tables of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TableId(pub usize);

/// `R` is what this kind of task may request.
#[derive(Serialize, Deserialize)]
pub enum Report<R = ()> {
    /// Sent now and then during a long call. The worker learns from a failed write that the server has gone.
    Alive,
    Log(String),
    /// Asks for a record as it was when the call began, and is answered with [`Found`].
    Get {
        table: TableId,
        id: String,
        read_ahead: bool,
    },
    Request(R),
    Done {
        ending: Result<Json, Stop>,
        worker_ends: bool,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    pub record: Option<Json>,
    /// Other records of the table, which the script may well want next.
    pub ahead: Vec<(String, Json)>,
    /// Whether every record of the table has now been sent ahead.
    pub is_complete: bool,
}

#[derive(Serialize, Deserialize)]
pub enum ToolRequest {
    /// Asks for the matches, or their ids. The server declines if that could take long.
    Select {
        table: TableId,
        filter: Json,
        ids_only: bool,
    },
    /// Asks for `[id, record]` of all that could match, with only these fields if any are named.
    Candidates {
        table: TableId,
        filter: Json,
        fields: Option<Vec<String>>,
    },
    /// Asks for these records.
    Records {
        table: TableId,
        ids: Vec<String>,
    },
    /// Asks for a list of the ids that the table would count out next.
    NextIds {
        table: TableId,
        count: usize,
    },
    /// Asks for a list of the random numbers that come after those already sent.
    Draws,
    TookId {
        table: TableId,
    },
    TookDraws {
        count: usize,
    },
    Put {
        table: TableId,
        id: String,
        record: Json,
    },
    Delete {
        table: TableId,
        id: String,
    },
    Reply {
        status: Option<u16>,
        headers: Vec<(String, String)>,
    },
}

/// Each asks for one value.
#[derive(Serialize, Deserialize)]
pub enum CheckRequest {
    Ids { table: TableId },
    Changes,
    Calls,
    Answer,
}

/// The end of an answer.
#[derive(Serialize, Deserialize)]
pub struct Trailer {
    /// The server's CPU time on this call so far, which counts as the script's.
    pub server_time: Duration,
    pub is_declined: bool,
}

/// A value as text, so that a message can be read without building it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Json(Box<RawValue>);

impl Json {
    pub fn of(value: &Value) -> Self {
        Self(serde_json::value::to_raw_value(value).unwrap_or_default())
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// Only for what is no deeper than a document may be, such as all that comes out of a script.
    pub fn value(&self) -> Value {
        parse_json(self.text().as_bytes()).unwrap_or_default()
    }
}

pub fn write_line(mut to: impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut to, value)?;
    to.write_all(b"\n")
}
