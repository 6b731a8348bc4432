"""Receives our markers as another program would."""

from mne_lsl.lsl import StreamInlet, resolve_streams

from eegprint.core import lsl
from tests.pulse import wait_for


class Listener:
    def __init__(self, name):
        lsl.configure()
        self._inlet = StreamInlet(wait_for(lambda: resolve_streams(1, name=name + lsl.DETAILS_SUFFIX))[0])
        self._inlet.open_stream(10)
        info = self._inlet.get_sinfo(10)
        self.xml = info.as_xml
        self.description = lsl.Description.parse(info.desc.child_value(lsl.DESCRIPTION_TAG))
        self._markers = []

    def leave(self):
        del self._inlet

    def markers(self, at_least=0):
        """All that have come so far."""

        def enough():
            self._markers += map(lsl.decode, *self._inlet.pull_chunk())
            return len(self._markers) >= at_least

        wait_for(enough)
        return list(self._markers)
