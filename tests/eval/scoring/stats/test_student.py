import numpy as np
import pytest
from scipy.special import stdtr, stdtrit

from leadline.eval.scoring.stats.student import t_quantile, t_tail


@pytest.mark.parametrize("degrees", [1, 1.3, 2, 4.5, 19, 99, 2500, 1_000_000])
def test_it_agrees_with_scipy(degrees):
    for t in (0, 1e-200, 1e200, np.inf, *np.geomspace(1e-6, 1e9, 200), *np.linspace(1, 3, 50)):
        assert t_tail(degrees, float(t)) == pytest.approx(stdtr(degrees, -t), rel=1e-6, abs=1e-150)
    for probability in (0.8, 0.95, 0.975, 0.999, 0.99999):
        assert t_quantile(degrees, probability) == pytest.approx(stdtrit(degrees, probability), rel=1e-6)
