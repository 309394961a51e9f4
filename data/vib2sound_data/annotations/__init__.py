"""Who called when, in the forms that other programs save and open."""
