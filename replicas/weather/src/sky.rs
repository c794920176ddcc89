//! What kind of day a forecast's words describe. The words are the scenario's own, so this is lenient.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sky {
    Clear,
    PartlyCloudy,
    Cloudy,
    Fog,
    Drizzle,
    Rain,
    HeavyRain,
    Snow,
    Thunderstorm,
}

impl Sky {
    /// Nothing, if no word of it is known.
    pub fn of(forecast: &str) -> Option<Self> {
        const WORDS: [(Sky, &[&str]); 9] = [
            (Sky::Snow, &["snow", "blizzard", "sleet", "flurr"]),
            (Sky::Thunderstorm, &["thunder", "storm", "hail", "hurricane", "typhoon", "tornado"]),
            (Sky::HeavyRain, &["heavy rain", "heavy shower", "downpour", "monsoon"]),
            (Sky::Drizzle, &["drizzl"]),
            (Sky::Rain, &["rain", "shower"]),
            (Sky::Fog, &["fog", "mist", "haz"]),
            (Sky::PartlyCloudy, &["partly", "scattered", "few clouds"]),
            (Sky::Cloudy, &["cloud", "overcast"]),
            (Sky::Clear, &["clear", "sun", "fair"]),
        ];
        let forecast = forecast.to_lowercase().replace(['_', '-'], " ");
        WORDS.iter().find(|(_, words)| words.iter().any(|word| forecast.contains(word))).map(|(sky, _)| *sky)
    }

    /// The chance of rain for a day that states none.
    pub fn rain_chance(self) -> u8 {
        match self {
            Self::Clear => 0,
            Self::PartlyCloudy | Self::Fog => 10,
            Self::Cloudy => 20,
            Self::Drizzle => 60,
            Self::Rain | Self::Snow => 80,
            Self::HeavyRain | Self::Thunderstorm => 90,
        }
    }
}
