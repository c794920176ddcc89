//! The replies that a run may be given in place of a model's: those of a cassette, of a bundle, or of a sweep's other runs.

mod difference;
mod question;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use difference::first_difference;
use question::Digest;
pub use question::{Question, Renaming};

use crate::rewrite::texts_of;
use crate::{Form, Reply, Request, Said};

/// Every message about a miss starts so, which is how a judge's or a user's failure is known for one.
pub const MISS: &str = "no reply is recorded for this request";

pub struct Tape {
    source: Source,
    recordings: Mutex<Recordings>,
    /// For each question that several runs may ask at once, so that only one of them asks the model.
    turns: Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<()>>>>,
    /// How many files its folder has.
    files: AtomicUsize,
}

pub enum Source {
    /// A sweep's, with no cassette.
    Memory,
    Cassette {
        folder: PathBuf,
        is_offline: bool,
    },
    /// One whose files cannot all be read, for this reason. It answers nothing, and lets no model be asked.
    Damaged(String),
    /// A kept run. Its provider's failures are played again too.
    Bundle,
}

#[derive(Default)]
struct Recordings {
    /// A recording's *number* is its place here.
    all: Vec<Arc<Recording>>,
    by_question: HashMap<Digest, Vec<usize>>,
}

pub struct Recording {
    question: Question,
    /// Kept only where a miss has to be explained.
    request: Option<Request>,
    /// None if the provider gave none.
    reply: Option<Reply>,
    said: Said,
    /// [Of its reply](Reply::texts). Most repeat nothing that was drawn, and need not be parsed again.
    texts: Vec<String>,
}

pub struct Hit {
    pub number: usize,
    pub recording: Arc<Recording>,
    pub renaming: Renaming,
}

/// The recordings, by number, that one run has been given.
#[derive(Default)]
pub struct Played {
    pub all: Vec<usize>,
    /// Those that it may have again, when the tape has no other for its request.
    pub again: Vec<usize>,
}

