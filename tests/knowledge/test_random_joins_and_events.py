"""Random requests with roles, bridges, shares, conversions and cohorts, against figures counted row by row.

The counting below shares no code with the compiler.
"""

import operator
import random
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from knowledge.periods import Calendar
from tests.knowledge import firm
from tests.knowledge.engine import comparable, in_order
from tests.knowledge.shop import TODAY
from tests.knowledge.test_random_requests import FIRST_DAY, SEEDS, ZONES, month_before, period_of

TO_ONE = [
    "billing.city",
    "shipping_id.city",
    "staff.name",
    "seller.manager.name",
    "manager.manager.name",
    "home_phone.area",
    "work_phone.area",
    "currency",
]
BRIDGED = "goods.category"
# Some sales are from before the first rate.
CONVERTED = firm.on_sales("converted_or_zero", "SUM(amount * rates.rate)", when_unmatched="zero")


def random_rows(rng):
    def maybe(value):
        return None if rng.random() < 0.12 else value

    def one_of(count):
        return maybe(rng.randint(1, count))

    def day():
        return FIRST_DAY + timedelta(rng.randrange(160))

    def moment():
        return maybe(f"{day()} {rng.choice([0, 0, 4, 23]):02}:00:00")

    changes = [
        FIRST_DAY + timedelta(5),
        *sorted(rng.sample([FIRST_DAY + timedelta(n) for n in range(9, 150)], 3)),
    ]
    return {
        "places": [(n, maybe(rng.choice(["Oslo", "Lima"]))) for n in range(1, 5)],
        "staff": [(n, rng.randint(1, n - 1) if n > 1 else None, f"s{n}") for n in range(1, 7)],
        "clients": [(n, f"c{n}") for n in range(1, 13)],
        "phones": [
            (n, kind, rng.choice("123"))
            for n in range(1, 13)
            for kind in ("home", "work")
            if rng.random() < 0.7
        ],
        "rates": [
            (currency, str(since), until and str(until), rng.randint(1, 9))
            for currency in ("EUR", "USD")
            for since, until in zip(changes, [*changes[1:], None], strict=True)
        ],
        "sales": [
            (
                *(n, one_of(12), one_of(6), one_of(4), one_of(4)),
                *(maybe(rng.choice(["EUR", "USD"])), one_of(90), maybe(str(day())), moment()),
            )
            for n in range(1, 91)
        ],
        "goods": [(n, maybe(rng.choice("abc"))) for n in range(1, 7)],
        "sale_lines": [(one_of(90), one_of(6), 1) for _ in range(160)],
        "sessions": [(n, one_of(14), maybe(rng.choice(["ad", "mail"])), moment()) for n in range(1, 121)],
    }


def random_range(rng):
    start = FIRST_DAY + timedelta(rng.choice([0, 31, rng.randrange(100)]))
    return {
        "grain": rng.choice([None, "week", "month", "quarter"]),
        "start": start,
        "end": start + timedelta(rng.randrange(10, 120)),
        "calendar": Calendar(rng.choice(ZONES), rng.randrange(7), rng.randint(1, 12)),
    }


def cell_of(day, request):
    """The period that a day is in, as the start of a row's key. None outside the range."""
    if not (day and request["start"] <= day <= request["end"]):
        return None
    return (period_of(day, request["grain"], request["calendar"]),) if request["grain"] else ()


def is_wanted(row, request):
    return all(row[wanted["column"]] in wanted["value"] for wanted in request["filters"])


def ratio(top, bottom):
    return top / bottom if bottom else None


def sales_in(rows):
    """Each sale once for each of its lines, with all that can be looked up from it."""
    cities, categories = dict(rows["places"]), dict(rows["goods"])
    bosses, names = ({row[0]: row[place] for row in rows["staff"]} for place in (1, 2))
    areas = {(client, kind): area for client, kind, area in rows["phones"]}
    for n, client, seller, billing, shipping, currency, amount, sold_on, _ in rows["sales"]:
        rates = [
            rate
            for of, since, until, rate in rows["rates"]
            if of == currency and sold_on and since <= sold_on < (until or "9")
        ]
        boss = bosses.get(seller)
        looked_up = (
            *(cities.get(billing), cities.get(shipping)),
            *map(names.get, (seller, boss, bosses.get(boss))),
            *(areas.get((client, "home")), areas.get((client, "work")), currency),
        )
        sale = dict(zip(TO_ONE, looked_up, strict=True)) | {"id": n, "client": client, "amount": amount}
        sale |= {"day": sold_on and date.fromisoformat(sold_on), "rate": rates[0] if rates else 0}
        for good in [good for of, good, _ in rows["sale_lines"] if of == n] or [None]:
            yield sale | {BRIDGED: categories.get(good)}


