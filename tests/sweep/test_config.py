import numpy as np
import pytest

from saddlesweep import SaddlesweepError
from saddlesweep.sweep.config.study import load_study
from support import ROOT, plan_for

STUDY = """\
seed: 3
sweeps:
  small:
    model: linear_gan
    grid:
      alpha:
        - 10
        - 100
      r: 0.5
      eta: [0.5, 1]
    exact:
      d: 1000
      tol: 0.001
      grid: {alpha: 30}
"""


def load(tmp_path, text):
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    return load_study(tmp_path / "mine.yaml")


def meaning(study):
    requests = study.sweeps[0].families
    return [({k: v.tolist() for k, v in r.axes.items()}, r.settings) for r in requests]


def test_a_simulations_grid_replaces_the_sweeps_axis_by_axis(tmp_path):
    theory, exact = load(tmp_path, STUDY).sweeps[0].families
    assert theory.dims == ("alpha", "eta")
    assert exact.dims == ("eta", "d", "trial")
    assert (exact.axes["alpha"], exact.axes["r"], exact.settings["seed"]) == (30, 0.5, 3)
    assert np.array_equal(exact.rows()["eta_fake"], exact.rows()["eta"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seed", "\ufeffseed"),
        ("\n", "\r\n"),
        ("0.001", "1e-3"),
        ("d: 1000", "d: 1.0e3"),
        ("d: 1000", "d: [1e3]"),
        ("[0.5, 1]", "[1.0, .5]"),
        ("r: 0.5", "r: 0.5\n      q_max: .inf"),
        ("r: 0.5", "r: 0.5\n      q_max: inf"),
        ("r: 0.5", "r: 0.5\n      lambda: 1"),
        ("alpha", "α"),
        ("eta:", "η:"),
        ("grid: {alpha: 30}", "grid: {<<: {alpha: 30}}"),
    ],
)
def test_the_same_study_as_people_type_it(tmp_path, old, new):
    assert meaning(load(tmp_path, STUDY.replace(old, new))) == meaning(load(tmp_path, STUDY))


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("seed", "sead", 1, "Did you mean 'seed'"),
        ("- 100", "- -100", 8, "alpha must be from"),
        ("[0.5, 1]", "[]", 10, "empty"),
        ("r: 0.5", "r: .nan", 9, "NaN"),
        ("r: 0.5", "r:", 9, "found nothing"),
        ("r: 0.5", "r: 0,5", 9, "decimals"),
        ("{alpha: 30}", "{alpha: 30,5}", 14, "decimals"),
        ("r: 0.5", "r: 1:10", 9, "range"),
        ("r: 0.5", "r: {lin: [1, 2], num: 3}", 9, "Did you mean 'linear'"),
        ("r: 0.5", "r: {linear: [1, 2]}", 9, "'num' is missing"),
        ("r: 0.5", "r: {linear: [1, 2], num: 1e9}", 9, "10000000"),
        ("      r: 0.5\n", "", 5, "'r' is missing"),
        ("eta:", "r:", 10, 'duplicate key "r"'),
        ("eta:", "etta:", 10, "Did you mean 'eta'"),
        ("      eta:", "\teta:", 10, "tab"),
        ("[0.5, 1]", "[0.5, 1", 11, "from line 10"),
        ("linear_gan", "linear-gan", 4, "Did you mean 'linear_gan'"),
        ("exact:", "exacct:", 11, "Did you mean 'exact'"),
        ("      d: 1000\n", "", 11, "'d' is missing"),
        ("tol: 0.001", "tol: yes", 13, "expected a number"),
        ("tol: 0.001", "trials: 0", 13, "greater than or equal to 1"),
        ("small:", "../x:", 3, "becomes a folder"),
        ("small:", "Report.html:", 3, "taken"),
        ("seed: 3", "cluster: {kind: lokal}", 1, "local"),
        ("seed: 3", "cluster: {kind: slurm, partiton: a}", 1, "Did you mean 'partition'"),
        ("seed: 3", "cluster: {kind: slurm, walltime: 90}", 1, "HH:MM:SS"),
        ("seed: 3", "cluster: {kind: slurm, memory: 8}", 1, "with its unit"),
        ("seed: 3", 'cluster: {kind: slurm, account: "a\\nreboot"}', 1, "one word"),
        ("seed: 3", "cluster: {kind: slurm, security: null}", 1, "unknown key"),
        ("seed: 3", "cluster: {address: node7}", 1, "address"),
        ("d: 1000", "d: 1e13", 12, r"to 1e\+12"),
        ("r: 0.5", "r: {log: [1, 2], num: 1e4}\n      lam: {log: [1, 2], num: 1e4}", 5, "limit"),
    ],
)
def test_bad_input_gives_file_line_and_cause(tmp_path, old, new, line, cause):
    with pytest.raises(SaddlesweepError, match=rf"mine\.yaml:{line}: .*{cause}"):
        load(tmp_path, STUDY.replace(old, new))


@pytest.mark.parametrize("text", ["", "[1, 2]", "sweeps:", "sweeps: {}", "seed: 0"])
def test_a_file_without_a_sweep(tmp_path, text):
    with pytest.raises(SaddlesweepError, match=r"mine\.yaml:1: "):
        load(tmp_path, text)


