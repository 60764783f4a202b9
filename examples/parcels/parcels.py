from datetime import datetime, timedelta


def label(number):
    return f"{datetime.utcnow():%Y}-{number:05}"


def due_date(days):
    return (datetime.utcnow() + timedelta(days=days)).date()
