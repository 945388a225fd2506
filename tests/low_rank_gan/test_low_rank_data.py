import io
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

from saddlesweep import InputError, SaddlesweepError, analysis, low_rank_gan
from saddlesweep.models.low_rank_gan.data import decomposition, tables
from saddlesweep.models.low_rank_gan.data.covariance import (
    rows_in_eigenbasis,
    scatter_in_eigenbasis,
)
from saddlesweep.models.low_rank_gan.data.setting import find_data

X = (np.random.default_rng(0).standard_normal((40, 4)) * [3, 2, 1, 0.5] + 1).round(4)
NAMES = ["a", "b", "c", "d"]
FRAME = pd.DataFrame(X, columns=NAMES)
PLAIN = FRAME.to_csv(index=False, header=False)
HEADED = FRAME.to_csv(index=False)


def read(folder, text, **keys):
    (folder / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return find_data({"file": "x.csv"} | keys, folder)


def saved(**keywords):
    np.savetxt(text := io.StringIO(), X, **keywords)
    return text.getvalue()


def with_line(number, text):
    lines = HEADED.splitlines()
    return "\n".join([*lines[: number - 1], text, *lines[number:]])


FORMS = {
    "plain": PLAIN,
    "header": HEADED,
    "numbered header": pd.DataFrame(X).to_csv(index=False),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "decimal commas alone": FRAME.to_csv(index=False, header=False, sep="\t", decimal=","),
    "mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "empty rows": "\n" + HEADED.replace("\n", "\n\n,,,\n", 3) + "\n\n",
    "quotes": FRAME.to_csv(index=False, quoting=1),
    "commas in names": HEADED.replace("a,", '"width, mm",', 1),
    "spaces": HEADED.replace(",", ", "),
    "trailing commas": HEADED.replace("\n", ",\n"),
    "title": "Measurements,,,\n" + HEADED,
    "another encoding": HEADED.replace("a,", "µm,", 1).encode("cp1252"),
    "savetxt": saved(header="a b c d"),
    "aligned": saved(fmt="%12.4f"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "comments with no space": "#made in May, 2020\n#by hand\n" + HEADED,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_numbers_of_the_array(tmp_path, form):
    found, clean = read(tmp_path, FORMS[form]), find_data(X)
    assert found.key == clean.key
    np.testing.assert_allclose(found.eigenvalues, np.linalg.eigvalsh(np.cov(X.T, ddof=0))[::-1])


def test_npy_files_frames_and_pictures_give_the_same(tmp_path):
    np.save(tmp_path / "x.npy", np.asfortranarray(X.astype(">f8")))
    forms = ["x.npy", tmp_path / "x.npy", FRAME, X.reshape(40, 2, 2), {"array": X.tolist()}]
    assert {find_data(form, tmp_path).key for form in forms} == {find_data(X).key}
    assert find_data(X.reshape(40, 2, 2)).sample.image == (2, 2)


@pytest.mark.parametrize(
    ("text", "cause", "cure"),
    [
        (FRAME.to_csv(), r"column 1 \(''\) has the name of an index", {"skip": [1]}),
        (FRAME.to_csv(header=False), "column 1 rises from row to row", {"columns": "2-5"}),
        (FRAME.assign(label=1).to_csv(index=False), r"5 \('label'\)", {"skip": "label"}),
        (FRAME.assign(k=np.arange(40) % 3).to_csv(index=False), "5 .* whole", {"columns": NAMES}),
        (FRAME.assign(k="cat").to_csv(index=False), "line 2, column 5 .*'cat'", {"skip": [5]}),
        (FRAME.assign(k="cat").to_csv(index=False, header=False), "line 1, column 5", {"skip": 5}),
        (FRAME.assign(k=0.5).to_csv(index=False), "throughout column 5", {"skip": ["k"]}),
        ("x,400,410,420\n" + PLAIN, "may or may not be a header", {"header": True}),
        ("2004,2001,2002,2003\n" + PLAIN, "line 1 has numbers far from", {"header": True}),
        (FRAME.to_csv(sep=" ", index_label=False), r"column 1 \(''\) has the name", {"skip": 1}),
        ("# a,b,c,d,label\n" + PLAIN.replace("\n", ",0.5\n"), "5 .'label'", {"skip": "label"}),
        (HEADED + ",".join(map(str, X.sum(axis=0))), "last row is the sum", None),
        (with_line(7, "1,nan,3,4"), r"line 7, column 2 \('b'\) holds 'nan'", None),
        (with_line(7, "1,,3,4"), "line 7, column 2 .* is empty", None),
        (with_line(7, "#N/A,2,3,4"), "line 7, column 1 .* holds '#N/A'", None),
        (with_line(41, "1,2,3"), "line 41 has 3 columns", None),
        (with_line(9, "1,2,3,4,5"), "line 9 has 5 columns", None),
        ("1,234;5\n2,345;7\n9;1", "may mark decimals or thousands", None),
        ("0,5;5,5\n2,5;1.234\n9;1,5", "line 2, column 2 holds '1.234'", None),
        ("a,b\n1.5,2", "two rows .* it has 1", None),
        ("a,b\n", "two rows .* it has 0", None),
        ("\n\n", "no rows", None),
        ("1.5\n2.5\n", "1 column to take", None),
        (HEADED.encode("utf-16"), "not UTF-8", None),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_or_unusable_is_named_and_can_be_left_out(tmp_path, text, cause, cure):
    with pytest.raises(InputError, match=f"x.csv: .*{cause}"):
        read(tmp_path, text)
    if cure:
        assert read(tmp_path, text, **cure).key == find_data(X).key


def test_a_label_among_pixels_is_noticed_and_can_be_taken_all_the_same():
    rng = np.random.default_rng(0)
    pixels, labels = rng.integers(17, size=(200, 9)), rng.integers(10, size=(200, 1))
    for table, column in [(np.hstack([labels, pixels]), 1), (np.hstack([pixels, labels]), 10)]:
        with pytest.raises(InputError, match=f"column {column} has other values than the rest"):
            find_data(table)
        assert find_data({"array": table, "columns": "all"}).eigenvalues.size == 10
    assert find_data(pixels).eigenvalues.size == 9


def test_a_label_is_noticed_also_where_pixels_reach_different_values():
    rng = np.random.default_rng(0)
    pixels = rng.integers(rng.integers(100, 256, size=9), size=(200, 9))
    for classes in (range(10), [3, 8], [-1, 1]):
        with pytest.raises(InputError, match="column 1 has other values than the rest"):
            find_data(np.column_stack([rng.choice(classes, 200), pixels]))
    assert find_data(pixels).eigenvalues.size == 9


def test_a_measurement_in_whole_numbers_is_no_label():
    mass = np.random.default_rng(0).integers(70, 160, size=40)
    assert find_data(np.insert(X, 2, mass, axis=1)).eigenvalues.size == 5
    assert find_data(FRAME.assign(mass=mass)).eigenvalues.size == 5
    with pytest.raises(InputError, match="column 5 has whole numbers"):
        find_data(np.column_stack([X, mass]))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.where(X[5, 2] == X, np.inf, X), "row 6, column 3 holds inf"),
        (np.ma.masked_equal(X, X[5, 2]), "row 6, column 3 holds nan"),
        (X.astype(complex), "expected real numbers"),
        (FRAME.assign(kind="cat"), r"column 5 \('kind'\) holds"),
        (X * np.pi * 1e7, "scale: overall"),
        ({"array": X, "skip": [0]}, "count from 1 to 4"),
        ({"array": X, "image": [3, 3]}, "for 4 columns"),
        ({"array": [[1, 2], [3]]}, "differ in length"),
        (X.tolist(), "A list is an axis"),
    ],
)
def test_a_faulty_array_is_named(array, cause):
    with pytest.raises(InputError, match=cause):
        low_rank_gan.theory(data=array, alpha=1, r=1)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_npy_file_never_unpickles(tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "objects.npy", np.full((3, 3), trap))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(trap))
    for name in ("objects.npy", "pickle.npy"):
        with pytest.raises(InputError, match="cannot be read as an array of numbers"):
            find_data(name, tmp_path)
    assert not trap.path.exists()


def test_past_the_limit_nothing_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(decomposition, "survey", None)
    assert tables.MAX_NUMBERS > 100_000 * 3072 and tables.MAX_COLUMNS > 3072  # noqa: PT018
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (400_000, 3072))
    with pytest.raises(InputError, match="the limit is 1,000,000,000"):
        find_data("x.npy", tmp_path)
    with pytest.raises(InputError, match="the limit is 8,192"):
        read(tmp_path, ("0.5," * 9000 + "1\n") * 2)
    monkeypatch.setattr(tables, "MAX_NUMBERS", 100)
    with pytest.raises(InputError, match="over 25 rows"):
        read(tmp_path, PLAIN)


