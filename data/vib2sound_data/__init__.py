"""Files in, arrays out: recordings, clip datasets, mixing and the simulator. No networks."""
