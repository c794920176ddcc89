//! What Duffel shows of an order, and also finds it by.

use serde_json::Value;
use stuntbox_kit::json::text;
use stuntbox_kit::random_fraction;

/// Capitals and digits that depend only on `seed`.
pub fn token(seed: &str, length: u64) -> String {
    let start = random_fraction(&seed.bytes().map(u64::from).collect::<Vec<_>>()).to_bits();
    let digit = |place| char::from_digit((random_fraction(&[start, place]) * 36.0) as u32, 36);
    (0..length).filter_map(digit).collect::<String>().to_uppercase()
}

/// Six characters: `BK0001` for the order of BK-0001.
pub fn booking_reference(order: &Value) -> String {
    let id = text(order, "id");
    let number = id
        .strip_prefix("ord_BK-")
        .filter(|number| number.len() == 4 && number.bytes().all(|byte| byte.is_ascii_digit()));
    number.map_or_else(|| token(id, 6), |number| format!("BK{number}"))
}

pub fn awaits_payment(order: &Value) -> bool {
    order["paid_at"].is_null() && order["cancelled"] != true
}

pub fn full_name(passenger: &Value) -> String {
    format!("{} {}", text(passenger, "given_name").trim(), text(passenger, "family_name").trim())
}
