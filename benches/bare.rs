//! The limit that stuntbox is measured against: an axum handler that parses JSON and returns it.
//!
//! It has stuntbox's allocator, runtime, socket options and compiler settings.

use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::Value;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on http://{}", listener.local_addr()?);
    let router = Router::new().route("/echo", post(async |Json(body): Json<Value>| Json(body)));
    axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await
}
