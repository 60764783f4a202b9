import unittest

from bikes.invoice import invoice
from bikes.rates import cost
from bikes.rides import Ride


class Rates(unittest.TestCase):
    def test_a_started_hour_counts(self):
        self.assertEqual(cost("city", 70), 6)

    def test_a_long_ride_is_capped(self):
        self.assertEqual(cost("cargo", 500), 20)


class Invoices(unittest.TestCase):
    def test_lines_and_total(self):
        lines = invoice([Ride("city", 20), Ride("cargo", 90)])
        self.assertEqual(lines[1:], ["city, 20 min: 3.00 EUR", "cargo, 90 min: 10.00 EUR", "Total: 13.00 EUR"])
