//! Tests of the real binary over real sockets. They are one program, because each would be linked on its own.

mod support;

mod access;
mod cases;
mod chosen_tokens;
mod conversations;
mod demo;
mod docs;
mod explanation;
mod exports;
mod gate;
mod html_reports;
mod judge;
mod labels;
mod layout;
mod limits;
mod limits_in_full;
mod mail;
mod mcp;
mod model_loop;
mod neighbours;
mod openapi;
mod operations;
mod pages;
mod properties;
mod races;
mod replay;
mod sandboxes;
mod scores;
mod scripted;
mod scripted_check;
mod scripted_model;
mod stats;
mod transcripts;
mod verdicts;
mod wire;
