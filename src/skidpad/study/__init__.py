"""Gates, runs, evaluation, statistics, tracking and evidence."""
