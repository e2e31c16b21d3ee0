"""Where things are in a study, which is the working directory, and in a run folder."""

from pathlib import Path

PARAMS = Path("params.yaml")
PLANS = Path("plans")
TIRE_DATA = Path("data", "tires.parquet")
TIRE_MODEL = Path("models", "tires.safetensors")
TRAINED = Path("models", "trained")
RESULTS = Path("results")
TIRE_RESULTS, GATES, EVALUATIONS = RESULTS / "tires", RESULTS / "gates", RESULTS / "evaluations"
RUNS = Path("runs")
EVIDENCE = Path("evidence")
STORE, ARTIFACTS = Path("mlflow.db"), Path("mlartifacts")

RECORD, METRICS, LOCK, CHECKPOINT, INPUTS = "run.json", "metrics.csv", ".lock", "checkpoint.safetensors", "inputs"
