"""`vib2sound inspect`: what each channel holds, before anything is separated."""