def amounts(sales):
    return [sale["amount"] for sale in sales if sale["amount"] is not None]


COUNTING = {
    "sale_count": len,
    "priced": lambda sales: len(amounts(sales)),
    "clients": lambda sales: len({sale["client"] for sale in sales} - {None}),
    "dearest": lambda sales: max(amounts(sales), default=None),
    "takings": lambda sales: sum(amounts(sales)),
    "local_takings": lambda sales: sum(amounts(sales)),
    "converted_or_zero": lambda sales: sum((sale["amount"] or 0) * sale["rate"] for sale in sales),
}
SAFE_ACROSS_A_BRIDGE = ["sale_count", "priced", "clients", "dearest"]
TESTS = {"<": operator.lt, ">=": operator.ge, "!=": operator.ne}


def sales_counted(rows, request):
    groups, cells, totals = request["group_by"], defaultdict(dict), defaultdict(dict)
    for sale in sales_in(rows):
        if (period := cell_of(sale["day"], request)) is not None and is_wanted(sale, request):
            cells[*period, *map(sale.get, groups)][sale["id"]] = sale
            totals[period][sale["id"]] = sale
    keys = ["period"] * bool(request["grain"]) + groups
    results = []
    for key, sales in cells.items():
        row = dict(zip(keys, key, strict=True))
        row |= {name: COUNTING[name](list(sales.values())) for name in request["metrics"]}
        for name in request["share_of_total"]:
            whole = totals[key[: bool(request["grain"])]].values()
            whole = [sale for sale in whole if name != "local_takings" or sale["currency"] == row["currency"]]
            row[f"{name}_share"] = ratio(row[name], COUNTING[name](whole))
        tests = [(row[each["metric"]], TESTS[each["operator"]], each["value"]) for each in request["having"]]
        if all(figure is not None and test(figure, value) for figure, test, value in tests):
            results.append(row)
    for text in reversed([*request["order_by"], *keys]):
        name = text.removeprefix("-")
        known = [row for row in results if row[name] is not None]
        known.sort(key=operator.itemgetter(name), reverse=text != name)
        results = known + [row for row in results if row[name] is None]
    return [tuple(row.values()) for row in results[: request["limit"]]]


def random_sales_request(rng):
    is_bridged = rng.random() < 0.4
    metrics = rng.sample(SAFE_ACROSS_A_BRIDGE if is_bridged else sorted(COUNTING), rng.randint(1, 3))
    columns = [*TO_ONE, *[BRIDGED] * 5 * is_bridged]
    groups = [*rng.sample(columns, rng.randint(1, 2)), *["currency"] * ("local_takings" in metrics)]
    filters = [
        {"column": "shipping_id.city", "operator": "in", "value": ["Oslo"]},
        {"column": "work_phone.area", "operator": "in", "value": ["1", "2"]},
        *[{"column": BRIDGED, "operator": "in", "value": ["a", "b"]}] * is_bridged,
    ]
    condition = {
        "metric": rng.choice(metrics),
        "operator": rng.choice(list(TESTS)),
        "value": rng.choice([2, 60]),
    }
    return random_range(rng) | {
        "metrics": metrics,
        "group_by": list(dict.fromkeys(groups)),
        "filters": rng.sample(filters, rng.choice([0, 0, 1])),
        "share_of_total": [key for key in metrics if key != "dearest" and rng.random() < 0.4],
        "having": [condition] * (rng.random() < 0.3),
        "order_by": [
            rng.choice(["", "-"]) + name for name in rng.sample([*metrics, groups[0]], rng.randint(1, 2))
        ],
        "limit": rng.choice([None, None, 1, 5]),
    }


def events_in(rows, zone):
    def event(who, moment, **more):
        at = moment and datetime.fromisoformat(moment)
        return {
            "who": who,
            "at": at,
            "day": at and at.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)).date(),
            **more,
        }

    sessions = [event(who, at, id=n, channel=channel) for n, who, channel, at in rows["sessions"]]
    payments = [event(row[1], row[8], amount=row[6], currency=row[5]) for row in rows["sales"]]
    sales = [{"who": row[1], "day": row[7] and date.fromisoformat(row[7])} for row in rows["sales"]]
    return [[each for each in events if each["day"]] for events in (sessions, payments, sales)]


