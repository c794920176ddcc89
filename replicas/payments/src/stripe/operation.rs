//! One of Stripe's methods: its route, its parameters, the tool that it is a call of, and its code.

use serde_json::{Map, Value, json};
use stuntbox_kit::schema::{object, with};
use stuntbox_kit::shape::{Reading, Schema};
use stuntbox_kit::{Op, Request, Tool, ToolError, Tx};

use crate::records::{Fields, Kind, metadata_schema, refuse};

const DOOR_TOOL_PREFIX: &str = "stripe_";

/// Stripe's kinds of object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Object {
    Balance,
    Charge,
    Customer,
    Invoice,
    InvoiceItem,
    InvoiceLine,
    LinkItem,
    PaymentIntent,
    PaymentLink,
    PaymentMethod,
    Price,
    Product,
    Refund,
}

/// How a reply holds its objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    One,
    List,
    Search,
    Deleted,
}

pub type Run = fn(&Value, &mut Tx) -> Result<Value, ToolError>;

pub struct Operation {
    /// Like `POST customers/{id}`.
    pub route: &'static str,
    pub tool: &'static str,
    pub object: Object,
    pub form: Form,
    /// With `id` for the one in the path.
    pub params: Schema,
    /// The parameters that Stripe heeds and the replica cannot, with spaces between and no list's numbers in them.
    pub lacking: &'static str,
    /// Each parameter that is an argument of a plain tool, with that argument's name.
    pub arguments: &'static [(&'static str, &'static str)],
    effects: Vec<(Kind, Op)>,
    takes_money: bool,
    pub(super) run: Run,
}

impl Operation {
    /// A name in `params` that ends in `?` is optional.
    pub(super) fn new(route: &'static str, tool: &'static str, object_kind: Object, params: Fields, run: Run) -> Self {
        let id = route.contains("{id}").then(|| ("id", string()));
        Self {
            route,
            tool,
            object: object_kind,
            form: if route.starts_with("DELETE") { Form::Deleted } else { Form::One },
            params: Schema::built_in(object(id.into_iter().chain(params))),
            lacking: "",
            arguments: &[],
            effects: Vec::new(),
            takes_money: false,
            run,
        }
    }

    pub(super) fn list(route: &'static str, tool: &'static str, object: Object, filters: Fields, run: Run) -> Self {
        let paging = [("limit?", between(1, 100)), ("starting_after?", string()), ("ending_before?", string())];
        Self { form: Form::List, ..Self::new(route, tool, object, filters.into_iter().chain(paging).collect(), run) }
    }

    pub(super) fn search(route: &'static str, tool: &'static str, object: Object, run: Run) -> Self {
        let params = vec![("query", string()), ("limit?", between(1, 100)), ("page?", string())];
        Self { form: Form::Search, ..Self::new(route, tool, object, params, run) }
    }

    pub(super) fn lacking(self, lacking: &'static str) -> Self {
        Self { lacking, ..self }
    }

    pub(super) fn arguments(self, arguments: &'static [(&'static str, &'static str)]) -> Self {
        Self { arguments, ..self }
    }

    pub(super) fn effect(mut self, kind: Kind, op: Op) -> Self {
        self.effects.push((kind, op));
        self
    }

    /// It then does the job of `create_payment`.
    pub(super) fn taking_money(self) -> Self {
        Self { takes_money: true, ..self }
    }

    fn is_door_tool(&self) -> bool {
        self.tool.starts_with(DOOR_TOOL_PREFIX)
    }

    pub(super) fn door_tool(&self) -> Option<Tool> {
        let (method, path) = self.route.split_once(' ').filter(|_| self.is_door_tool())?;
        let make = if method == "GET" { Tool::read } else { Tool::write };
        let mut tool = make(self.tool, &format!("Stripe's {method} /v1/{path}."), self.params.json.clone()).unlisted();
        if self.params.json["properties"]["currency"].is_object() {
            tool = tool.with_loose_name("currency");
        }
        for &(kind, op) in &self.effects {
            tool = tool.effect(kind.collection, op);
        }
        Some(if self.takes_money { tool.doing_job_of("create_payment") } else { tool })
    }

