"""Events from the Redis Stream, and their outcomes."""

EVENTS = "packshot:events"
RESULTS = "packshot:results"
DEAD_LETTERS = "packshot:dead-letters"
