//! Why something that a check asks for is not there. The first reason that fits is the cause.

pub mod call;
pub mod change;
pub mod steps;
