import numpy as np
import pytest


@pytest.fixture(params=["float64", "float32"])
def dtype(request):
    return np.dtype(request.param)
