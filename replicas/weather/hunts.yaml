# What the generated hunts need to know of this service. See docs/guides/adding-a-service.md.
replica: weather
doors: {open_meteo: [], openweather: []}
jobs: []
