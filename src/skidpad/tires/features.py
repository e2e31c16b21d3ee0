"""What a tire model reads."""

FEATURES = ("speed", "cornering_load", "lap", "current_wear", "compound")
COMPOUNDS = ("soft", "medium", "hard")  # the `compound` feature is an index into these
MAX_SPEED, MAX_LOAD, MAX_WEAR = 100.0, 10.0, 100.0