impl Tape {
    pub fn new(source: Source) -> Self {
        let (recordings, turns, files) = Default::default();
        Self { source, recordings, turns, files }
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Whether no model may be asked.
    pub fn is_offline(&self) -> bool {
        !matches!(self.source, Source::Memory | Source::Cassette { is_offline: false, .. })
    }

    /// For filling it. `request` must be whole.
    pub fn load(&self, request: Request, reply: Option<Reply>) {
        let question = Question::of(&request);
        let recording = Recording::of(question, request.form(), reply);
        self.insert(Recording { request: self.is_offline().then_some(request), ..recording });
        self.next_file();
    }

    /// Whether what a model has just replied is to be added. An outage must not be played for ever. A refusal, as of a
    /// request that is too long, is kept once, for a run that has no model to ask.
    pub fn takes(&self, question: &Question, reply: &Reply, said: &Said) -> bool {
        let is_known = || self.hits(question).iter().any(|hit| !hit.recording.is_answer());
        said.flaw.is_none() || !reply.is_success() && !reply.is_outage() && !reply.is_cut && !is_known()
    }

    /// Gives the recording's number.
    pub fn add(&self, question: Question, reply: Reply, said: Said) -> usize {
        self.insert(Recording { question, request: None, texts: reply.texts(), reply: Some(reply), said })
    }

    /// The number, from 1, of the next file in its folder.
    pub fn next_file(&self) -> usize {
        self.files.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// A run that asks the same twice gets two recordings, in their order, as it would get two replies.
    pub fn find(&self, question: &Question, played: &Played) -> Option<Hit> {
        let mut hits = self.hits(question);
        hits.retain(|hit| self.is_offline() || hit.recording.is_answer());
        hits.retain(|hit| !played.all.contains(&hit.number) || played.again.contains(&hit.number));
        let is_in_order = matches!(self.source, Source::Bundle);
        hits.into_iter()
            .min_by_key(|hit| (played.all.contains(&hit.number), !is_in_order && !hit.recording.is_answer()))
    }

    /// Ready once no other run is asking the model this.
    pub async fn turn(&self, question: &Question) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = lock(&self.turns).entry(question.digest).or_default().clone();
        turn.lock_owned().await
    }

    /// A clause that says why an offline tape has no reply. `request` must be whole.
    pub fn why_missing(&self, request: &Request, question: &Question, played: &Played) -> String {
        let (name, remedy) = match &self.source {
            Source::Damaged(why) => return format!("{MISS}, because {why}"),
            Source::Cassette { folder, .. } => (folder.display().to_string(), ". To record it, run without --offline"),
            Source::Memory | Source::Bundle => ("the bundle".to_owned(), ""),
        };
        let all = lock(&self.recordings).all.clone();
        let differences = all.iter().enumerate().filter_map(|(number, recording)| {
            Some((played.all.contains(&number), difference::between(recording.request.as_ref()?, request)))
        });
        let why = match (
            self.hits(question).len(),
            differences.min_by_key(|(was_played, one)| (*was_played, one.distance)),
        ) {
            (_, None) => format!("{name} has no replies"),
            (0, Some((_, nearest))) => format!("against the nearest one in {name}, {}", nearest.words),
            (times, _) => format!("the agent has asked it {} times, and {name} has it only {times}", times + 1),
        };
        format!("{MISS}: {why}{remedy}")
    }

    /// The variables in which the SDKs of its requests look for a key. With no request, those of all forms.
    pub fn key_variables(&self) -> Vec<&'static str> {
        let all = lock(&self.recordings).all.clone();
        let mut forms: Vec<Form> = all.iter().filter_map(|one| one.request.as_ref()).map(Request::form).collect();
        if forms.iter().all(|form| *form == Form::Unknown) {
            forms = vec![Form::Responses, Form::Messages, Form::Gemini];
        }
        forms.dedup();
        forms.into_iter().flat_map(Form::key_variables).copied().collect()
    }

    fn hits(&self, question: &Question) -> Vec<Hit> {
        let recordings = lock(&self.recordings);
        let hit = |number: &usize| {
            let recording = recordings.all[*number].clone();
            Some(Hit { number: *number, renaming: recording.question.asked_again_as(question)?, recording })
        };
        recordings.by_question.get(&question.digest).into_iter().flatten().filter_map(hit).collect()
    }

    fn insert(&self, recording: Recording) -> usize {
        let mut recordings = lock(&self.recordings);
        let number = recordings.all.len();
        recordings.by_question.entry(recording.question.digest).or_default().push(number);
        recordings.all.push(Arc::new(recording));
        number
    }
}

impl Recording {
    fn of(question: Question, form: Form, reply: Option<Reply>) -> Self {
        let mut documents = reply.as_ref().map(Reply::documents).unwrap_or_default();
        let texts = texts_of(&mut documents);
        let said = reply.as_ref().map(|reply| Said::in_documents(form, reply, documents)).unwrap_or_default();
        Self { question, request: None, reply, said, texts }
    }

    /// Its reply and what that says, with this run's ids and times.
    pub fn renamed(&self, form: Form, mut renaming: Renaming) -> (Option<Reply>, Said) {
        let Some(reply) = self.reply.clone() else { return (None, self.said.clone()) };
        // A number is in no text.
        let has = |value: &str| {
            self.texts.iter().any(|text| text.contains(value))
                || memchr::memmem::find(&reply.body, value.as_bytes()).is_some()
        };
        renaming.retain(|(then, _)| has(then));
        let reply = reply.replacing(&renaming);
        let said = if renaming.is_empty() { self.said.clone() } else { Said::of(form, &reply) };
        (Some(reply), said)
    }

    fn is_answer(&self) -> bool {
        self.reply.is_some() && self.said.flaw.is_none()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
