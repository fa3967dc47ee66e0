import numpy as np


def check(m):
    turned = np.arange(6.0).reshape(2, 3).T
    assert m.second(turned.copy()) == 3
    try:
        m.second(turned)
    except ValueError:
        return
    raise AssertionError("a transposed array was accepted")
