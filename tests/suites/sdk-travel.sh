sdk_suite travel
