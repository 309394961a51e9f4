"""From each bird's probability of calling to a list of calls."""

import numpy as np

from vib2sound_data.recording import Recording
from vib2sound_data.segments import Segment, overlaps
from vib2sound_data.sensor_health import is_usable
from vib2sound_data.signals import runs

CALLING = 0.5  # a call lasts while the probability is above this...
SURE = 0.7  # ...and counts if it reaches this
SHORTEST_S = 0.015


def find_segments(calling: np.ndarray, frame_s: float, recording: Recording) -> list[Segment]:
    """`calling` is (bird, frame), with frame i centred on i * frame_s. Segments come in order of onset."""
    rate, duration_s = recording.sample_rate, recording.length / recording.sample_rate
    spans = []
    for own in calling:
        candidates = runs(own > CALLING, shortest=round(SHORTEST_S / frame_s))
        spans.append(candidates[[own[start:stop].max() > SURE for start, stop in candidates]])
    calls_s = [np.clip((own - 0.5) * frame_s, 0, duration_s) for own in spans]
    segments = [
        Segment(
            bird=recording.birds[row],
            onset_s=onset_s,
            offset_s=offset_s,
            sensor=row,
            confidence=float(calling[row, start:stop].mean()),
            overlap=bool(overlap),
            sensor_usable=is_usable(recording.accelerometers[row, int(onset_s * rate) : int(offset_s * rate)], rate),
        )
        for row, flags in enumerate(overlaps(calls_s))
        for (start, stop), (onset_s, offset_s), overlap in zip(spans[row], calls_s[row].tolist(), flags, strict=True)
    ]
    return sorted(segments, key=lambda segment: segment.onset_s)
