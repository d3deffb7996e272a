# A rule, and what becomes of it in each query: applied, waived as the query is about its rows, or unclear.
- table: orders
  filter: status <> 'cancelled'
  applied:
    - SELECT sum(total) FROM orders
    - SELECT sum(total) FROM orders WHERE status = 'paid'
    - SELECT sum(total) FROM orders WHERE status <> 'draft'
    - SELECT sum(total) FROM orders WHERE upper(status) IN ('PAID', 'SENT')
    - SELECT sum(total) FROM orders WHERE status LIKE 'pa%'
    - SELECT sum(total) FROM orders WHERE length(status) > 3
    - SELECT sum(total) FROM orders WHERE status IS NOT NULL
    - SELECT sum(total) FROM orders WHERE status IN (SELECT status FROM old_orders)
    - SELECT 1 FROM orders a JOIN orders b ON a.status = b.status
    - SELECT id, status FROM orders ORDER BY status
    - SELECT id, CASE WHEN status = 'cancelled' THEN 'no' ELSE 'yes' END FROM orders
    - SELECT count(DISTINCT status), count(status), max(status) FROM orders
    - SELECT avg(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) FROM orders
    - SELECT sum(CASE WHEN status = 'cancelled' THEN 0 ELSE total END) FROM orders
    - SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 1
    - SELECT id, status, count(*) FROM orders JOIN items ON order_id = id GROUP BY id, status
    - SELECT DISTINCT status FROM orders WHERE customer_id = 7
    - SELECT rank() OVER (PARTITION BY status ORDER BY total) FROM orders
    - WITH g AS (SELECT status, sum(total) AS s FROM orders GROUP BY 1) SELECT sum(s) FROM g
    - WITH g AS (SELECT sum(total) s, count(*) FILTER (WHERE status = 'cancelled') n FROM orders) SELECT s FROM g
    - WITH unused AS (SELECT 1 FROM orders WHERE status = 'cancelled') SELECT sum(total) FROM orders
    - SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.status IS NULL
    - SELECT 1 FROM orders, old_orders WHERE old_orders.status = 'cancelled'
    - SELECT 1 FROM orders o, old_orders p WHERE o.id = 1 AND left(p.status, 6) = 'cancel' AND o.status > ''
    - SELECT 'cancelled' AS label, max(status) FROM orders
    - SELECT sum(total) FROM orders WHERE status <> 'sent' OR status IS NULL
    - SELECT sum(total) FROM orders WHERE status NOT IN ('sent', 'paid') OR status IS NULL
    - SELECT sum(total), count(*) FILTER (WHERE status IS NULL) FROM orders
    - SELECT sum(total) FROM orders WHERE status <> ALL(ARRAY['cancelled'])
    - SELECT sum(total) FROM orders WHERE status <> ALL('{cancelled}')
    - SELECT sum(total) FROM orders WHERE status !~ 'cancel'
    - SELECT sum(total) FROM orders WHERE status NOT IN (SELECT 'cancelled')
    - SELECT sum(total) FROM orders WHERE status NOT SIMILAR TO '%(cancelled|refunded)%'
    - SELECT sum(total) FROM orders WHERE replace(status, ' ', '') <> 'cancelled'
    - SELECT status FROM orders GROUP BY 1 ORDER BY count(*) DESC LIMIT 3
    # One read has the rule's filter, but the other is not the same with it left out.
    - SELECT (SELECT count(*) FROM orders), (SELECT count(*) FROM orders WHERE status <> 'cancelled')
    - SELECT (SELECT sum(total) FROM orders WHERE status <> 'cancelled') / (SELECT count(*) FROM orders)
    - SELECT (SELECT count(*) FROM orders WHERE status <> 'cancelled' AND total > 9) / (SELECT count(*) FROM orders)
    - SELECT (SELECT count(*) FROM orders WHERE total > 9) / (SELECT count(*) FROM orders WHERE status <> 'cancelled')
    - SELECT (SELECT count(*) FROM orders WHERE status = 'paid') / (SELECT count(*) FROM orders)
    - SELECT customer_id, count(*) / (SELECT count(*) FROM orders) FROM orders WHERE status <> 'cancelled' GROUP BY 1
    - SELECT id FROM orders WHERE id NOT IN (SELECT customer_id FROM orders WHERE status <> 'cancelled')
    - SELECT id FROM orders WHERE id NOT IN (SELECT id FROM orders WHERE status <> 'cancelled' ORDER BY total LIMIT 5)
    - SELECT id FROM orders a WHERE NOT EXISTS (SELECT 1 FROM orders b WHERE b.customer_id = a.customer_id AND b.id < a.id AND b.status <> 'cancelled')
  waived:
    - SELECT (SELECT count(*) FROM orders) - (SELECT count(*) FROM orders WHERE status <> 'cancelled')
    - SELECT count(*) - (SELECT count(*) FROM orders WHERE total > 9 AND status <> ALL(ARRAY['cancelled'])) FROM orders WHERE total > 9
    - SELECT 1 - 1.0 * (SELECT count(*) FROM orders WHERE status <> 'cancelled') / (SELECT count(*) FROM orders)
    - WITH a AS (SELECT customer_id, count(*) n FROM orders GROUP BY 1), k AS (SELECT customer_id, count(*) n FROM orders WHERE status <> 'cancelled' GROUP BY 1) SELECT (a.n - k.n) / a.n FROM a LEFT JOIN k ON a.customer_id = k.customer_id
    - SELECT id FROM orders EXCEPT SELECT id FROM orders WHERE status <> 'cancelled'
    - SELECT id FROM orders WHERE total > 9 AND id NOT IN (SELECT id FROM orders WHERE status <> 'cancelled')
    - SELECT id FROM orders a WHERE NOT EXISTS (SELECT 1 FROM orders b WHERE b.id = a.id AND b.status <> 'cancelled')
    - SELECT a.id FROM orders a LEFT JOIN orders b ON b.id = a.id AND b.status <> 'cancelled' WHERE b.id IS NULL
    - SELECT count(*) FILTER (WHERE status ~ '^cancel') FROM orders
    - SELECT count(*) FILTER (WHERE status = ANY('{cancelled}')) FROM orders
    - SELECT count(*) FILTER (WHERE status IS NULL) * 1.0 / count(*) FROM orders
    - WITH p AS (SELECT 'cancelled' AS s) SELECT count(*) FROM orders, p WHERE status = p.s
    - SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 100
    - SELECT DISTINCT status FROM orders ORDER BY 1 FETCH FIRST 50 ROWS ONLY
    - SELECT status FROM orders GROUP BY status
    - SELECT initcap(status), count(*) FROM orders GROUP BY 1
    - SELECT count(*) FROM orders WHERE status = 'cancelled'
    - SELECT count(*) FROM orders WHERE lower(trim(status)) = 'Cancelled'
    - SELECT count(*) FROM orders WHERE status ILIKE '%cancel%'
    - SELECT count(*) FROM orders WHERE status = ANY(ARRAY['cancelled', 'refunded'])
    - SELECT count(*) FROM orders WHERE status IN ('paid', 'cancelled')
    - SELECT count(*) FROM orders WHERE status = 'cancelled' OR total > 100
    - SELECT count(*) FROM orders WHERE status IS NULL
    - SELECT status, count(*) FROM orders GROUP BY status
    - SELECT DISTINCT status FROM orders
    - SELECT * FROM (SELECT status, count(*) AS n FROM orders GROUP BY 1) g ORDER BY n
    - SELECT status = 'cancelled', count(*) FROM orders GROUP BY 1
    - SELECT avg((status = 'cancelled')::int) FROM orders
    - SELECT count(*) FILTER (WHERE status <> 'cancelled') * 1.0 / count(*) FROM orders
    - SELECT sum(CASE status WHEN 'cancelled' THEN 1 END) OVER () FROM orders
    - SELECT customer_id FROM orders GROUP BY 1 HAVING sum(CASE WHEN status = 'cancelled' THEN 1 ELSE 0 END) > 2
    - WITH o AS (SELECT *, CASE WHEN status = 'cancelled' THEN 1 ELSE 0 END AS lost FROM orders) SELECT avg(lost) FROM o
    - WITH o AS (SELECT CASE WHEN status = 'cancelled' THEN 'lost' ELSE 'won' END AS fate FROM orders) SELECT count(*) FROM o WHERE fate = 'lost'
    - SELECT count(*) FROM (SELECT status FROM orders UNION ALL SELECT status FROM old_orders) o WHERE status = 'cancelled'
    - SELECT count(*) * 1.0 / (SELECT count(*) FROM orders) FROM orders WHERE status = 'cancelled'
    - WITH a AS (SELECT count(*) n FROM orders WHERE status = 'cancelled'), b AS (SELECT count(*) n FROM orders) SELECT a.n / b.n FROM a, b
    - SELECT name FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id AND status = 'cancelled')
    - SELECT count(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.status = 'cancelled'
    - SELECT (SELECT count(*) FROM orders WHERE status = 'paid'), (SELECT count(*) FROM orders WHERE status = 'cancelled')
  unclear:
    - SELECT sum(total) FROM orders WHERE customer_id IN (SELECT customer_id FROM orders WHERE status = 'cancelled')
    - SELECT count(*) FROM orders UNION ALL SELECT count(*) FROM orders WHERE status = 'cancelled'
    - SELECT count(*) FROM orders WHERE status ~ '^(canc|ref)'
    - SELECT sum(CASE WHEN left(status, 6) = 'cancel' THEN 1 ELSE 0 END) FROM orders
    - SELECT sum(CASE left(status, 6) WHEN 'cancel' THEN 1 END) FROM orders
    - SELECT sum(starts_with(status, 'cancel')::int) FROM orders
    - SELECT count(*) FILTER (WHERE left(status, 6) <> 'cancel') * 1.0 / count(*) FROM orders
    - SELECT count(*) - count(NULLIF(status, 'cancelled')) FROM orders
    - SELECT count(*) FROM orders WHERE position('cancel' IN status) <> 0
    - SELECT count(*) FROM orders WHERE status ILIKE ANY (ARRAY['%cancel%'])
    - SELECT count(*) FROM orders WHERE (status, customer_id) IN (('cancelled', 1))
    - WITH p AS (SELECT 'cancelled' AS s) SELECT count(*) FROM orders WHERE status = (SELECT s FROM p)
    - WITH bad (s) AS (VALUES ('cancelled'), ('refunded')) SELECT count(*) FROM orders WHERE status IN (SELECT s FROM bad)
    - SELECT count(*) FROM orders JOIN (SELECT 'cancelled' AS status) v USING (status)
    - SELECT s, count(id) FROM (VALUES ('paid'), ('cancelled')) v (s) LEFT JOIN orders ON status = s GROUP BY s
    - SELECT count(*) FROM orders, unnest(ARRAY['cancelled']) AS u (s) WHERE status = s
    - SELECT count(*) FROM (SELECT lead(status) OVER (ORDER BY id) AS later FROM orders) t WHERE later = 'cancelled'
    - SELECT count(*) FROM (SELECT lead(status) OVER (ORDER BY id) AS later FROM orders) t WHERE later <> 'cancelled'
    - SELECT count(*) FROM (SELECT (array_agg(status ORDER BY id))[1] AS s FROM orders GROUP BY customer_id) t WHERE s = 'cancelled'
    - SELECT 1 FROM customers c WHERE (SELECT status FROM orders WHERE customer_id = c.id ORDER BY id LIMIT 1) = 'cancelled'
    - SELECT 1 FROM customers c WHERE 'cancelled' IN (SELECT status FROM orders WHERE customer_id = c.id)
    - SELECT 1 FROM customers c WHERE 'cancelled' NOT IN (SELECT status FROM orders WHERE customer_id = c.id)
    - SELECT customer_id FROM orders GROUP BY 1 HAVING 'cancelled' = ANY(array_agg(status))
    - SELECT count(*) FROM (SELECT lower(status) AS s FROM orders UNION ALL SELECT name FROM customers) t WHERE s = 'cancelled'
    - SELECT count(*) FROM (orders CROSS JOIN products) AS j WHERE status = 'cancelled'
    - SELECT count(*) FROM orders WHERE left(status, 1) = 'c'
    - SELECT count(*) FROM orders JOIN (VALUES ('cancelled', 'Lost')) s (code, label) ON code = status WHERE label = 'Lost'
    - SELECT count(r.id) FROM orders o LEFT JOIN refunds r ON r.order_id = o.id AND o.status = 'cancelled'
- table: orders
  filter: status = 'paid'
  applied:
    - SELECT sum(total) FROM orders WHERE status <> 'cancelled'
    - SELECT sum(total) FILTER (WHERE status = 'paid') FROM orders
    - SELECT sum(total) FROM orders WHERE status LIKE 'p%'
    - SELECT sum(total) FROM orders WHERE status <> 'sent' OR status IS NULL
    - SELECT sum(total) FROM orders WHERE left(status, 3) <> 'ref'
  waived:
    - SELECT sum(total) FROM orders WHERE status <> 'paid'
    - SELECT sum(total) FROM orders WHERE status LIKE 'ref%'
    - SELECT avg(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) FROM orders
    - SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 3
  unclear:
    - SELECT sum(total) FROM orders WHERE status = 'open' OR total > 100
    - SELECT sum(total) FILTER (WHERE left(status, 3) = 'ref') FROM orders
    - SELECT sum(total) FROM orders WHERE left(status, 3) <> 'pai'
- table: orders
  filter: status IS NOT NULL
  applied:
    - SELECT sum(total) FROM orders WHERE status <> 'sent' OR status IS NULL
  waived:
    - SELECT sum(total) FROM orders WHERE status = 'sent' OR status IS NULL
- table: customers
  filter: country <> 'USA' # of three known values
  applied:
    - SELECT country, count(*) FROM customers GROUP BY 1 ORDER BY 2 DESC LIMIT 2
  waived:
    - SELECT country, count(*) FROM customers GROUP BY 1 ORDER BY 2 DESC LIMIT 3
- table: customers
  filter: is_test = FALSE
  applies_to: [orders]
  applied:
    - SELECT sum(total) FROM orders
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE NOT c.is_test
    - SELECT sum(total) FROM orders o LEFT JOIN customers c ON c.id = o.customer_id WHERE c.is_test IS NOT TRUE
    - WITH g AS (SELECT is_test, count(*) AS n FROM customers GROUP BY 1) SELECT sum(n) FROM g
    - SELECT * FROM (SELECT * FROM customers ORDER BY id LIMIT 5) c WHERE NOT is_test
    - SELECT DISTINCT * FROM customers
  waived:
    - SELECT count(*) FROM customers WHERE is_test
    - SELECT is_test, count(*) FROM customers GROUP BY 1 ORDER BY 2 LIMIT 100
    - SELECT avg(is_test::int) FROM customers
    - SELECT (SELECT count(*) FROM customers) - (SELECT count(*) FROM customers WHERE NOT is_test)
    - SELECT sum(total) - (SELECT sum(total) FROM orders o JOIN customers c ON c.id = customer_id WHERE NOT is_test) FROM orders
    - SELECT sum(total) - (SELECT sum(total) FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE NOT is_test)) FROM orders
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.is_test
    - SELECT c.is_test, sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id GROUP BY 1
    - SELECT sum(total) FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE is_test)
    - SELECT sum(total) FROM orders WHERE customer_id NOT IN (SELECT id FROM customers WHERE is_test)
    - SELECT sum(total) FROM orders WHERE customer_id NOT IN (SELECT id FROM customers WHERE NOT is_test)
    - SELECT 1 FROM customers c WHERE EXISTS (SELECT 1 FROM visits v WHERE v.customer_id = c.id AND c.is_test)
    # Without the test accounts there, their visits would pass the filter.
    - SELECT count(*) FROM visits v LEFT JOIN customers c ON c.id = v.customer_id WHERE c.is_test IS NOT TRUE
  unclear:
    - SELECT (SELECT sum(total) FROM orders), (SELECT count(*) FROM customers WHERE is_test)
    - SELECT count(*) FROM orders o WHERE (SELECT is_test FROM customers c WHERE c.id = o.customer_id)
