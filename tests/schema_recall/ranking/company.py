from dataclasses import replace

from tests.schema_recall.joins.catalogs import catalog

SHOP_TABLES = """
    customers: id* name country segment
    orders: id* customer_id placed_at:timestamp status
    order_lines: order_id product_id quantity price
    products: id* title colour supplier_id
    suppliers: id* name phone
    warehouses: id* city capacity"""
SHOP = catalog(SHOP_TABLES)
HELPDESK = catalog("tickets: id* subject priority agent_id requester \n agents: id* name shift", "helpdesk")


def shop_with(tables):
    return catalog(f"{SHOP_TABLES}\n{tables}")


def with_column(source, table_name, column_name, **changes):
    def changed(table):
        columns = (
            replace(column, **changes) if column.name == column_name else column for column in table.columns
        )
        return replace(table, columns=tuple(columns)) if table.name == table_name else table

    return replace(source, tables=tuple(map(changed, source.tables)))
