"""Times every task, and Skidpad beside its peers, in one run. Keep the machine otherwise idle.

    python benchmarks/speed.py [--peers PYTHON] [PART ...]

PYTHON is an interpreter with crazyflow and envpool; without it, those peers are left out.
"""

import argparse
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import gettempdir

import gymnasium
import mujoco.batch
import numpy as np
from in_flybots import FLYBOTS

from skidpad.study.bench import Contestant, held_bytes, race, single, timed, vector
from skidpad.tasks.registry import LEGGED, TASKS

SIZES = (1, 64, 4096, 65_536)
MOST_BYTES, MOST_WITH_LEGS = 2**31, 4096  # larger batches are left out


def batched(task, size, threads, **config) -> Contestant:
    return vector(gymnasium.make_vec(f"skidpad/{task}-v0", size, threads=threads, **config))


def elsewhere(peer, size, cores=1) -> Contestant:
    command = [options.peers, Path(__file__).resolve().with_name("peers.py"), peer, str(size), str(cores)]
    process = processes.enter_context(
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=gettempdir())
    )

    def run(seconds):
        print(seconds, file=process.stdin, flush=True)
        return float(process.stdout.readline())

    run(0.01)  # so that it has compiled before the next one starts
    return run


def flybots(task) -> Contestant:
    from flybots.gym import make

    return single(make(task))


def car_racing_undrawn() -> Contestant:
    env, blank = gymnasium.make("CarRacing-v3", disable_env_checker=True), np.zeros((96, 96, 3), np.uint8)
    env.unwrapped._render = lambda mode: blank
    return single(env)


def report(rates: dict[str, float], against: dict[str, str]) -> None:
    for name, rate in rates.items():
        ratio = f"{rate / rates[against[name]]:12,.4g} x {against[name]}" if name in against else ""
        print(f"{name:44}{rate:14,.0f} steps/s{ratio}", flush=True)


def every_task() -> None:
    print("| Task | `make` | " + " | ".join(f"{size:,}" for size in SIZES) + " | kB an env |\n|---" + "|---" * 6 + "|")
    for task, entry in TASKS.items():
        env = gymnasium.make(f"skidpad/{task}-v0")
        each = held_bytes(gymnasium.make_vec(f"skidpad/{task}-v0", 256).batch) / 256
        most = MOST_WITH_LEGS if entry.robots[0] in LEGGED else MOST_BYTES / each
        contestants = {
            (n, threads): batched(task, n, threads) for n in SIZES if n <= most for threads in (1, 2)[: 1 + (n > 1)]
        }
        rates = race({"make": single(env)} | contestants, rounds=3, seconds=0.12)
        cells = [" / ".join(thousands(rates[n, t]) for t in (1, 2) if (n, t) in rates) for n in SIZES]
        print(f"| `{task}` | {thousands(rates['make'])} | {' | '.join(cells)} | {each / 1e3:.1f} |", flush=True)


def thousands(rate) -> str:
    return f"{float(f'{rate / 1e3:.3g}'):,g}"


def quadrotors() -> None:
    for size, threads in ((64, 1), (4096, 1), (4096, 2), (65_536, 1), (65_536, 2)) if options.peers else ():
        ours = f"hover, {size:,} envs, {threads} threads"
        peers = {name: elsewhere(name, size, threads) for name in ("crazyflow_physics", "crazyflow_env")}
        rates = race({ours: batched("hover", size, threads)} | peers)
        report(rates, {ours: max(peers, key=rates.get)})
        processes.close()


def hover_and_pitwall() -> None:
    beside("hover", "flybots hover", flybots("hover"))
    beside("pitwall", "CarRacing-v3, drawing off", car_racing_undrawn())


def beside(task: str, peer_name: str, peer: Contestant) -> None:
    alone, one, two = f"{task}, one env", f"{task}, 4,096 envs", f"{task}, 4,096 envs, two threads"
    large = f"{task}, 16,384 envs"
    ours = {
        alone: single(gymnasium.make(f"skidpad/{task}-v0")),
        one: batched(task, 4096, 1),
        two: batched(task, 4096, 2),
    }
    ours |= {large: batched(task, 16_384, 1), f"{large}, two threads": batched(task, 16_384, 2)}
    report(race({peer_name: peer} | ours), {alone: peer_name, one: peer_name, two: one, f"{large}, two threads": large})


