"""The extension against NumPy, on the device that TERCET_DEVICE names."""

import os
import unittest

import numpy as np
import tercet_numpy


class Polyval(unittest.TestCase):
    def test_it_has_numpys_bits(self):
        self.assertTrue(tercet_numpy.device().startswith(os.environ["TERCET_DEVICE"]))
        coefficients = [0.3, -2.0, 1.5, 7.0]
        for shape in [(0,), (1001,), (37, 5)]:
            x = np.random.default_rng(1).normal(size=shape)
            expected = np.polyval(coefficients, x)
            tercet_numpy.polyval(coefficients, x)
            np.testing.assert_array_equal(x, expected)

    def test_an_array_with_gaps_is_refused_and_left_alone(self):
        x = np.ones(10)
        with self.assertRaisesRegex(Exception, "not contiguous"):
            tercet_numpy.polyval([2.0], x[::2])
        np.testing.assert_array_equal(x, np.ones(10))


if __name__ == "__main__":
    unittest.main()
