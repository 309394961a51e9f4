"""Peak memory of `vib2sound separate` on 7 and 70 minutes of 8 simulated birds and 7 microphones.

Runs on Linux, and needs 10 GB of temporary disk space.
"""

import os
import sys
import tempfile
from pathlib import Path

from common import write_simulation


def main() -> None:
    for minutes in (7, 70):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "group.wav"
            sensors = write_simulation(path, birds=8, microphones=7, duration_s=60 * minutes, pause_s=1.5)
            arguments = [sys.executable, "-m", "vib2sound", "separate", str(path), "--accelerometers", sensors]
            _, status, usage = os.wait4(os.posix_spawn(sys.executable, [*arguments, "-o", folder], os.environ), 0)
            if status:
                sys.exit("the command failed")
            print(f"{minutes} minutes: {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
