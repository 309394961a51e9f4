import io
import json
from collections import Counter

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from datasets import Dataset, load_dataset

from vib2sound_data.audio import write_audio
from vib2sound_data.clip_dataset import from_row, split_by_bird
from vib2sound_data.errors import InputError
from vib2sound_data.layouts import load_clips
from vib2sound_data.simulator.clips import simulate_clips

RATE = 24414


def all_clips(folder):
    return [from_row(row) for split in load_clips(folder).values() for row in split]


def test_each_bird_is_split_as_in_the_paper():
    splits = split_by_bird(Dataset.from_dict({"bird": ["a"] * 1000 + ["b"] * 200, "row": range(1200)}))
    counts = {name: Counter(split["bird"]) for name, split in splits.items()}
    assert counts == {"train": {"a": 855, "b": 171}, "validation": {"a": 45, "b": 9}, "test": {"a": 100, "b": 20}}
    assert sorted(row for split in splits.values() for row in split["row"]) == list(range(1200))


def test_a_saved_dataset_opens_with_every_channel_and_raw_value(clip_folder):
    original = next(simulate_clips(birds=8, calls=20, seed=902))
    clips = [from_row(row) for split in load_dataset(str(clip_folder)).values() for row in split]
    [same] = [clip for clip in clips if np.array_equal(clip.accelerometer, original.accelerometer)]
    for name, value in vars(original).items():
        np.testing.assert_array_equal(getattr(same, name), value)


def write_v33da(folder, embedded=False, labelled=(0, 1)):
    """Two birds with eight clips each. Bird k wears sensor k."""
    rows = []
    for number, clip in enumerate(simulate_clips(birds=2, calls=8, seed=903)):
        sensors = np.roll(np.stack([clip.accelerometer, clip.idle_accelerometers[0]]), number // 8, 0)
        row = {"experiment": "exp", "bird_name": f"bird{number // 8}", "vocalizer_idx": labelled[number // 8]}
        for column, channels in [("audio", clip.microphones), ("accelerometer", sensors)]:
            blob = io.BytesIO()
            np.save(blob, channels)
            row |= {column: blob.getvalue() if embedded else None, f"{column}_path": f"{column}{number}.wav"}
            if not embedded:
                write_audio(folder / row[f"{column}_path"], channels, RATE)
        rows.append(row)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "v33da-00000.parquet")


def call_band(sensor):
    spectrum = np.abs(np.fft.rfft((sensor - sensor.mean()) * np.hanning(len(sensor))))
    return spectrum[int(400 * len(sensor) / RATE) : int(2000 * len(sensor) / RATE)].max()


@pytest.mark.parametrize(("embedded", "labelled"), [(False, (0, 1)), (True, (0, 1)), (False, (1, 0))])
def test_v33da_gives_each_caller_its_own_sensor(tmp_path, caplog, embedded, labelled):
    write_v33da(tmp_path, embedded, labelled)
    clips = all_clips(tmp_path)
    assert len(clips) == 16
    assert all(call_band(clip.accelerometer) > call_band(clip.idle_accelerometers[0]) for clip in clips)
    assert ("is labelled with sensor" in caplog.text) == (labelled == (1, 0))


@pytest.mark.parametrize("separator", [",", ";", ", "])
def test_an_index_keeps_test_clips_and_second_voices_out(tmp_path, separator):
    write_v33da(tmp_path)
    lines = ["audio_path,sensor,second_voice,split", "audio0.wav,0,0,train", "audio1.wav,0,1,train"]
    (tmp_path / "clips.csv").write_text("\n".join([*lines, "audio8.wav,1,0,test"]).replace(",", separator))
    assert [clip.bird for clip in all_clips(tmp_path)] == ["bird0"]


def test_a_missing_v33da_file_is_named(tmp_path):
    write_v33da(tmp_path)
    (tmp_path / "audio3.wav").unlink()
    with pytest.raises(InputError, match=r"audio3\.wav: no such file"):
        load_clips(tmp_path)


def test_call_folders_cut_long_files_at_pauses(tmp_path):
    time_s = np.arange(3 * RATE) / RATE
    song = np.sin(2 * np.pi * 2000 * time_s) * (time_s % 0.3 > 0.2) + 1e-4 * np.sin(2 * np.pi * 5000 * time_s)
    for bird in ("red", "blue"):
        (tmp_path / bird).mkdir()
        write_audio(tmp_path / bird / "song.WAV", song, RATE)
        (tmp_path / bird / "._song.WAV").write_bytes(b"not audio")
    clips = all_clips(tmp_path)
    assert {clip.bird for clip in clips} == {"red", "blue"}
    assert max(clip.length for clip in clips) < RATE
    np.testing.assert_allclose(np.diff(np.concatenate([clip.calls_s for clip in clips])), [[0.1]] * 20, atol=0.01)


def test_annotated_recordings_give_lone_calls_and_background(tmp_path):
    write_audio(tmp_path / "day.wav", np.random.default_rng(0).normal(size=(3, 6 * 16000)), 16000)
    (tmp_path / "day.bird0.json").write_text(json.dumps({"onset": [1, 3, 5], "offset": [1.1, 3.2, 5.3]}))
    (tmp_path / "day.bird1.json").write_text(json.dumps({"onset": [3.1], "offset": [3.25]}))
    clips = all_clips(tmp_path)
    np.testing.assert_allclose(sorted(np.diff(np.concatenate([clip.calls_s for clip in clips]))[:, 0]), [0.1, 0.3])
    assert sum(not len(clip.calls_s) for clip in clips) >= 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("loose.wav", b"", "belongs to no bird"),
        ("notes.txt", b"", "no usable clips"),
        ("day.bird0.json", b"{}", "has no recording"),
        ("test/day.bird0.json", b"{}", "further down"),
        ("v33da-00000.parquet", b"PAR1", "need a whole parquet shard"),
    ],
)
def test_a_bad_folder_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_clips(tmp_path)