@pytest.mark.parametrize("keys", [{}, {"scale": "overall"}, {"scale": "columns", "components": 3}])
def test_the_decomposition_in_blocks_is_that_of_the_whole_table(keys, monkeypatch):
    monkeypatch.setattr(tables, "_NUMBERS_IN_A_BLOCK", 35)
    data = find_data({"array": np.insert(X, 1, 7, axis=1), "constant": "drop"} | keys)
    centred = (X - X.mean(axis=0)) / (X.std(axis=0) if keys.get("scale") == "columns" else 1)
    left, lengths, _ = np.linalg.svd(centred, full_matrices=False)
    scores = (left * lengths)[:, : keys.get("components")]
    scores /= np.sqrt(np.mean(scores**2)) if keys else 1
    np.testing.assert_allclose(data.eigenvalues, scores.var(axis=0))
    np.testing.assert_allclose(data.sample.kurtosis, stats.kurtosis(scores, fisher=False))
    assert data.sample.largest_norm2 == pytest.approx(np.sum(scores**2, axis=1).max())

    rows = rows_in_eigenbasis(data.sample, 100, np.random.default_rng(1))
    distances = np.abs(np.abs(rows)[:, None] - np.abs(scores)).max(axis=2)
    assert len(rows) == 100
    assert distances.min(axis=1).max() < 1e-12
    scatter = scatter_in_eigenbasis(data.sample, 100, np.random.default_rng(1))
    np.testing.assert_allclose(scatter, rows.T @ rows)


