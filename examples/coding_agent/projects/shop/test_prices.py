import unittest

from prices import total


class Totals(unittest.TestCase):
    def test_no_discount(self):
        self.assertEqual(total([10, 30]), 40)

    def test_discount(self):
        self.assertEqual(total([10, 30], 25), 30)
