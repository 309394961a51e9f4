"""Train a separator: `accelerate launch train.py --help`."""

from vib2sound.training import main

if __name__ == "__main__":
    main()
