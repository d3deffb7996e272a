# What the demo's data team has approved. $names are filled in with the dates of the generated rows.

- kind: metric
  key: gross_revenue
  title: Gross revenue
  body: What customers paid, before refunds. Cancelled orders and test accounts are left out.
  synonyms: [gross sales, GMV]
  source: shop
  table: orders_v2
  expression: SUM(amount)
  filters: ["status = 'paid'"]
  time_column: placed_at
  unit: USD

- kind: metric
  key: refunded_amount
  title: Refunded amount
  body: Money paid back. It counts on the day of the refund, not of the order.
  synonyms: [refunds, returns]
  source: shop
  table: refunds
  expression: SUM(amount)
  time_column: refunded_at
  unit: USD

- kind: metric
  key: net_revenue
  title: Net revenue
  body: Gross revenue less refunds. When someone says just "revenue", they mean this.
  synonyms: [revenue, net sales, turnover]
  source: shop
  formula: "{gross_revenue} - {refunded_amount}"
  unit: USD
  importance: 5

- kind: metric
  key: paid_orders
  title: Paid orders
  body: The number of orders that real customers paid for, whether or not they were refunded later.
  synonyms: [order count]
  source: shop
  table: orders_v2
  expression: COUNT(*)
  filters: ["status = 'paid'"]
  time_column: placed_at

- kind: metric
  key: average_order_value
  title: Average order value
  body: Gross revenue for each paid order.
  synonyms: [AOV, basket size]
  source: shop
  formula: "{gross_revenue} / {paid_orders}"
  unit: USD

- kind: metric
  key: refund_rate
  title: Refund rate
  body: A period's refunds as a share of its gross revenue. It compares amounts, not numbers of orders.
  synonyms: [return rate]
  source: shop
  formula: "100 * {refunded_amount} / {gross_revenue}"
  unit: "%"

- kind: metric
  key: net_revenue_ytd
  title: Year-to-date net revenue
  synonyms: [YTD revenue]
  source: shop
  formula: "{net_revenue}"
  to_date: year
  unit: USD

- kind: metric
  key: units_sold
  title: Units sold
  body: Items in paid orders. Use this, not revenue, for questions by product or category.
  source: shop
  table: order_items
  expression: SUM(quantity)
  filters: ["orders_v2.status = 'paid'"]
  time_column: orders_v2.placed_at

- kind: metric
  key: active_users
  title: Active users
  body: Customers with a session in the last 30 rolling days. It is not a count for a calendar month.
  synonyms: [MAU, monthly active users, active customers]
  source: shop
  table: sessions
  expression: COUNT(DISTINCT customer_id)
  filters: ["is_bot = FALSE"]
  time_column: started_at
  window: 30 days
  unit: users
  importance: 5

- kind: metric
  key: arr
  title: Annual recurring revenue
  body: Twelve times the monthly fees of the subscriptions in the latest weekly snapshot.
  synonyms: [ARR]
  source: shop
  table: subscription_snapshots
  expression: 12 * SUM(monthly_fee)
  time_column: snapshot_date
  balance: last
  unit: USD
  importance: 4

- kind: metric
  key: tickets_opened
  title: Support tickets opened
  synonyms: [support requests, complaints]
  source: crm
  table: tickets
  expression: COUNT(*)
  time_column: opened_at

- kind: dimension
  key: order_size
  title: Order size
  body: Small is under $50, and large is $150 or more, before refunds.
  synonyms: [size band, order size band]
  source: shop
  table: orders_v2
  expression: CASE WHEN amount < 50 THEN 'Small' WHEN amount < 150 THEN 'Medium' ELSE 'Large' END

- kind: dimension
  key: order_weekday
  title: Order weekday
  body: The day of the week on which an order was placed.
  synonyms: [day of the week]
  source: shop
  table: orders_v2
  expression: DAYNAME(placed_at)
  order: [Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday]

- kind: dimension
  key: sales_territory
  title: Sales territory
  body: The group of billing countries that a customer belongs to.
  synonyms: [continent]
  source: shop
  table: customers
  expression: |-
    CASE
      WHEN country IN ('USA', 'Canada') THEN 'Americas'
      WHEN country IN ('Germany', 'UK') THEN 'Europe'
      ELSE 'Rest of the world'
    END

- kind: segment
  key: high_value_customer
  title: High-value customers
  body: Customers who have brought in $1,000 or more of net revenue since they signed up.
  synonyms: [VIP customers, big spenders]
  source: shop
  table: customers
  expression: "{net_revenue} >= 1000"