def conversions_counted(rows, request):
    sessions, payments, sales = events_in(rows, request["calendar"].time_zone)
    [key] = request["metrics"]
    time = "day" if key == "ever_bought" else "at"
    cells = defaultdict(lambda: ([], []))

    def put(session, side, event):
        if (period := cell_of(session["day"], request)) is not None and is_wanted(session, request):
            cells[*period, *map(session.get, request["group_by"])][side].append(event)

    later = {"conversion": payments, "earned": [each for each in payments if each["currency"] == "EUR"]}
    for event in later.get(key, sales):
        before = [
            each
            for each in sessions
            if event["who"] and each["who"] == event["who"] and each[time] <= event[time]
        ]
        if session := max(before, key=operator.itemgetter("at", "id"), default=None):
            if key == "earned":
                opens = datetime.combine(month_before(event["at"].date(), to_end=False), event["at"].time())
            else:
                opens = session["at"] - timedelta(1) if key == "ever_bought" else event["at"] - timedelta(7)
            if session["at"] > opens:
                put(session, 1, event)
    for session in sessions if key == "conversion" else ():
        put(session, 0, session)
    if not (request["grain"] or request["group_by"]):
        cells.setdefault((), ([], []))
    figure = {
        "conversion": lambda base, converted: ratio(len(converted), len(base)),
        "earned": lambda _, converted: sum(amounts(converted)),
        "ever_bought": lambda _, converted: len({event["who"] for event in converted}),
    }[key]
    return [(*cell, figure(*sides)) for cell, sides in cells.items()]


def retention_counted(rows, request):
    calendar, [key] = request["calendar"], request["metrics"]
    sessions, payments, sales = events_in(rows, calendar.time_zone)
    later, grain, count = (payments, "month", 3) if key == "retention" else (sales, "week", 4)
    active = {(event["who"], period_of(event["day"], grain, calendar)) for event in later}
    cells = defaultdict(list)
    for who in {session["who"] for session in sessions} - {None}:
        first = min((each for each in sessions if each["who"] == who), key=operator.itemgetter("at", "id"))
        start, period = period_of(first["day"], grain, calendar), cell_of(first["day"], request)
        for since in range(count + 1):
            following = period_of(start + timedelta(31 if grain == "month" else 7), grain, calendar)
            row = first | {"periods_since": since}
            if period is not None and following <= TODAY and is_wanted(row, request):
                cells[*period, *map(row.get, request["group_by"])].append((who, start) in active)
            start = following
    return [(*cell, sum(back) / (len(back) if key == "retention" else 1)) for cell, back in cells.items()]


def random_event_request(rng, metrics):
    return random_range(rng) | {
        "metrics": [rng.choice(metrics)],
        "group_by": rng.choice([[], ["channel"]]),
        "filters": rng.choice([[], [], [{"column": "channel", "operator": "in", "value": ["ad"]}]]),
    }


def run(engine, request):
    return engine.execute(firm.compiled(engine.dialect, extra=[CONVERTED], **request).sql).fetchall()


@pytest.mark.parametrize("seed", SEEDS)
def test_compiled_sql_equals_counting_by_row(firm_engine, seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    firm_engine.fill(rows)
    for _ in range(4):
        request = random_sales_request(rng)
        assert in_order(run(firm_engine, request)) == in_order(sales_counted(rows, request)), request
    for _ in range(2):
        request = random_event_request(rng, ["conversion", "earned", "ever_bought"])
        if request["metrics"] == ["ever_bought"] and firm_engine.dialect in ("sqlite", "mysql"):
            request["calendar"] = Calendar()  # they cannot turn a time in UTC into a local day
        assert comparable(run(firm_engine, request)) == comparable(conversions_counted(rows, request)), (
            request
        )
    request = random_event_request(rng, ["retention", "returning"])
    request["start"] = FIRST_DAY + timedelta(rng.randrange(9))
    request["group_by"] = [*request["group_by"], "periods_since"]
    request["filters"] += rng.choice([[], [{"column": "periods_since", "operator": "in", "value": [1, 2]}]])
    assert comparable(run(firm_engine, request)) == comparable(retention_counted(rows, request)), request
