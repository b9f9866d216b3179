"""Errors whose message is written for the user: each names the place, the cause and the remedy."""


class ShipgateError(ValueError):
    """Input that the gate cannot use."""


class ConfigError(ShipgateError):
    """A bad config, flag or baseline. It stops the run."""


class DataError(ShipgateError):
    """Scores that cannot be read. It fails one layer; the others are still judged."""
