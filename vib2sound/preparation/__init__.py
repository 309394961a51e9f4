"""`vib2sound prepare`: from a lab's recordings to a clip dataset."""
