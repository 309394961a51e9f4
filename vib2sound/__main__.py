"""For `accelerate launch -m vib2sound separate ...`."""

from .cli import main

main()
