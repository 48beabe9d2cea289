import numpy as np
import pytest

from ppc_cli.charts.axes import bin_edges


@pytest.mark.parametrize("off_lattice", [0, 0.05, 0.2])
@pytest.mark.parametrize("rows", [7, 14, 30, 136])
def test_means_of_whole_numbers_give_a_histogram_without_a_comb(rng, rows, off_lattice):
    kept = rows + (rng.random(4000) < off_lattice)
    values = rng.binomial(8 * kept, 0.6) / kept
    counts, edges = np.histogram(values, bin_edges(values, values.min(), values.max()))
    middle = counts[np.abs(edges[:-1] - values.mean()) < values.std()]
    assert counts.sum() == 4000
    assert (middle[1:] / middle[:-1]).min() > 0.55
