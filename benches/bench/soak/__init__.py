"""The soak: well-behaved runs must get the same verdicts beside every kind of abuse as on an idle server."""
