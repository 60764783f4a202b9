import unittest

from parcels import due_date, label


class Parcels(unittest.TestCase):
    def test_label(self):
        self.assertRegex(label(42), r"^20\d\d-00042$")

    def test_due_date(self):
        self.assertLess(due_date(1), due_date(3))
