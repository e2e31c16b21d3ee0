import numpy as np
import pytest
from helpers import begun
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skidpad import InputError
from skidpad.engine.random import Purpose
from skidpad.study.rollouts import play
from skidpad.tasks.registry import make_task
from skidpad.worlds.circuit import LEFT, RIGHT
from skidpad.worlds.circuit_file import read_circuit

ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
OVAL = np.column_stack([200 * np.cos(ANGLES), 100 * np.sin(ANGLES), 0 * ANGLES + 5, 0 * ANGLES + 7]).round(2)


def text(table, header="# x_m,y_m,w_tr_right_m,w_tr_left_m\n"):
    return header + "".join(",".join(map(str, row)) + "\n" for row in table)


CLEAN = text(OVAL)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "circuit.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_circuit(tmp_path / "circuit.csv")

    return read


def test_points_are_evenly_spaced_with_their_widths_on_the_right_sides(read):
    points = read(CLEAN)
    assert np.linalg.norm(np.diff(points[:, :2], axis=0), axis=1) == pytest.approx(3.5, abs=0.02)
    assert points[0, :4] == pytest.approx([200, 0, 0, 1], abs=0.1)
    assert (points[:, LEFT] == 7).all() and (points[:, RIGHT] == 5).all()


SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted decimal commas": "".join('"' + '","'.join(str(v).replace(".", ",") for v in row) + '"\n' for row in OVAL),
    "no header": text(OVAL, ""),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title and empty rows": "My circuit, 2027\n\n" + CLEAN.replace("\n", "\n,,,\n", 3) + "\n\n",
    "other column order": text(OVAL[:, [3, 1, 2, 0]], "Left,Y,Right,X\n"),
    "index column": text(np.column_stack([range(120), OVAL]), ",x,y,right,left\n"),
    "repeated first point": text([*OVAL, OVAL[0]]),
    "map coordinates": text(OVAL + np.array([500_000, 5_000_000, 0, 0])),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert read(SAVED[form]) == pytest.approx(read(CLEAN), abs=1e-4)


def test_widths_may_be_one_total_or_left_out(read):
    assert (read(text(OVAL[:, [0, 1, 3]], "x,y,width\n"))[:, [LEFT, RIGHT]] == 3.5).all()
    assert read(text(OVAL[:, :2], ""))[:, [LEFT, RIGHT]] == pytest.approx(40 / 6)


REFUSED = {
    "empty": ("", "not numeric"),
    "words": ("x,y\nleft,right\n", "not numeric"),
    "a word in a row": (CLEAN.replace("199.73", "oops", 1), "line 3, column 1 holds 'oops'"),
    "a spreadsheet's error": (CLEAN.replace("199.73", "#VALUE!", 1), "line 3, column 1 holds '#VALUE!'"),
    "nan": (CLEAN.replace("199.73", "nan", 1), "not numeric"),
    "a word in the first row": (CLEAN.replace("200.0,0.0,5.0,7.0", "a,b,c,7.0", 1), "line 2"),
    "a short row": (CLEAN + "1,2\n", "line 122, column 3"),
    "three points": (text(OVAL[::40]), "too short: 3"),
    "half a lap": (text(OVAL[:60]), "not closed"),
    "kilometres": (text(OVAL * (1e-3, 1e-3, 1, 1)), "in metres"),
    "millimetres": (text(OVAL * 1e3), "in metres"),
    "a negative width": (text(OVAL * (1, 1, -0.1, 1)), "negative"),
    "three unnamed columns": (text(OVAL[:, :3], ""), "3 values"),
    "shuffled": (text(np.random.default_rng(0).permutation(OVAL)), "in order"),
    "too many points": ("".join(f"{i},{i % 2}\n" for i in range(200_001)), "the limit is 200,000"),
    "binary": (bytes(range(256)) * 9, "not numeric"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-8"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(read, fault):
    content, cause = REFUSED[fault]
    with pytest.raises(InputError, match=cause):
        read(content)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.integers(0, len(CLEAN)), st.integers(0, 300), st.text('0123456789.,;-e"# \n\tx', max_size=12))
def test_any_slip_of_the_hand_gives_a_circuit_or_a_message(read, at, lost, typed):
    try:
        points = read(CLEAN[:at] + typed + CLEAN[at + lost :])
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(points).all()


@pytest.mark.parametrize(
    "table",
    [OVAL[::-1], OVAL * (8, 8, 1, 1), np.column_stack([250 * np.cos(ANGLES), 90 * np.sin(2 * ANGLES), OVAL[:, 2:]])],
    ids=["clockwise", "large", "crossover"],
)
def test_the_playfield_time_limit_and_laps_follow_the_circuit(tmp_path, table):
    (tmp_path / "circuit.csv").write_text(text(table))
    race = play(make_task("pitwall", {"track": "circuit.csv"}), "reference", 1, 0, Purpose.GATE).iloc[0]
    length = begun("pitwall", track="circuit.csv")[0].state().circuit.length
    assert race.is_success and 0.95 * length / 100 < race.lap_time < length / 50
