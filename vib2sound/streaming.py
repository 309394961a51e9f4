"""Separating a recording of any length in chunks, in memory that does not grow with it.

A first pass plans the windows for the whole recording. A chunk then depends on nothing but the windows that touch
it, so the result is the same wherever the chunks are cut.
"""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from modeling_vib2sound import SeparationModel
from vib2sound_data.alignment import Aligned, corrections, measure_lags
from vib2sound_data.errors import InputError
from vib2sound_data.recording import RecordingReader
from vib2sound_data.segments import Segment

from .detection import CallFinder
from .planning import OVERLAP, Window, plan_windows
from .reference import Hearing, check_hearing, reference_warnings
from .windows import separate_windows
from .workers import Map, workers

CHUNK_VALUES = 2**22  # samples x channels
SCOUT_VALUES = 2**20  # the scout is fastest on what stays in the processor's cache
SCOUT_CONTEXT = 8  # frames; more than it can see
STEPS = 2  # who calls is judged this often in a frame
TRACKS_PER_BATCH = {"cpu": 8, "cuda": 256}

Receiver = Callable[[np.ndarray, np.ndarray], None]  # takes the next sources (bird, sample) and residual (sample,)


@dataclass(frozen=True)
class Findings:
    segments: list[Segment]  # who called when, in order of onset
    lags_s: list[float | None]  # how late each sensor was measured to be; None without clear evidence
    corrections_s: list[float]  # how much earlier each sensor was moved
    warnings: list[str]


def stream(model: SeparationModel, recording: RecordingReader, receive: Receiver, align: bool = True) -> Findings:
    if model.config.num_microphones not in (None, recording.num_microphones):
        raise InputError(
            f"got {recording.num_microphones} microphones; this model needs {model.config.num_microphones}"
        )
    rate, lags_s = recording.sample_rate, measure_lags(recording)
    shifts = corrections(lags_s, rate) if align else (0,) * len(lags_s)
    with workers(model.device) as spread:
        run = _Run(model, Aligned(recording, shifts), spread)
        windows, warnings = run.plan()
        finder = CallFinder(recording, run.hop / STEPS)
        for start, stop in run.chunks(CHUNK_VALUES):
            reference, sensors, sources, calling = run.separate(windows, start, stop)
            finder.add(calling, sensors, start * STEPS)
            receive(sources, reference - sources.sum(0))
    return Findings(finder.segments(), lags_s, [shift / rate for shift in shifts], warnings)


