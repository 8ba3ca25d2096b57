import pickle

import numpy as np
import pytest
from scipy import stats

import cvwrapr_py as cw


def test_a_private_stream_leaves_the_global_one_alone():
    cw.set_seed(4)
    cw.rnorm(5, rng=cw.RNG(9))
    assert cw.runif(3).tolist() == cw.RNG(4).runif(3).tolist()


def test_state_and_pickles_carry_the_position_and_the_sampler():
    first, second = cw.RNG(1, "Rounding"), cw.RNG(2)
    first.rnorm(700)
    second.state = first.state
    copy = pickle.loads(pickle.dumps(first))
    assert first.sample(50).tolist() == second.sample(50).tolist() == copy.sample(50).tolist()


def test_a_range_is_the_same_draw_from_zero():
    assert (cw.RNG(3).sample(range(40), 9) + 1).tolist() == cw.RNG(3).sample(40, 9).tolist()


def test_huge_binomial_sizes_keep_their_tails():
    draws = cw.RNG(1).rbinom(100_000, 2e9, 0.4)
    assert stats.kstest(draws, stats.binom(2_000_000_000, 0.4).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: cw.sample(3, 4), "size is 4, but x has 3"),
        (lambda: cw.sample([], 1, True), "size is 1, but x has 0"),
        (lambda: cw.sample(3, 2, prob=[1, 0, 0]), "prob has 1 positive"),
        (lambda: cw.sample(3, prob=[1, 1]), "prob has 2 rows"),
        (lambda: cw.runif(2, 1, 0), "min has values above max"),
        (lambda: cw.rnorm(2, sd=-1), "sd has negative"),
        (lambda: cw.rexp(2, 0), "rate has values that are not positive"),
        (lambda: cw.rbinom(2, 1.5, 0.5), "size has values that are not whole"),
        (lambda: cw.rbinom(2, 1, np.nan), "prob must be a finite"),
        (lambda: cw.rnorm(1e14), "n=100,000,000,000,000 needs .* GiB"),
        (lambda: cw.set_seed(2**31), "seed must be between"),
        (lambda: setattr(cw.RNG(1), "state", [1, 2]), "626 integers"),
    ],
)
def test_refused(draw, message):
    with pytest.raises(cw.InputError, match=message):
        draw()


@pytest.mark.live
def test_r_goes_on_from_our_state_and_we_from_its(r, live_seed):
    stream = cw.RNG(live_seed)
    stream.rexp(1000)
    code = 'assign(".Random.seed", as.integer(state), globalenv()); list(draws = rnorm(1e5), state = .Random.seed)'
    theirs = r(code, state=stream.state)
    np.testing.assert_allclose(stream.rnorm(1e5), theirs["draws"], rtol=1e-15)
    assert stream.state.tolist() == theirs["state"].tolist()
