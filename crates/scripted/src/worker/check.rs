//! The variables of a `script` check.

use std::cell::RefCell;

use rquickjs::{Ctx, Function, Result};

use super::convert::to_js;
use super::records::Records;
use super::{ask, environment};
use crate::protocol::{CheckRequest, Report, TableId};

pub fn expose_variables<'js>(ctx: &Ctx<'js>, collections: Vec<String>) -> Result<()> {
    let ids = |ctx: Ctx<'js>, table: usize| fetch(&ctx, CheckRequest::Ids { table: TableId(table) });
    let records = RefCell::new(Records::default());
    let record = move |ctx: Ctx<'js>, table: usize, id: String| {
        let record = records.borrow_mut().get(TableId(table), &id);
        record.map(|record| to_js(&ctx, record.text())).transpose()
    };
    let part = |ctx: Ctx<'js>, name: String| match name.as_str() {
        "changes" => fetch(&ctx, CheckRequest::Changes),
        "calls" => fetch(&ctx, CheckRequest::Calls),
        _ => fetch(&ctx, CheckRequest::Answer),
    };
    environment::our_function(ctx, include_str!("variables.js"))?.call((
        collections,
        Function::new(ctx.clone(), ids)?,
        Function::new(ctx.clone(), record)?,
        Function::new(ctx.clone(), part)?,
    ))
}

fn fetch<'js>(ctx: &Ctx<'js>, request: CheckRequest) -> Result<rquickjs::Value<'js>> {
    to_js(ctx, &ask::json(&Report::Request(request)))
}