- table: customers
  filter: deleted_at IS NULL AND email NOT LIKE '%@example.com'
  applied:
    - SELECT count(*) FROM customers WHERE email LIKE 'a%'
    - SELECT count(*) FROM customers WHERE email = 'ana@shop.test'
    - SELECT count(*) FROM customers WHERE email <> 'ana@example.com'
    - SELECT email, count(*) FROM customers GROUP BY 1
  waived:
    - SELECT count(*) FROM customers WHERE deleted_at > now() - INTERVAL '7 days' AND email NOT LIKE '%@example.com'
    - SELECT count(deleted_at), count(*) FROM customers WHERE email NOT LIKE '%@example.com'
    - SELECT count(*) FROM customers WHERE deleted_at IS NULL AND email = 'ana@example.com'
    - SELECT count(*) FROM customers WHERE deleted_at IS NULL AND email LIKE '%example.com'
  # Waiving the rule for one of its parts would drop the other.
  unclear:
    - SELECT count(*) FROM customers WHERE deleted_at IS NOT NULL
    - SELECT count(*) - (SELECT count(*) FROM customers WHERE deleted_at IS NULL) FROM customers
    - SELECT date_trunc('month', deleted_at), count(*) FROM customers GROUP BY 1
- table: orders
  filter: created_at >= '2020-01-01'
  applied:
    - SELECT sum(total) FROM orders WHERE created_at < '2021-01-01'
    - SELECT sum(total) FROM orders WHERE extract(year FROM created_at) = 2020
    - SELECT sum(total) FROM orders WHERE extract(month FROM created_at) = 3
    - SELECT date_trunc('year', created_at), min(created_at) FROM orders GROUP BY 1
  waived:
    - SELECT sum(total) FROM orders WHERE created_at::date BETWEEN '2019-01-01' AND '2019-12-31'
    - SELECT sum(total) FROM orders WHERE extract(year FROM created_at) = 2019
- table: orders
  filter: total > 0
  applied:
    - SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND total > 20 GROUP BY 1 HAVING sum(total) <> 2
- table: orders
  filter: id % 2 = 0
  applied:
    - SELECT c.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL
    - SELECT id, count(*) FROM orders WHERE id IN (1, 2, 3) GROUP BY id
- table: orders
  filter: NOT customers.is_test
  applied:
    - SELECT sum(total) FROM orders
    - SELECT (SELECT sum(total) FROM orders), (SELECT count(*) FROM customers WHERE is_test)
  waived:
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.is_test
    - SELECT sum(total) FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE is_test)
- table: orders
  filter: customer_id NOT IN (SELECT id FROM customers WHERE is_test)
  applied:
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE NOT c.is_test
    - SELECT customer_id, sum(total) FROM orders GROUP BY 1
  waived:
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.is_test
    - SELECT sum(total) FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE is_test)
