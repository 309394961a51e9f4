"""Recordings as labs save them, read a stretch at a time."""
