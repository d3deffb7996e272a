import pytest

from memory.claims import same_claim

SAME = """
The orders table stores amounts in cents. | Amounts in the orders table are stored in cents.
The orders table stores amounts in cents. | In the orders table, amounts are kept in cents
Test accounts must be excluded when counting orders. | When you count orders, leave out test accounts.
Refunds must be excluded from revenue totals. | Exclude refunds when computing revenue.
Don't use orders_v1 for revenue. | Never use orders_v1 for revenue.
The Stripe feed is late on Mondays. | On Mondays the Stripe feed is delayed.
Refunds arrive up to 30 days after the order. | A refund arrives up to 30 days after its order.
Filter on status = 'paid' for revenue. | For revenue, always filter on status = 'paid'.
"""
DIFFERENT = """
Refunds arrive within 30 days. | Refunds arrive within 60 days.
Refunds arrive within three days. | Refunds arrive within days.
The margin is 1.5% | The margin is 15%
The offset is -5 hours | The offset is 5 hours
Sales fell in 2023 and rose in 2024. | Sales fell in 2024 and rose in 2023.
Orders from Germany lack a tax id. | Orders from France lack a tax id.
Germany reports late. | France reports late.
orders from germany arrive late | orders from france arrive late
Orders arrive late. | Orders arrive late in Germany.
Orders arrive late. | German orders arrive late.
Use orders_v2 for revenue. | Use orders_v3 for revenue.
Use orders, not sales, for revenue. | Use sales, not orders, for revenue.
Use orders, not sales, for revenue. | For revenue use sales and not orders.
Revenue includes tax. | Revenue does not include tax.
Revenue includes tax. | Revenue doesn’t include tax.
Revenue includes tax. | Revenue excludes tax.
Test accounts must be kept when counting orders. | Test accounts must be excluded when counting orders.
Always use the discount column. | Always ignore the discount column.
Always use the discount column. | Always distrust the discount column.
Keep test accounts in revenue. | Keep test accounts out of revenue.
Leave test accounts in. | Leave test accounts out.
Count orders with refunds. | Count orders with refunds removed.
Count verified users. | Count unverified users.
Amounts are stored in cents. | Amounts are kept in dollars.
Keep rows where amount > 0. | Keep rows where amount < 0.
The status is 'paid'. | The status is 'PAID'.
Discounts apply before tax. | Discounts apply after tax.
Der Umsatz enthält Steuern. | Der Umsatz enthält keine Steuern.
收入包含税。 | 收入不包含税。
"""


def pairs(text):
    return [tuple(line.split(" | ")) for line in text.strip().splitlines()]


@pytest.mark.parametrize(("first", "second"), pairs(SAME))
def test_rewordings_are_one_claim(first, second):
    assert same_claim(first, second)
    assert same_claim(second, first)


@pytest.mark.parametrize(("first", "second"), pairs(DIFFERENT))
def test_another_number_name_or_negation_is_another_claim(first, second):
    assert not same_claim(first, second)
    assert not same_claim(second, first)
