HOURLY = {"city": 3, "cargo": 5}
DAY_CAP = 20


def started_hours(minutes):
    return (minutes + 59) // 60


def cost(kind, minutes):
    """Each started hour is paid for, up to the cap."""
    return min(HOURLY[kind] * started_hours(minutes), DAY_CAP)


def money(amount):
    return f"{amount:.2f} EUR"
