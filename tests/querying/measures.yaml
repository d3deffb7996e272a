# Queries of the shop in tests/knowledge/test_dimensions.py, with their rows or with part of their refusal.
rows:
  - sql: SELECT MEASURE(revenue)
    gives: [[1225]]
  - sql: SELECT size_band, MEASURE(revenue) FROM orders GROUP BY 1
    gives: [['small', 25], ['medium', 300], ['large', 900]]
  - sql: SELECT size_band AS s, MEASURE(net) n FROM orders o WHERE enterprise GROUP BY s ORDER BY s DESC
    gives: [['large', 900], ['medium', 270]]
  - sql: SELECT MEASURE(revenue) / MEASURE(buyers) FROM orders
    gives: [[612.5]]
  - sql: SELECT MEASURE(revenue) FROM orders WHERE NOT enterprise OR customers.country IN ('FR')
    gives: [[25]]
  - sql: SELECT MEASURE(revenue) FROM orders WHERE total > 10 AND (size_band = 'small' OR valuable)
    gives: [[1220]]
  - sql: SELECT country, MEASURE(revenue), MEASURE(refunded) FROM customers WHERE country <> 'FR' GROUP BY country
    gives: [['DE', 1200, 30]]
  - sql: SELECT c.plan, MEASURE(net) FROM orders LEFT JOIN customers c ON c.id = customer_id GROUP BY 1 HAVING MEASURE(revenue) > 10 ORDER BY 2
    gives: [['basic', 20], ['enterprise', 1170]]
  - sql: SELECT MEASURE(revenue) FROM customers c JOIN orders o ON c.id = o.customer_id WHERE c.country = 'DE'
    gives: [[1200]]
  - sql: SELECT CASE WHEN total > 100 THEN 1 ELSE 0 END AS big, MEASURE(buyers), count(*) FROM orders GROUP BY big
    gives: [[0, 1, 2], [1, 1, 2]]
  - sql: SELECT DATE_TRUNC('month', placed_at), MEASURE(net) FROM orders WHERE placed_at >= '2024-01-01' GROUP BY 1
    gives: [['2024-01-01', 320], ['2024-02-01', -25]]
  - sql: SELECT DATE_TRUNC('year', metric_time) y, MEASURE(revenue), MEASURE(refunded) FROM orders GROUP BY y
    gives: [['2023-01-01', 900, 0], ['2024-01-01', 325, 30]]
  - sql: SELECT DATE_TRUNC('month', placed_at), MEASURE(revenue_so_far) FROM orders WHERE DATE(placed_at) BETWEEN '2024-01-01' AND '2024-02-29' GROUP BY 1
    gives: [['2024-01-01', 1220], ['2024-02-01', 1225]]
  - sql: SELECT MEASURE(net) FROM orders WHERE placed_at < '2023-06-01' OR placed_at >= '2024-02-02'
    gives: [[870]]
  - sql: SELECT tier, RANK() OVER (ORDER BY MEASURE(revenue) DESC) FROM orders WHERE tier IS NOT NULL GROUP BY tier ORDER BY 2
    gives: [['top', 1], ['rest', 2]]
  - sql: SELECT MEASURE(revenue) / SUM(MEASURE(revenue)) OVER () FROM orders WHERE enterprise GROUP BY id ORDER BY 1
    gives: [[0.25], [0.75]]
  - sql: WITH results AS (SELECT customer_id AS who, MEASURE(revenue) AS r FROM orders GROUP BY 1) SELECT MEASURE(refunded), (SELECT max(r) FROM results) FROM orders WHERE customer_id IN (SELECT who FROM results WHERE r > 100)
    gives: [[30, 1200]]
  - sql: WITH customers AS (SELECT 1 AS id) SELECT MEASURE(big_revenue) FROM orders
    gives: [[300]]
  - sql: SELECT MEASURE(revenue) FROM orders UNION ALL SELECT MEASURE(refunded) FROM refunds ORDER BY 1
    gives: [[30], [1225]]
  - sql: SELECT size_band, count(*) FROM orders GROUP BY size_band ORDER BY size_band
    gives: [['small', 2], ['medium', 1], ['large', 1]]
  - sql: SELECT o.id FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.valuable AND market = 'DE' ORDER BY 1
    gives: [[1], [2]]
  - sql: SELECT id FROM customers WHERE NOT enterprise ORDER BY id
    gives: [[2], [3]]
  - sql: SELECT MEASURE(revenue) FROM orders o WHERE EXISTS (SELECT 1 FROM refunds r WHERE r.order_id = o.id AND amount > 1)
    gives: [[300]]
  - sql: SELECT MEASURE(refunded) FROM orders WHERE EXISTS (SELECT 1 FROM (SELECT 2 AS k) t WHERE k = id)
    gives: [[30]]
  - sql: SELECT MEASURE(revenue) FROM orders o WHERE NOT EXISTS (SELECT * FROM orders later WHERE o.id = later.customer_id)
    gives: [[25]]
  - sql: SELECT MEASURE(revenue) FROM orders WHERE customer_id IN (SELECT customer_id FROM orders GROUP BY 1 HAVING MEASURE(revenue) > 100)
    gives: [[1200]]
  - sql: SELECT MEASURE(revenue) FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE valuable)
    gives: [[1200]]
  - sql: SELECT NOT enterprise AS other, MEASURE(revenue) FROM orders WHERE other IS NULL GROUP BY 1
    gives: []
  - sql: SELECT size_band, MEASURE(revenue) FROM orders GROUP BY 1 ORDER BY revenue DESC LIMIT 1
    gives: [['large', 900]]
  - sql: WITH m AS (SELECT id AS tier, MEASURE(revenue) AS r FROM orders GROUP BY 1) SELECT * FROM m ORDER BY tier LIMIT 1
    gives: [[1, 900]]
  - sql: SELECT MAX(MEASURE(revenue) / MEASURE(buyers)) OVER () FROM orders
    gives: [[612.5]]
  - sql: SELECT MEASURE(revenue) / (SELECT MEASURE(revenue) FROM orders WHERE enterprise) FROM orders WHERE id = 2
    gives: [[0.25]]
  - sql: SELECT SIZE_BAND, MEASURE(REVENUE) FROM orders WHERE ENTERPRISE GROUP BY SIZE_BAND ORDER BY MEASURE(Revenue)
    gives: [['medium', 300], ['large', 900]]
  - sql: SELECT size_band, SUM(MEASURE(revenue)) OVER (ORDER BY size_band) FROM orders GROUP BY 1
    gives: [['small', 25], ['medium', 325], ['large', 1225]]
  - sql: WITH m AS (SELECT size_band AS s, MEASURE(revenue) AS r FROM orders GROUP BY 1) SELECT s, LAG(r) OVER (ORDER BY s) FROM m ORDER BY s
    gives: [['small', null], ['medium', 25], ['large', 300]]