def test_overrides_replace_and_add_settings(tmp_path):
    wanted = STUDY.replace("r: 0.5", "r: [1, 2]\n      lam: 1e-3").replace("seed: 3", "seed: 4")
    expected = meaning(load(tmp_path, wanted))
    (tmp_path / "mine.yaml").write_text(STUDY.replace("small", "v1.2"))
    overrides = ["sweeps.v1.2.grid.r=[1, 2]", "sweeps.v1.2.grid.lam=1e-3", "seed=4"]
    assert meaning(load_study(tmp_path / "mine.yaml", overrides)) == expected


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("seed", "KEY=VALUE"),
        ("sweeps.small.grid.r=-1", "r must be"),
        ("sweeps.small.grid.r=0,5", "decimals"),
        ("sweeps.small.grd.r=1", "Did you mean 'grid'"),
        ("sweeps.smal.grid.r=1", "'model' is missing"),
    ],
)
def test_a_bad_override_is_named(tmp_path, override, cause):
    load(tmp_path, STUDY)
    with pytest.raises(SaddlesweepError, match=f"^--set {override}: .*{cause}"):
        load_study(tmp_path / "mine.yaml", [override])


@pytest.mark.parametrize("cluster", ["tls://a:1", "{kind: 'tls://a:1'}", "{address: 'tls://a:1'}"])
def test_the_address_of_a_scheduler(tmp_path, cluster):
    assert load(tmp_path, f"cluster: {cluster}\n{STUDY}").site.address == "tls://a:1"


def test_site_settings_in_a_file_of_their_own(tmp_path):
    (tmp_path / "site.yaml").write_text("kind: slurm\naccount: 12\ngpu: {partition: big}\n")
    pools = load(tmp_path, f"cluster: site.yaml\n{STUDY}").site.pools
    assert [(p.jobs.account, p.jobs.partition) for p in pools.values()] == [
        ("12", None),
        ("12", "big"),
    ]
    (tmp_path / "site.yaml").write_text("kind: slurm\ncores: 0\n")
    with pytest.raises(SaddlesweepError, match=r"site\.yaml:2: cores"):
        load_study(tmp_path / "mine.yaml")


def test_a_missing_file(tmp_path):
    with pytest.raises(SaddlesweepError, match="No such file"):
        load_study(tmp_path / "none.yaml")


def test_the_default_study_is_as_large_as_promised():
    theory, exact, train = load_study(ROOT / "config.yaml").sweeps[0].families
    assert theory.dims == ("alpha", "r", "eta", "lam")
    assert theory.size >= 250_000
    assert exact.axes["d"].max() == 10**6
    assert train.size


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("workflow/examples/*.yaml")), ids=lambda p: p.name
)
def test_the_examples_load(path):
    assert load_study(path).sweeps


def test_one_export_format_needs_no_list(tmp_path):
    text = "export: csv\nsweeps: {s: {model: linear_gan, grid: {alpha: 1, r: 1}}}"
    assert plan_for(tmp_path, text).study.export == ("csv",)


def aliases(first, wrap):
    """Thirty short lines that stand for 9³⁰ values."""
    lines = [f"&a{n + 1} {wrap % ', '.join([f'*a{n}'] * 9)}" for n in range(30)]
    return f"[&a0 {first}, {', '.join(lines)}]"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 3000, "nested more than 20 deep"),
        ("[" * 30 + "]" * 30, "nested more than 20 deep"),
        ("&a [*a]", "nested more than 20 deep"),
        (aliases("1", "[%s]"), "over 1,000,000 values"),
        (aliases("{a: 1}", "{<<: [%s]}"), "over 1,000,000 values"),
        ("{{a: [1]}: 1, [[1]]: 2}", "YAML"),
        ("!!bool perhaps", "YAML"),
    ],
    ids=range(7),
)
def test_yaml_without_end_is_refused_wherever_it_stands(tmp_path, text, cause):
    with pytest.raises(SaddlesweepError, match=rf"mine\.yaml.*{cause}"):
        load(tmp_path, f"cluster: {text}\n{STUDY}")
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(SaddlesweepError, match=rf"site\.yaml.*{cause}"):
        load(tmp_path, f"cluster: site.yaml\n{STUDY}")
    with pytest.raises(SaddlesweepError, match=f"^--set seed=.{{,200}}: .*{cause}"):
        load_study(tmp_path / "mine.yaml", [f"seed={text}"])


def test_a_huge_file_or_key_is_refused(tmp_path):
    with pytest.raises(SaddlesweepError, match="1 MB at most"):
        load(tmp_path, STUDY + "#" * 2**20)
    load(tmp_path, STUDY)
    with pytest.raises(SaddlesweepError, match="more than 20 parts"):
        load_study(tmp_path / "mine.yaml", ["a." * 3000 + "a=1"])


def test_too_many_sweeps_are_refused_before_the_rest_is_read(tmp_path):
    sweeps = "".join(f"  s{number}: {{}}\n" for number in range(1100))
    with pytest.raises(SaddlesweepError, match="line 2 has over 1,000 keys"):
        load(tmp_path, f"sweeps:\n{sweeps}  broken: [")
