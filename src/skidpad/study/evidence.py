"""Evidence folders: sealed with a manifest of hashes, and checked against it."""

import os
import platform
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skidpad.common.errors import InputError
from skidpad.common.files import check_stamp, data_hash, file_hash, read_json, stamp, write_json
from skidpad.common.versions import versions
from skidpad.study.folder import EVIDENCE, RESULTS

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = "manifest.json"
DATA = "data"  # results, configs and policies; the folder's name is their hash, and all else is drawn from them
INDEX, COMPARISONS, TIRES = "experiments.json", "comparisons.json", "tire-model"
POLICIES = "policies.json"  # in compact evidence, the hash of each policy
AS_TRAINED = "as_trained"  # the condition that every experiment is evaluated in


def seal(draft: Path, runs: dict[str, Any]) -> Path:
    """Move `draft` into `EVIDENCE`, unless the same results are already there. Returns their folder."""
    files = _hashes(draft)
    folder = EVIDENCE / _id(files)
    if not folder.exists():
        hardware = {"platform": platform.platform(), "machine": platform.machine(), "cores": os.cpu_count()}
        manifest = {"id": folder.name, "files": files, "runs": runs, "versions": versions(), "hardware": hardware}
        manifest = stamp("evidence") | manifest | {"frozen": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
        write_json(draft / MANIFEST, manifest | {"checksum": data_hash(manifest)})
        draft.rename(folder)
    return folder


def evidence_folders(path: Path) -> list[Path]:
    """`path` if it is one piece of evidence; else those in it, or in its `evidence/`."""
    if (path / MANIFEST).is_file() or (path / DATA / INDEX).is_file():
        return [path]
    parent = path / EVIDENCE if (path / EVIDENCE).is_dir() else path
    folders = sorted(child for child in parent.glob("[!.]*") if child.is_dir())
    if not any((folder / MANIFEST).is_file() or (folder / DATA / INDEX).is_file() for folder in folders):
        raise InputError(f"there is no evidence in {path}")
    return folders


def sound_evidence(path: Path) -> Path:
    """The one piece of evidence that `path` means, which in a study is its latest. Refuses changed data."""
    folder, *others = evidence_folders(path)
    if others and (latest := path / RESULTS / "metrics.json").is_file():
        folder, others = path / EVIDENCE / read_json(latest)["evidence"], []
    if others:
        raise InputError(f"{path} holds {1 + len(others)} pieces of evidence; name one, such as {folder}")
    if damaged := [fault for fault in faults(folder) if fault.partition(" ")[2].startswith((f"{DATA}/", MANIFEST))]:
        raise InputError(f"the data in {folder} is not what was frozen ({damaged[0]})")
    return folder


def read_episodes(experiment: Path, condition: str | None = None) -> "pd.DataFrame":
    """Of one condition, or of all. Compact evidence has them as Parquet."""
    import pandas as pd

    if (experiment / "episodes.parquet").is_file():
        episodes = pd.read_parquet(experiment / "episodes.parquet")
    else:
        episodes = pd.read_csv(experiment / "episodes.csv", keep_default_na=False, na_values={"is_success": ""})
    return episodes[episodes.condition == condition] if condition else episodes


def by_seed_and_episode(episodes: "pd.DataFrame", column: str) -> Any:
    return episodes.pivot(index="seed", columns="episode", values=column).to_numpy(float)


def faults(folder: Path) -> list[str]:
    """Each way in which the folder differs from what was frozen."""
    if not (folder / MANIFEST).is_file():
        return [f"missing: {MANIFEST}"]
    try:
        manifest = dict(read_json(folder / MANIFEST))
    except (ValueError, TypeError):
        return [f"changed: {MANIFEST}"]
    if manifest.pop("checksum", None) != data_hash(manifest):
        return [f"changed: {MANIFEST}"]
    check_stamp(manifest, "evidence", folder / MANIFEST)
    frozen, present = manifest["files"], _hashes(folder)
    found = [f"missing: {name}" for name in frozen if name not in present]
    found += [f"changed: {name}" for name in frozen if present.get(name, frozen[name]) != frozen[name]]
    found += [f"added: {name}" for name in present if name not in frozen]
    return found + ([f"changed: {MANIFEST}"] if manifest["id"] != _id(frozen) else [])


def _hashes(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path != folder / MANIFEST)
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in files}


def _id(files: dict[str, str]) -> str:
    return data_hash({name: digest for name, digest in files.items() if name.startswith(f"{DATA}/")})[:16]
