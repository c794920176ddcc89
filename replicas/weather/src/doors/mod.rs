//! The vendors' APIs over the weather replica.

mod forecast;
pub mod open_meteo;
pub mod openweather;
