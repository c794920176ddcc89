//! Tests of the real binary over real sockets. They are one program, because each would be linked on its own.

mod support;

mod access;
mod cases;
mod demo;
mod duffel;
mod exports;
mod limits;
mod mail;
mod mcp;
mod openapi;
mod operations;
mod properties;
mod races;
mod replay;
mod sandboxes;
mod scripted;
mod scripted_check;
mod weather_apis;
mod wire;
