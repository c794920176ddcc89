sdk_suite mail
