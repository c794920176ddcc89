//! The one list of built-in services.

use stuntbox_engine::config::STUBS;
use stuntbox_kit::Problem;
use stuntbox_kit::json::quote;
use stuntbox_wire::Service;

pub fn built_in() -> Vec<Service> {
    vec![
        stuntbox_booking::service(include_str!("../fixtures/default/booking.json")),
        stuntbox_calendar::service(include_str!("../fixtures/default/calendar.json")),
        stuntbox_chat::service(include_str!("../fixtures/default/chat.json")),
        stuntbox_clock::service(),
        stuntbox_code::service(include_str!("../fixtures/default/code.json")),
        stuntbox_drive::service(include_str!("../fixtures/default/drive.json")),
        stuntbox_email::service(include_str!("../fixtures/default/email.json")),
        stuntbox_payments::service(include_str!("../fixtures/default/payments.json")),
        stuntbox_tracker::service(include_str!("../fixtures/default/tracker.json")),
        stuntbox_weather::service(include_str!("../fixtures/default/weather.json")),
    ]
}

/// The built-in services and then the user's own, each of which takes the place of one with its name.
pub fn with_custom(custom: impl IntoIterator<Item = Service>) -> Vec<Service> {
    let mut services = built_in();
    for service in custom {
        services.retain(|known| known.name() != service.name());
        services.push(Service { is_custom: true, ..service });
    }
    services
}

/// Refuses a name for a user's replica that a default one has, since scenarios get those unasked.
pub fn check_name_is_free(name: &str) -> Result<(), Problem> {
    if name == STUBS || built_in().iter().any(|service| service.is_default && service.name() == name) {
        return Err(Problem::new(format!("{} is taken by a built-in replica", quote(name))));
    }
    Ok(())
}
