from bikes import rates
from bikes.rides import this_month, total


def line(ride):
    return f"{ride.kind}, {ride.minutes} min: {rates.money(rates.cost(ride.kind, ride.minutes))}"


def invoice(rides):
    return [f"Invoice for {this_month()}", *map(line, rides), f"Total: {rates.money(total(rides))}"]
