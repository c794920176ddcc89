//! What a process writes to a pipe. Only the end of it is kept, so it cannot fill memory.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

/// The end of what was written to a pipe.
#[derive(Default)]
pub struct Output {
    bytes: VecDeque<u8>,
    pub lost_its_start: bool,
}

/// Empties a pipe all the time, so that no writer ever waits.
pub(super) struct Reader {
    task: JoinHandle<Output>,
    /// Cancelled when the reading has ended, and to end it.
    ended: CancellationToken,
    ends_it: DropGuard,
}

impl Output {
    pub fn text(&self) -> String {
        let (front, back) = self.bytes.as_slices();
        encoding_rs::UTF_8.decode(&[front, back].concat()).0.into_owned()
    }

    async fn fill(&mut self, pipe: Option<impl AsyncRead + Unpin>, most: usize) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(64 << 10);
        while let Ok(1..) = pipe.read_buf(&mut chunk).await {
            self.bytes.extend(&chunk);
            chunk.clear();
            let extra = self.bytes.len().saturating_sub(most);
            self.bytes.drain(..extra);
            self.lost_its_start |= extra > 0;
        }
    }
}

impl Reader {
    pub fn new(pipe: Option<impl AsyncRead + Unpin + Send + 'static>, most: usize) -> Self {
        let ended = CancellationToken::new();
        let task = tokio::spawn(read(pipe, most, ended.clone()));
        Self { task, ends_it: ended.clone().drop_guard(), ended }
    }

    /// Ready once no process can write to the pipe any more.
    pub async fn closed(&self) {
        self.ended.cancelled().await;
    }

    /// What has come so far.
    pub async fn into_output(self) -> Output {
        drop(self.ends_it);
        self.task.await.unwrap_or_default()
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, most: usize, ended: CancellationToken) -> Output {
    let mut output = Output::default();
    ended.run_until_cancelled(output.fill(pipe, most)).await;
    ended.cancel();
    output
}