def test_a_file_is_decomposed_once_travels_by_name_and_is_keyed_by_its_numbers(tmp_path):
    first = read(tmp_path, PLAIN)
    assert find_data("x.csv", tmp_path) is first
    sent = pickle.dumps(first)
    assert X[7].tobytes() not in sent
    np.testing.assert_array_equal(np.vstack(pickle.loads(sent).sample.rows.blocks()), X)
    assert read(tmp_path, PLAIN + "1.5,2,3,4\n").key != first.key
    with pytest.raises(SaddlesweepError, match="has changed since"):
        first.sample.rows.blocks()


def gaussian_rows(variances, count=4000):
    rows = np.random.default_rng(0).standard_normal((count, len(variances)))
    return rows * np.sqrt(variances)


SEPARATE = [12, 6, 3, *np.geomspace(1, 0.2, 27)]
POINT = {"alpha": 100, "r": 1, "eta_fake": 0.5, "lam": 0, "q_max": 5, "rank": 2}


def test_on_gaussian_rows_the_three_answers_agree():
    point = POINT | {"data": gaussian_rows(SEPARATE), "trials": 24, "starts": 2}
    answers = analysis.three_answers(low_rank_gan.simulate(**point), low_rank_gan.on_rows(**point))
    assert answers.formula_applies
    for name in ("level", "norm2", "cov_gain", "mode_cos2", "mode_variance"):
        own = answers.sel(mode=[1, 2])
        formula, gaussian, rows = (own[name].sel(answer=x) for x in answers.answer.values)
        errors = own[f"{name}_error"]
        assert (abs(gaussian - rows) <= 4 * np.sqrt((errors**2).sum("answer"))).all(), name
        # The formula's bias is of the order 1/√n.
        slack = 4 * errors.sel(answer="gaussian") + 3 * formula / np.sqrt(3000)
        assert (abs(gaussian - formula) <= slack).all(), name


def heavy_rows():
    rows = gaussian_rows(SEPARATE)
    return rows / np.sqrt(np.random.default_rng(1).chisquare(4, (len(rows), 1)) / 2)


def with_one_long_row():
    rows = gaussian_rows(SEPARATE, 20_000)
    rows[0, -1] = 100
    return rows