- kind: segment
  key: repeat_customer
  title: Repeat customers
  body: Customers with two or more paid orders, however far apart.
  synonyms: [returning customers]
  source: shop
  table: customers
  expression: "{paid_orders} >= 2"

- kind: dictionary
  key: table.orders
  topic: table
  title: The old orders table
  body: It has had no new rows since $migrated, and cannot tell paid orders from cancelled ones.
  source: shop
  table: orders
  deprecated: true
  replaced_by: orders_v2

- kind: dictionary
  key: table.orders_v2
  topic: table
  title: Orders
  body: One row for each order since the shop opened. Only those with the status `paid` brought in money.
  synonyms: [purchases]
  source: shop
  table: orders_v2

- kind: dictionary
  key: table.customers
  topic: table
  title: Customers
  body: One row for each account, including those that never ordered. `country` is the billing country.
  synonyms: [accounts, shoppers]
  source: shop
  table: customers

- kind: dictionary
  key: column.orders_v2.amount
  topic: column
  title: Order amount
  body: Gross, in US dollars. A refund never lowers it; refunds are in `refunds`.
  source: shop
  table: orders_v2
  column: amount

- kind: dictionary
  key: column.customers.email
  topic: column
  title: Customer email address
  body: Personal data. Keep it out of answers.
  source: shop
  table: customers
  column: email
  sensitive: true

- kind: dictionary
  key: rule.test_accounts
  topic: rule
  title: Leave out test accounts
  body: QA places large orders from its own accounts, and they look like real ones.
  synonyms: [QA accounts, internal accounts]
  source: shop
  table: customers
  required_filter: is_test = FALSE
  applies_to: [orders_v2, order_items, refunds, sessions, subscription_snapshots]

- kind: dictionary
  key: policy.own_region
  topic: row-policy
  title: Regional managers see their own region
  body: A member's region is the billing countries that they manage.
  source: shop
  table: customers
  required_filter: country IN ({member.region})
  except_teams: [head-office]

- kind: dictionary
  key: join.contacts_customers
  topic: join
  title: CRM contacts match shop customers by phone
  body: The two systems number people separately, so their ids never match. About one customer in five has no contact.
  source: crm
  table: contacts
  join_columns: [mobile]
  to_source: shop
  to_table: customers
  to_columns: [phone]
  cardinality: one-to-one

- kind: dictionary
  key: convention.reporting
  topic: convention
  title: Reporting conventions
  body: Amounts are in US dollars and times in UTC. Weeks start on Monday. "Last month" is the last whole calendar month.
  pinned: true

- kind: dictionary
  key: source_of_truth
  topic: source-of-truth
  title: Which system is the source of truth
  body: |
    - Orders, refunds, subscriptions and sign-ups: `shop`.
    - Customer segments and support tickets: `crm`.
    - The number of customers: `shop.customers`, since the CRM lacks some.

- kind: dictionary
  key: case.faulty_grinders
  topic: case
  title: Why refunds spiked in $bad_month_name
  source: shop
  period_start: $bad_month
  period_end: $bad_month_end
  finding: A batch of hand grinders was faulty, and every order that held one was refunded in full.
  decision: The refunds stay in net revenue. Mention them when comparing with that month.
  explains: [refund_rate, net_revenue]

- kind: playbook
  key: playbook.revenue_drop
  title: Find out why revenue dropped
  source: shop
  steps:
    - Check that both periods are whole. A month in progress always looks like a drop.
    - Split net revenue into gross revenue and refunds.
    - If gross revenue fell, split it into paid orders and average order value, then by channel and country.
    - If refunds rose, group them by reason, and look for a past case.

- kind: playbook
  key: playbook.best_sellers
  title: Which products sell best?
  body: Add up order lines. Summing the order's amount here would count it once for each line.
  source: shop
  sql: |
    SELECT p.name, SUM(i.quantity) AS units, SUM(i.quantity * i.unit_price) AS sales
    FROM order_items AS i
    JOIN products AS p ON p.id = i.product_id
    JOIN orders_v2 AS o ON o.id = i.order_id
    JOIN customers AS c ON c.id = o.customer_id
    WHERE o.status = 'paid' AND c.is_test = FALSE
    GROUP BY p.name
    ORDER BY sales DESC

- kind: playbook
  key: playbook.spend_by_segment
  title: Compare spending by CRM segment
  steps:
    - In `shop`, get net revenue by `customers.phone`.
    - In `crm`, get `contacts.mobile` and `contacts.segment`.
    - Match the two on the phone number, outside the warehouses, and add up by segment.
    - Report customers with no contact as a segment of their own.
