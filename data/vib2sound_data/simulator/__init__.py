"""Zebra-finch-like birds, their arena and their accelerometers, with no download."""