@pytest.mark.parametrize(
    ("data", "changes", "status"),
    [
        (gaussian_rows([12, 6, 5.8, *SEPARATE[3:]]), {"alpha": 5}, "close_eigenvalues"),
        ({"eigenvalues": [12, 6, 6, 1, 1]}, {}, "close_eigenvalues"),
        ({"eigenvalues": [12, 6, *[1] * 50]}, {}, "close_eigenvalues"),
        # A bulk that stays below the ridge does no harm.
        ({"eigenvalues": [12, 6, *[1] * 50]}, {"lam": 200, "rank": 3}, "applies"),
        (heavy_rows(), {}, "heavy_tails"),
        (with_one_long_row(), {}, "heavy_tails"),
        (with_one_long_row(), {"alpha": 1000}, "applies"),
    ],
)
def test_where_the_formula_does_not_apply_it_predicts_nothing(data, changes, status):
    found = low_rank_gan.theory(data=data, **POINT | changes)
    assert analysis.flag_names(found.status).item() == status
    assert np.isfinite(found.formula_norm2)
    assert (analysis.flag_names(found.phase).item() == "no_formula") == (status != "applies")
    for name in found.observables.split():
        expected = found[f"formula_{name}"].where(status == "applies")
        xr.testing.assert_equal(found[name], expected)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        # The first mode needs a q_max of 0.01.
        ({"q_max": 0.0098, "rank": 4}, "level"),
        ({"r": 0.01, "lam": 800, "rank": 4}, "norm2"),
    ],
)
def test_with_few_fakes_the_formula_would_be_far_from_the_game(changes, name):
    point = POINT | {"data": {"eigenvalues": SEPARATE}} | changes
    theory = low_rank_gan.theory(**point)
    games = low_rank_gan.simulate(**point, trials=10, starts=2).squeeze()
    assert analysis.flag_names(theory.status).item() == "few_samples"
    assert games[f"{name}_mean"] + 2 * games[f"{name}_sem"] < 0.8 * theory[f"formula_{name}"]
    assert analysis.flag_names(analysis.compare(games.expand_dims("d")).verdict) == "not_computed"


def test_an_optimum_is_in_doubt_where_the_formula_fails_on_a_part_of_the_axis():
    data = {"eigenvalues": [12, 6, *[1] * 50]}
    theory = low_rank_gan.theory(data=data, **POINT | {"lam": [0, 200, 400]})
    assert analysis.optimum(theory, "norm2", along="lam", maximum=True, data=data).in_doubt


def test_boundaries_take_swept_arrays_again():
    arrays = [gaussian_rows(SEPARATE), gaussian_rows(SEPARATE[1:])]
    theory = low_rank_gan.theory(data=arrays, **POINT | {"lam": [300, 2000]})
    found = analysis.phase_boundaries(theory, data=arrays).lam.values
    for onset in theory.outlier.isel(lam=0, mode=0).values:
        assert np.abs(found / onset - 1).min() < 1e-6


def test_a_heavy_tail_parts_the_game_on_the_rows_from_the_gaussian_one():
    point = POINT | {"data": heavy_rows(), "alpha": 4, "trials": 40, "starts": 2}
    answers = analysis.three_answers(low_rank_gan.simulate(**point), low_rank_gan.on_rows(**point))
    formula, gaussian, rows = answers.mode_cos2.sel(mode=1).values
    assert np.isnan(formula)
    assert gaussian - rows > 2 * np.sqrt((answers.mode_cos2_error.sel(mode=1) ** 2).sum())


def test_learned_modes_come_back_in_the_columns_of_the_file():
    turn = np.linalg.qr(np.random.default_rng(2).standard_normal((30, 30)))[0]
    rows = np.insert(gaussian_rows(SEPARATE) @ turn, 4, 1, axis=1)
    data = {"array": rows, "constant": "drop"}
    runs = low_rank_gan.on_rows(data=data, **POINT, trials=1, vectors=True).squeeze()
    assert (runs.mode_vector.sel(mode=[1, 2], column=5) == 0).all()
    overlaps = (runs.mode_vector * runs.data_vector).sum("column", skipna=False)
    np.testing.assert_allclose(overlaps, np.sqrt(runs.mode_cos2), rtol=1e-5)
    assert abs(runs.mode_vector.drop_sel(column=5).values[0] @ turn[0]) > 0.98


def test_the_rank_may_not_exceed_the_modes_that_are_followed():
    with pytest.raises(InputError, match="`modes` in `data`"):
        low_rank_gan.theory(data=gaussian_rows(SEPARATE), alpha=9, r=1, rank=11)
    more = {"array": gaussian_rows(SEPARATE), "modes": 12}
    assert low_rank_gan.theory(data=more, alpha=9, r=1, rank=11).sizes["mode"] == 12
