import os
import time

from vib2sound.web.storage import Storage


def test_files_go_when_their_time_is_up_and_all_go_at_the_end():
    with Storage(keep_minutes=10) as storage:
        old, fresh = storage.new_folder(), storage.new_folder()
        for folder, minutes in [(old, 11), (fresh, 9)]:
            (folder / "a.wav").touch()
            for path in (folder / "a.wav", folder):
                os.utime(path, (time.time() - 60 * minutes,) * 2)
        storage.sweep()
        assert list(storage.root.iterdir()) == [fresh]
        assert storage.without_paths(f"{fresh / 'a.wav'}: is cut") == "a.wav: is cut"
    assert not storage.root.exists()
