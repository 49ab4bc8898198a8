"""Run by tools/test-toolchain.sh on a Python without the GIL. It needs only NumPy."""

import pickle
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import axisfold as af

THREADS, CALLS = 8, 1500
shared, other = af.Moments(0), af.Moments(0).update(np.zeros((0, 2)))
large = np.tile(np.float32([[700, 9], [701, 9]]), (100_000, 1))


def work(seed):
    rng = np.random.default_rng(seed)
    for call in range(CALLS):
        x = rng.integers(100, size=(int(rng.integers(1, 40)), 2))
        assert (af.sum(x, 0) == x.sum(0)).all()
        assert af.max(x) == x.max()
        shared.update(large if call % 100 == 0 else large[:2])
        assert pickle.loads(pickle.dumps(shared)).var().tolist() == [0.25, 0]
        shared.merge(other)
        other.merge(af.Moments(0))


assert sysconfig.get_config_var("Py_GIL_DISABLED")
with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(work, range(THREADS)))
assert shared.count[0] == THREADS * (CALLS // 100 * (len(large) - 2) + 2 * CALLS)
assert not sys._is_gil_enabled(), "importing axisfold turned the GIL on"
print("1 passed, 0 failed")