class _Run:
    """One model on one recording. Places are counted in the scout's frames."""

    def __init__(self, model: SeparationModel, aligned: Aligned, spread: Map) -> None:
        self.model, self.aligned, self.recording = model, aligned, aligned.recording
        self.spread = spread
        self.rate, self.birds = self.recording.sample_rate, len(self.recording.birds)
        self.hop = model.config.scout_hop(self.rate)
        self.frames = -(-self.recording.length // self.hop)

    def chunks(self, values: int) -> list[tuple[int, int]]:
        size = max(values // (self.recording.num_microphones + self.birds) // self.hop, 8 * SCOUT_CONTEXT)
        return [(start, min(start + size, self.frames)) for start in range(0, self.frames, size)]

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        return self.aligned.read(start * self.hop, min(stop * self.hop, self.recording.length))

    def plan(self) -> tuple[list[Window], list[str]]:
        longest = round(self.model.config.window_s * self.rate / self.hop)
        might_call = np.ones((self.birds, self.frames), bool)

        @torch.inference_mode()
        def scout(chunk: tuple[int, int]) -> Hearing:
            start, stop = chunk
            first = max(start - SCOUT_CONTEXT, 0)
            microphones, sensors = self.read(first, stop + SCOUT_CONTEXT)
            if self.frames > longest:  # a single window is not worth scouting
                heard, felt = (
                    torch.tensor(each[None], device=self.model.device) for each in (microphones[:1], sensors)
                )
                flags = self.model.might_call(heard, felt, self.rate)[0]
                might_call[:, start:stop] = flags[:, start - first : stop - first].cpu().numpy()
            return check_hearing(microphones, sensors, self.rate, first * self.hop / self.rate)

        warnings = reference_warnings(list(self.spread(scout, self.chunks(SCOUT_VALUES))))
        return plan_windows(might_call, longest), warnings

    def separate(self, windows: list[Window], start: int, stop: int) -> tuple[np.ndarray, ...]:
        """The chunk's reference microphone, sensors, sources and probabilities of calling."""
        hop = self.hop
        touching = range(
            bisect.bisect_right(windows, start, key=lambda window: window.stop),
            bisect.bisect_left(windows, stop, key=lambda window: window.start),
        )
        first = min([start, *(windows[number].start for number in touching)])
        last = max([stop, *(windows[number].stop for number in touching)])
        microphones, sensors = self.read(first, last)
        sources, calling = np.zeros_like(sensors, order="C"), np.zeros((self.birds, (last - first) * STEPS), np.float32)

        def span(number: int) -> slice:
            return slice((windows[number].start - first) * hop, (windows[number].stop - first) * hop)

        def run(batch: list[int]) -> tuple[np.ndarray, np.ndarray]:
            heard = np.stack([microphones[:, span(number)] for number in batch])
            callers = [sensors[windows[number].birds, span(number)] for number in batch]
            felt = np.zeros((len(batch), max(map(len, callers)), heard.shape[-1]), np.float32)  # zeros: a stuck sensor
            for padded, own in zip(felt, callers, strict=True):
                padded[: len(own)] = own
            moments = np.arange(-(-heard.shape[-1] // hop) * STEPS) * hop / STEPS
            tracks, probabilities = separate_windows(self.model, heard, felt, self.rate, moments)
            fades = np.stack([self._fades(windows, number, heard.shape[-1]) for number in batch])[:, None]
            return tracks * fades, probabilities * fades.take(moments.astype(int), -1, mode="clip")

        batches = list(self._batches(windows, touching))
        for batch, results in zip(batches, self.spread(run, batches), strict=True):
            for number, tracks, probabilities in zip(batch, *results, strict=True):
                window, count = windows[number], windows[number].birds.sum()
                sources[window.birds, span(number)] += tracks[:count]
                steps = slice((window.start - first) * STEPS, (window.stop - first) * STEPS)
                calling[window.birds, steps] += probabilities[:count]

        samples = slice((start - first) * hop, (stop - first) * hop)
        steps = slice((start - first) * STEPS, (stop - first) * STEPS)
        return microphones[0, samples], sensors[:, samples], sources[:, samples], calling[:, steps]

    def _batches(self, windows: list[Window], numbers: range) -> Iterator[list[int]]:
        """Windows of one length, as many as the device is fastest with."""
        most = TRACKS_PER_BATCH.get(self.model.device.type, TRACKS_PER_BATCH["cpu"])
        by_length: dict[int, list[int]] = defaultdict(list)
        for number in numbers:
            window = windows[number]
            by_length[min(window.stop * self.hop, self.recording.length) - window.start * self.hop].append(number)
        for alike in by_length.values():
            batch, tracks = [], 0
            for number in alike:
                batch.append(number)
                tracks += windows[number].birds.sum()
                if tracks >= most or number == alike[-1]:
                    yield batch
                    batch, tracks = [], 0

    def _fades(self, windows: list[Window], number: int, length: int) -> np.ndarray:
        """A window's weights: cross-fades with its neighbours, and a brief fade into what was skipped."""
        window, fades = windows[number], np.ones(length, np.float32)
        joins_before = number > 0 and windows[number - 1].stop > window.start
        joins_after = number + 1 < len(windows) and windows[number + 1].start < window.stop
        for edge, inside, joins in [
            (fades, window.start > 0, joins_before),
            (fades[::-1], window.stop < self.frames, joins_after),
        ]:
            if inside:
                size = OVERLAP * self.hop if joins else self.hop // 2
                edge[:size] *= np.sin((np.arange(size, dtype=np.float32) + 0.5) * (np.pi / 2 / size))[:length] ** 2
        return fades