refused:
  - sql: SELECT count(*) FROM orders WHERE enterprise
    gives: enterprise is a segment of customers
  - sql: SELECT id, (SELECT MEASURE(revenue) FROM orders WHERE customer_id = customers.id) FROM customers
    gives: cannot read customers.id from the query around it
  - sql: SELECT MEASURE(revenue) FROM orders o WHERE EXISTS (SELECT 1 FROM refunds WHERE order_id = o.id AND amount = o.total)
    gives: IN (SELECT
  - sql: SELECT MEASURE(revenue) FROM orders o WHERE EXISTS (SELECT count(*) FROM refunds WHERE order_id = o.id)
    gives: IN (SELECT
  - sql: WITH customers AS (SELECT 2 AS id) SELECT MEASURE(revenue) FROM orders WHERE customer_id IN (SELECT id FROM customers)
    gives: Rename it
  - sql: SELECT MEASURE(revenue) FROM orders JOIN customers c ON c.id = customer_id WHERE c.enterprise = FALSE
    gives: drops the rows of orders
  - sql: SELECT c.id, MEASURE(revenue) FROM customers c LEFT JOIN orders ON c.id = customer_id WHERE country = 'DE' GROUP BY 1
    gives: cannot keep the rows of customers
  - sql: SELECT MEASURE(revenue) AS r FROM orders WHERE r > 100
    gives: HAVING
  - sql: SELECT MEASURE(revenue) OVER () FROM orders
    gives: no OVER or FILTER
  - sql: SELECT MEASURE(revenue) FROM orders WHERE total > ?
    gives: has a parameter
  - sql: SELECT MEASURE(revenue) FROM orders JOIN customers c ON c.id = customer_id
    gives: drops the rows of orders
  - sql: SELECT MEASURE(revenue) FROM orders o LEFT JOIN refunds r ON r.order_id = o.id
    gives: refunds
  - sql: SELECT MEASURE(revenue) FROM refunds r LEFT JOIN orders o ON r.order_id = o.id
    gives: would repeat or drop
  - sql: SELECT MEASURE(revenue) FROM orders o LEFT JOIN customers c ON c.id = o.id
    gives: not a known many-to-one
  - sql: SELECT MEASURE(revenue) FROM orders LEFT JOIN customers c ON c.id = customer_id AND plan = 'a'
    gives: not a known
  - sql: SELECT MEASURE(revenue) FROM orders, customers
    gives: could change the figures
  - sql: SELECT MEASURE(revenue) FROM refunds
    gives: Write FROM orders
  - sql: SELECT MEASURE(revenue) FROM (SELECT * FROM orders LIMIT 1) o
    gives: no subquery or CTE
  - sql: WITH orders AS (SELECT 1 AS total) SELECT MEASURE(revenue) FROM orders
    gives: no subquery or CTE
  - sql: SELECT refunds.amount, MEASURE(revenue) FROM orders GROUP BY 1
    gives: would fan out
  - sql: SELECT total, MEASURE(revenue) FROM orders
    gives: is not grouped
  - sql: SELECT SUM(MEASURE(revenue)) FROM orders
    gives: already aggregated
  - sql: SELECT 1 FROM orders WHERE MEASURE(revenue) > 1
    gives: HAVING
  - sql: SELECT MEASURE(revenu) FROM orders
    gives: Did you mean revenue
  - sql: SELECT MEASURE(size_band) FROM orders
    gives: not a metric
  - sql: SELECT MEASURE(revenue + 1) FROM orders
    gives: one metric's key
  - sql: SELECT MEASURE(revenue) FROM orders WHERE totl > 1
    gives: Did you mean total
  - sql: SELECT DATE_TRUNC('month', placed_at), MEASURE(revenue), MEASURE(refunded) FROM orders GROUP BY 1
    gives: metric_time
  - sql: SELECT strftime('%m', placed_at), MEASURE(revenue_so_far) FROM orders GROUP BY 1
    gives: DATE_TRUNC
  - sql: SELECT MEASURE(revenue_so_far) FROM orders WHERE placed_at > datetime('now')
    gives: would cut off
