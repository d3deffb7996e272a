"""A small shop, reached through the public API."""

DDL = """
CREATE TABLE customers (id int PRIMARY KEY, name text, country text, phone text, is_test boolean);
CREATE TABLE orders (
    id int PRIMARY KEY, customer_id int REFERENCES customers, placed_at date, amount numeric, status text
);
CREATE TABLE products (id int PRIMARY KEY, title text, category text, price numeric);
CREATE TABLE order_lines (order_id int REFERENCES orders, product_id int REFERENCES products, quantity int);
CREATE TABLE refunds (id int PRIMARY KEY, order_id int REFERENCES orders, amount numeric, refunded_at date);
"""
PAYROLL_DDL = "CREATE TABLE salaries (employee text, phone text, salary numeric, paid_at date);"

GROSS = {
    "kind": "metric",
    "key": "gross_revenue",
    "title": "Gross revenue",
    "body": "What customers were charged.",
    "source": "shop",
    "table": "orders",
    "expression": "SUM(amount)",
}
REFUNDED = GROSS | {"key": "refunded", "title": "Money returned", "body": "Paid back.", "table": "refunds"}
NET = {
    "kind": "metric",
    "key": "net_revenue",
    "title": "Net revenue",
    "synonyms": ["takings"],
    "source": "shop",
    "formula": "{gross_revenue} - {refunded}",
}


def term(key, title, body, **fields):
    return {"kind": "dictionary", "key": key, "title": title, "body": body, "source": "shop", **fields}


ACTIVE = term("active_customer", "Active customer", "Placed an order in the last 30 days.")


class Shop:
    def __init__(self, company, ddl=DDL):
        self.company = company
        self.admin, self.reviewer = company.api(company.admin), company.api(company.reviewer)
        self.editor, self.agent = company.api(company.editor), company.api(company.agent)
        self.define("shop", ddl)

    def define(self, source, ddl):
        self.admin.call("PUT", f"sources/{source}/ddl", {"dialect": "postgres", "ddl": ddl})
        self.company.run_jobs()

    def restrict(self, source, *members):
        """To a team of these members."""
        self.admin.call("PUT", "teams/insiders", {"members": [each.member.name for each in members]})
        self.admin.call("PUT", f"sources/{source}/access", {"teams": ["insiders"]})

    def propose(self, entry):
        return self.editor.call("POST", "proposals", entry)

    def approve(self, proposal):
        self.reviewer.call("POST", f"proposals/{proposal['id']}/approve", {"revision": proposal["revision"]})

    def publish(self, *entries, indexed=True):
        for entry in entries:
            self.approve(self.propose(entry))
        if indexed:
            self.company.run_jobs()

    def ask(self, question, **options):
        return self.agent.call("POST", "context", {"question": question, **options})


def keys(context):
    return [entry["key"] for entry in context["entries"]]


def tables(context):
    return [table["name"] for table in context["tables"]]


def codes(context):
    return [notice["code"] for notice in context["notices"]]
