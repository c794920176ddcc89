//! The one list of built-in services.

use stuntbox_engine::config::STUBS;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_wire::Service;

pub fn built_in() -> Vec<Service> {
    vec![
        stuntbox_booking::service(include_str!("../fixtures/default/booking.json")),
        stuntbox_email::service(include_str!("../fixtures/default/email.json")),
        stuntbox_weather::service(include_str!("../fixtures/default/weather.json")),
    ]
}

/// Refuses a name for a user's replica that one of ours has.
pub fn check_name_is_free(name: &str) -> Result<(), Problem> {
    if name == STUBS || built_in().iter().any(|service| service.name() == name) {
        return Err(Problem::new(format!("{} is taken by a built-in replica", quote(name))));
    }
    Ok(())
}