def aircraft() -> None:
    contestants, against = {"hover, 4,096 envs": batched("hover", 4096, 1)}, {}
    for task in ("waypoint", "pad_landing", "trajectory", "fw_cruise", "fw_waypoint", "aerial_navigation", "flight"):
        ours = f"{task}, 4,096 envs"
        against[ours] = f"flybots {FLYBOTS[task]}" if task in FLYBOTS else "hover, 4,096 envs"
        if task in FLYBOTS:
            contestants[against[ours]] = flybots(FLYBOTS[task])
        contestants[ours] = batched(task, 4096, 1)
    report(race(contestants), against)


def space() -> None:
    """Counted by the vehicle, so a team's step is three."""
    contestants = {"hover, 4,096 envs": batched("hover", 4096, 1)}
    for task, entry in TASKS.items():
        if entry.place.startswith(("ground.", "orbital.")) and entry.robots[0] not in LEGGED:
            run, team = batched(task, 4096, 1), 3 if task.startswith("formation") else 1
            contestants[task] = lambda seconds, run=run, team=team: team * run(seconds)
    contestants["waypoint_navigation, six wheels"] = batched("waypoint_navigation", 4096, 1, robot="perseverance")
    report(race(contestants), dict.fromkeys(contestants, "hover, 4,096 envs"))


def dozing(task, **config) -> Contestant:
    """Replays the reference's episodes, since random actions would seldom put the blade in the soil."""
    envs, recorded = gymnasium.make_vec(f"skidpad/{task}-v0", 256, threads=1, **config), []
    envs.reset(seed=0)
    for _ in range(envs.task.max_steps):
        recorded.append(envs.batch.reference_actions())
        envs.step(recorded[-1])

    def episode():
        envs.reset(seed=0)
        for each in recorded:
            envs.step(each)

    return timed(episode, 256 * len(recorded))


def soil() -> None:
    contestants = {"hover, 4,096 envs": batched("hover", 4096, 1)}
    contestants |= {task: dozing(task) for task in TASKS if "landscaping" in task}
    contestants["the crater, randomized"] = dozing(
        "terrain_landscaping_crater", external_heightmap={"profile": "randomized"}
    )
    report(race(contestants, rounds=3), dict.fromkeys(contestants, "hover, 4,096 envs"))


def legs() -> None:
    """Bare MuJoCo gets the same model, and the states and targets that the reference's steps gave the environment."""
    contestants, against = {}, {}
    for threads in (1, 2):
        envs = gymnasium.make_vec("skidpad/locomotion_velocity_tracking-v0", 256, threads=threads)
        physics, blocks = envs.batch.host.physics, envs.batch.job.blocks
        envs.reset(seed=0)
        for _ in range(50):
            envs.step(envs.batch.reference_actions())
        before, action = blocks.copy(), envs.batch.reference_actions()
        envs.batch.host._write(envs.batch.host._work, envs.batch.host.simulations, action)
        bare, state = mujoco.batch.Batch(physics.model, 256, threads), physics.state.copy()

        def whole(envs=envs, blocks=blocks, before=before, action=action):
            blocks[...] = before
            envs.step(action)

        def alone(bare=bare, state=state):
            bare.state[...] = state
            bare.step(nstep=8)

        ours, theirs = f"locomotion, 256 envs, {threads} threads", f"mujoco.batch, {threads} threads"
        contestants |= {theirs: timed(alone, 256), ours: timed(whole, 256)}
        against[ours] = theirs
    report(race(contestants), against)


def camera() -> None:
    if not options.peers:
        return
    peer = "envpool CarRacing-v3, 16 envs"
    ours = {
        "carracing, 16 envs": batched("carracing", 16, 1),
        "carracing, 256 envs": batched("carracing", 256, 1),
        "pitwall, 4 stacked frames, 64 envs": batched("pitwall", 64, 1, observation="pixels", frame_stack=4),
    }
    report(race({peer: elsewhere("envpool_car_racing", 16)} | ours), dict.fromkeys(ours, peer))


if __name__ == "__main__":
    parts = {
        each.__name__: each for each in (every_task, quadrotors, hover_and_pitwall, aircraft, space, soil, legs, camera)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=lambda path: Path(path).absolute(), metavar="PYTHON")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    options = parser.parse_args()
    with ExitStack() as processes:
        for name in options.parts or parts:
            parts[name]()
