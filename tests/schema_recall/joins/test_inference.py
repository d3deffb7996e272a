import pytest

from schema_recall.joins import build_graph
from tests.schema_recall.joins.catalogs import catalog, table_name, written

CASES = {
    "plural": ("categories: id name \n products: id category_id", {"products.category_id = categories.id"}),
    "irregular plural": ("people: id \n visits: id person_id", {"visits.person_id = people.id"}),
    "a count": ("orders: id* total \n weekly_totals: week orders", set()),
    "role": ("teams: id \n games: id home_team_id", {"games.home_team_id = teams.id"}),
    "star schema": (
        "DimCustomer: CustomerKey Name \n FactSales: Amount CustomerKey",
        {"FactSales.CustomerKey = DimCustomer.CustomerKey"},
    ),
    "prefixed and run together": (
        "customer: c_custkey c_name c_phone \n orders: o_orderkey o_custkey o_comment",
        {"orders.o_custkey = customer.c_custkey"},
    ),
    "abbreviated": (
        "departments: dept_no name \n staff: name dept_no",
        {"staff.dept_no = departments.dept_no"},
    ),
    "key named unlike its table": (
        "staff: badge_id* \n shifts: id badge_id",
        {"shifts.badge_id = staff.badge_id"},
    ),
    "own kin": (
        "hr_region: region_key \n sales_region: region_key \n sales_order: total region_key",
        {"sales_order.region_key = sales_region.region_key"},
    ),
    "own schema": (
        "eu.customers: id \n us.customers: id \n us.orders: id customer_id",
        {"us.orders.customer_id = us.customers.id"},
    ),
    "other schema": (
        "crm.customers: id \n sales.orders: id customer_id",
        {"sales.orders.customer_id = crm.customers.id"},
    ),
    "other script": ("客户: 客户编号 姓名 \n 订单: 金额 客户编号", {"订单.客户编号 = 客户.客户编号"}),
    "newest shard only": (
        "users: id \n events_2023: at user_id \n events_2024: at user_id",
        {"events_2024.user_id = users.id"},
    ),
    "bare ids": ("cats: id* name \n dogs: id* name", set()),
    "common attribute": ("brands: name* \n staff: id name", set()),
    "wrong type": ("users: id:integer \n logs: at user_id:timestamp", set()),
    "declared already": ("schools: cds* \n meals: cds>schools school_code", {"meals.cds = schools.cds"}),
}


@pytest.mark.parametrize(("tables", "expected"), CASES.values(), ids=CASES)
def test_inference(tables, expected):
    assert written(build_graph(catalog(tables)).joins) == expected


def test_a_key_that_no_table_owns_links_only_tables_that_nothing_else_links():
    graph = build_graph(
        catalog("desks: id badge_id \n laptops: id badge_id desk_id \n lockers: size badge_id")
    )

    joins = graph.joins_among(map(table_name, ["desks", "laptops", "lockers"]))

    assert written(joins) == {"laptops.desk_id = desks.id", "desks.badge_id = lockers.badge_id"}


def test_a_column_in_every_table_does_not_join_every_pair():
    graph = build_graph(catalog("\n".join(f"t{number}x: tenant_id total" for number in range(300))))

    assert graph.joins == ()
