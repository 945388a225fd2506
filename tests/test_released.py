"""What a release stored still opens. Each archive has a study, and that release's results."""

import shutil

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

from saddlesweep import analysis, plots
from saddlesweep.compute.dataset import FORMAT_VERSION
from support import ROOT, carry_out, plan_for


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format {}".format)
def released(request, tmp_path):
    archive = ROOT / f"tests/released/format_{request.param}.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    return tmp_path


def test_the_analyses_and_plots_take_released_stores(released):
    sweep = analysis.open_sweep(released / "results/gan")
    found, stored = analysis.phase_boundaries(sweep["theory"]), sweep["boundaries"]
    xr.testing.assert_allclose(found, stored, atol=1e-8, rtol=0)
    xr.testing.assert_allclose(analysis.compare(sweep["exact"]), sweep["exact_agreement"])
    best = analysis.best_ratio(sweep["theory"].isel(alpha=[-1]))
    assert (best.pca_error < best.error.sel(reading="bounded")).all()
    ax = Figure().subplots()
    plots.phase_diagram(sweep["theory"].sel(lam=1), sweep["exact"], boundaries=stored, ax=ax)
    assert "boundary, by root finding" in [text.get_text() for text in ax.get_legend().texts]
    exported = xr.open_datatree(analysis.to_netcdf(sweep, released / "gan.nc"))
    np.testing.assert_array_equal(exported["exact"].eps, sweep["exact"].eps)


def test_a_run_on_released_results_keeps_every_variable_and_number(released):
    before = {path: xr.open_zarr(path).load() for path in released.glob("results/*/*.zarr")}
    assert len(before) == 8
    carry_out(plan_for(released, (released / "study.yaml").read_text()))
    # Rounding can move the step at which training stops.
    incidental = ["steps", "gradient_norm", "curvature"]
    for path, old in before.items():
        old = old.drop_vars(incidental, errors="ignore")
        new = xr.open_zarr(path)[[*old]].drop_vars("rho", errors="ignore")
        xr.testing.assert_allclose(new, old, rtol=1e-6, atol=1e-6)
