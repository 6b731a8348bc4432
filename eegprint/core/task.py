"""The participant's task: to respond to rare target sounds."""

TARGET = "target"
"""The marker label of a beat on which the target was played instead of a symbol."""
RESPONSE = "response"
"""The marker label of a press, from the keyboard or a stream."""
RESPONSE_WINDOW = (0.15, 1.5)
"""The usual seconds after a target's onset within which a response is a hit."""