    /// The arguments and the extra of the call that stands for these parameters.
    pub fn call_for(&self, params: &Value) -> (Value, Value) {
        if self.is_door_tool() {
            return (params.clone(), Value::Null);
        }
        let mut rest = params.as_object().cloned().unwrap_or_default();
        let args = self.arguments.iter().filter_map(|(param, name)| Some((*name, rest.shift_remove(*param)?)));
        let mut args: Map<_, _> = args.map(|(name, value)| (name.to_owned(), value)).collect();
        // Checks know a payment by its own id, also where Stripe was given that of its charge.
        if let Some(charge) = rest.get("charge").or(rest.get("id")).and_then(Value::as_str)
            && ["get_payment", "refund_payment"].contains(&self.tool)
        {
            let payment = super::charges::payment_of(charge).unwrap_or_else(|| charge.to_owned());
            args.entry("payment_id").or_insert(payment.into());
        }
        (args.into(), json!({"stripe": {"route": self.route, "params": rest}}))
    }

    pub(super) fn is_meant_by(&self, request: &Request<'_>) -> bool {
        self.tool == request.tool && (self.is_door_tool() || request.extra["stripe"]["route"] == self.route)
    }

    /// The reverse of [`Operation::call_for`]. A bundle may hold any extra, so it is read by the schema.
    pub(super) fn params_of(&self, request: &Request<'_>) -> Result<Value, ToolError> {
        if self.is_door_tool() {
            return Ok(request.args.clone());
        }
        let mut params = request.extra["stripe"]["params"].as_object().cloned().unwrap_or_default();
        let args = self.arguments.iter().filter_map(|(param, name)| Some((*param, request.args.get(name)?)));
        params.extend(args.map(|(param, value)| (param.to_owned(), value.clone())));
        Ok(self.params.read(&params.into(), Reading::ARGUMENTS)?)
    }
}

pub fn string() -> Value {
    json!({"type": "string"})
}

pub fn boolean() -> Value {
    json!({"type": "boolean"})
}

pub fn integer() -> Value {
    json!({"type": "integer"})
}

pub fn between(least: i64, most: i64) -> Value {
    with(with(integer(), "minimum", least), "maximum", most)
}

pub fn choice(choices: &[&str]) -> Value {
    with(string(), "enum", choices)
}

pub fn list_of(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

pub fn metadata() -> (&'static str, Value) {
    ("metadata?", metadata_schema())
}

/// The filter of a list by Unix time.
pub fn created() -> (&'static str, Value) {
    ("created?", object(["gt?", "gte?", "lt?", "lte?"].map(|bound| (bound, integer()))))
}

pub fn missing(param: &str) -> ToolError {
    refuse("parameter_missing", param, format!("Missing required param: {param}."))
}

/// Refuses `params` if they have more than one of `names`.
pub fn at_most_one(params: &Value, names: &[&str]) -> Result<(), ToolError> {
    let given: Vec<&str> = names.iter().copied().filter(|name| !params[name].is_null()).collect();
    if let [first, _, ..] = given[..] {
        let message = format!("You may only specify one of these parameters: {}.", given.join(", "));
        return Err(refuse("parameters_exclusive", first, message));
    }
    Ok(())
}

/// `unit_amount`, or `unit_amount_decimal`, which is text.
pub fn unit_amount(params: &Value) -> Result<Option<i64>, ToolError> {
    at_most_one(params, &["unit_amount", "unit_amount_decimal"])?;
    let Some(decimal) = params["unit_amount_decimal"].as_str() else { return Ok(params["unit_amount"].as_i64()) };
    match decimal.parse::<f64>() {
        Ok(number) if number.abs() <= crate::money::MAX_AMOUNT as f64 && number.fract() == 0.0 => {
            Ok(Some(number as i64))
        }
        Ok(number) if number.abs() <= crate::money::MAX_AMOUNT as f64 => {
            Err(ToolError::unsupported("the Stripe replica has no fractions of a currency's smallest unit"))
        }
        _ => Err(ToolError::invalid(
            "unit_amount_decimal",
            format!("Invalid decimal of up to eight digits: {}", stuntbox_kit::json::quote(decimal)),
        )),
    }
}
