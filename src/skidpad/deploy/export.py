"""Writes a policy as ONNX, once onnxruntime has been seen to act as the policy does."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from skidpad.common.files import write
from skidpad.deploy.readers import TracedSurveyor, shrunken
from skidpad.deploy.tracing import Graph
from skidpad.engine.random import Purpose
from skidpad.policy.networks import joined
from skidpad.policy.policy import Policy
from skidpad.policy.spaces import to_actions
from skidpad.tasks.task import Task

TOLERANCE = 1e-3  # on actions and memory alike
_SLOTS, _STEPS = 8, 100

Feed = dict[str, np.ndarray]


def export(policy: Policy, task: Task | None, path: Path) -> dict[str, Any]:
    """It is checked on episodes of `task`, or with none, on random observations. A model that fails is not written."""
    model = to_onnx(policy).SerializeToString()
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    errors = np.concatenate(list(_errors(policy, task, session)))
    # Rounding may settle a near tie between two choices the other way.
    chooses = "world_model" in policy.header or policy.network.counts
    error = float(np.percentile(errors, 99) if chooses else errors.max())
    if passed := error <= TOLERANCE:
        write(path, model)
    ports = {"inputs": session.get_inputs(), "outputs": session.get_outputs()}
    shapes = {side: {port.name: port.shape for port in each} for side, each in ports.items()}
    return {"path": str(path), "passed": passed, "error": error, "observations": len(errors)} | shapes


def to_onnx(policy: Policy) -> onnx.ModelProto:
    """Its deterministic action. A policy that a team shares takes one member's observation."""
    graph, header, first = Graph(), policy.header, policy.first_memory
    inputs: dict[str, Any] = {name: graph.input(name, *each) for name, each in _inputs(policy).items()}
    rows = inputs.get("observation")
    if eye := policy.eye:
        rows = joined(shrunken(eye, inputs["image"]), *[inputs["state"]] if eye.gauges else [])
    memory = first[None]
    if len(first):
        held, starts = graph.input("memory", first.shape, np.float32), graph.input("episode_start", (), bool)
        memory = np.where(starts[:, None], first, held)  # type: ignore[call-overload]
    if policy.surveyor:
        surveyor, policy = TracedSurveyor(*policy.surveyor), replace(policy)
        vars(policy)["surveyor"] = surveyor
    actions, memory = policy.step(rows, memory, deterministic=True)  # type: ignore[arg-type]
    outputs: dict[str, Any] = {"action": to_actions(header["action"], actions) if "action" in header else actions}
    if len(first):
        outputs["next_memory"] = memory
    model = graph.model(header["task"], outputs)
    onnx.helper.set_model_props(model, {"skidpad": json.dumps(header)})
    onnx.checker.check_model(model, full_check=True)
    return model


def _inputs(policy: Policy) -> dict[str, tuple[tuple[int, ...], Any]]:
    if eye := policy.eye:
        image = {"image": ((eye.rows, eye.columns, 3 * eye.frames), np.uint8)}
        return image | ({"state": ((eye.gauges,), np.float32)} if eye.gauges else {})
    if "space" in policy.header:  # an outside environment's, flattened
        sized_by = policy.arrays.get("observation_mean", policy.arrays.get("encoder.0.weight", ()))
        return {"observation": ((len(sized_by),), np.float32)}
    return {"observation": ((len(policy.header["observation"]) // policy.agents,), np.float32)}


def _errors(policy: Policy, task: Task | None, session: Any) -> Iterator[np.ndarray]:
    """For each step, the largest gap in each row. Both start the step from the original's memory."""
    random, count = np.random.default_rng(0), _SLOTS * policy.agents
    memory = np.zeros((count, len(policy.first_memory)), np.float32)
    starts = np.ones(count, bool)
    if task:
        batch = task.batch(_SLOTS)
        batch.seed(0, Purpose.SELECTION)
        batch.restart(out := batch.outputs())
    for _ in range(_STEPS):
        feed = _seen(batch.observation(out), count) if task else _drawn(policy, count, random)
        rows = policy.eye.encode(feed if policy.eye.gauges else feed["image"]) if policy.eye else feed["observation"]
        found = session.run(None, feed | ({"memory": memory, "episode_start": starts} if memory.size else {}))
        actions, memory = policy.step(rows, np.where(starts[:, None], policy.first_memory, memory), deterministic=True)
        shaped = to_actions(policy.header["action"], actions) if "action" in policy.header else actions
        gaps = [np.abs(ours - theirs).reshape(count, -1) for ours, theirs in zip(found, (shaped, memory), strict=False)]
        yield np.hstack(gaps).max(axis=1)
        starts = random.random(count) < 0.01
        if task:
            batch.step(actions.reshape(_SLOTS, -1), out)


def _seen(observation: Any, count: int) -> Feed:
    if isinstance(observation, dict):
        return observation
    return {"image": observation} if observation.dtype == np.uint8 else {"observation": observation.reshape(count, -1)}


def _drawn(policy: Policy, count: int, random: np.random.Generator) -> Feed:
    ((name, (shape, kind)),) = _inputs(policy).items()
    if name == "image":
        return {name: random.integers(256, size=(count, *shape), dtype=kind)}
    mean, scale = policy.arrays.get("observation_mean", 0), policy.arrays.get("observation_scale", 1)
    return {name: (mean + random.standard_normal((count, *shape)) / scale).astype(kind)}
