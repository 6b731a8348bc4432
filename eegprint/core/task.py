"""The participant's task: to respond to rare target sounds."""

RESPONSE_WINDOW = (0.15, 1.5)
"""The usual seconds after a target's onset within which a response is a hit."""
