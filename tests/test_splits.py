import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

import cvwrapr_py as cw

GROUPS = np.arange(120) // 5


def folds_used(x, y, **options):
    return cw.kfoldcv(x, y, cw.glmnet, keep=True, **options).foldid


@pytest.mark.parametrize("splitter", [KFold(4, shuffle=True, random_state=1), StratifiedKFold(3), GroupKFold(5)])
def test_a_splitter_or_its_splits_give_the_folds(splitter, x, table):
    y, groups = table["binary"], GROUPS if isinstance(splitter, GroupKFold) else None
    splits = list(splitter.split(x, y, groups))
    for foldid in (splitter, splits, iter(splits)):
        used = folds_used(x, y, foldid=foldid, groups=groups)
        assert [np.flatnonzero(used == k + 1).tolist() for k in range(len(splits))] == [list(t) for _, t in splits]


def test_groups_are_never_parted(x, table, foldid):
    assert pd.Series(folds_used(x, table["real"], groups=GROUPS)).groupby(GROUPS).nunique().max() == 1
    with pytest.raises(cw.InputError, match="groups has rows that foldid parts"):
        folds_used(x, table["real"], groups=GROUPS, foldid=foldid)


@pytest.mark.parametrize("seed", range(10))
def test_drawn_folds_are_balanced(seed):
    random = np.random.default_rng(seed)
    n, k = int(random.integers(60, 200)), int(random.integers(3, 8))
    strata, groups = random.choice(list("aab" * 3 + "c"), n), random.integers(30, size=n)
    counts = pd.crosstab(cw.make_foldid(n, k, strata=strata, rng=cw.RNG(seed)), strata, margins=True)[:k]
    assert (counts.max() - counts.min()).max() <= 1
    grouped = cw.make_foldid(n, k, groups=groups, rng=cw.RNG(seed))
    assert np.ptp(np.bincount(grouped)[1:]) <= np.bincount(groups).max()
    rare = groups < k  # one such group for each fold
    both = cw.make_foldid(n, k, groups=groups, strata=rare, rng=cw.RNG(seed))
    assert len(set(both[rare])) == len(set(groups[rare]))
    assert max(pd.Series(folds).groupby(groups).nunique().max() for folds in (grouped, both)) == 1
