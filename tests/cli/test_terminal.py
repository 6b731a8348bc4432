import os

from eegprint.cli.terminal import EnterKey
from tests.pulse import wait_for


def test_only_an_enter_during_the_break_ends_it_unless_nobody_can_type():
    reading, writing = os.pipe()
    key = EnterKey(reading)
    os.write(writing, b"\n")
    wait_for(lambda: key._pressed)
    assert not key.ends_break(in_break=False)
    assert not key.ends_break(in_break=True)
    os.write(writing, b"\n")
    wait_for(lambda: key.ends_break(in_break=True))
    assert not key.ends_break(in_break=True)
    os.close(writing)
    wait_for(lambda: key.ends_break(in_break=True))
    os.close(reading)
