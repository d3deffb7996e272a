# A required filter, and what the check says of each query: nothing, an error, or a warning when it cannot tell.
- table: customers
  filter: is_test = FALSE
  passes:
    - SELECT count(*) FROM customers WHERE NOT is_test
    - SELECT count(*) FROM customers c WHERE c.is_test IS NOT TRUE AND country = 'USA'
    - SELECT count(*) FROM customers WHERE 0 = is_test
    - SELECT count(*) FROM customers WHERE is_test <> 1
    - SELECT count(*) FROM customers WHERE is_test = 'f'
    - SELECT count(*) FROM customers WHERE coalesce(is_test, FALSE) = FALSE
    - SELECT count(*) FROM customers WHERE is_test IS NULL OR NOT is_test
    - SELECT count(*) FROM customers WHERE NOT (is_test OR country = 'USA')
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id AND NOT c.is_test
    - WITH c AS (SELECT id, is_test AS fake FROM customers) SELECT count(*) FROM c WHERE NOT fake
    - SELECT count(*) FROM orders
    # These are about the excluded rows.
    - SELECT count(*) FROM customers WHERE is_test
    - SELECT is_test, count(*) FROM customers GROUP BY 1
    - SELECT count(*) FILTER (WHERE is_test) * 1.0 / count(*) FROM customers
    - SELECT sum(CASE WHEN is_test THEN 1 ELSE 0 END) FROM customers
    - SELECT sum(is_test::int) FROM customers
    - SELECT 1 FROM orders WHERE customer_id NOT IN (SELECT id FROM customers WHERE is_test)
  errors:
    - SELECT count(*) FROM customers
    - SELECT * FROM customers -- WHERE is_test = FALSE
    - SELECT name, is_test FROM customers ORDER BY is_test
    - SELECT count(*) FROM customers WHERE NOT is_test OR country = 'USA'
    - SELECT count(*) FROM customers WHERE is_test IS NOT NULL
    - SELECT 1 FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND NOT c.is_test
    - SELECT 1 FROM customers a JOIN customers b ON a.email = b.email WHERE NOT a.is_test
    - SELECT id FROM customers WHERE NOT is_test UNION SELECT id FROM customers
    - WITH c AS (SELECT * FROM customers) SELECT id FROM c WHERE NOT is_test UNION SELECT id FROM c
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT id FROM customers)
    - WITH g AS (SELECT is_test, count(*) AS n FROM customers GROUP BY 1) SELECT sum(n) FROM g
    - SELECT * FROM (SELECT * FROM customers ORDER BY id LIMIT 5) c WHERE NOT is_test
    - SELECT * FROM (SELECT is_test, count(*) OVER () AS n FROM customers) c WHERE NOT is_test
  warns:
    - SELECT 1 FROM (SELECT is_test FROM customers UNION ALL SELECT TRUE) c WHERE NOT is_test
    - SELECT 1 FROM customers WHERE id NOT IN (SELECT id FROM customers WHERE is_test)
- table: orders
  filter: status NOT IN ('cancelled', 'draft') AND total > 0
  passes:
    - SELECT 1 FROM orders WHERE status = 'paid' AND total BETWEEN 5 AND 9
    - SELECT 1 FROM orders WHERE status <> 'draft' AND status != 'cancelled' AND 1 <= total
    - SELECT 1 FROM orders WHERE status = 'cancelled' AND total > 0
  errors:
    - SELECT 1 FROM orders WHERE status <> 'draft' AND total > 0
    - SELECT 1 FROM orders WHERE status = 'paid' AND total >= 0
    - SELECT 1 FROM orders WHERE status = 'cancelled'
  warns:
    - SELECT 1 FROM orders WHERE lower(status) = 'paid' AND total > 0
- table: customers
  filter: deleted_at IS NULL AND email NOT LIKE '%@example.com'
  passes:
    - SELECT 1 FROM customers c WHERE NOT (c.email LIKE '%@example.com') AND c.deleted_at IS NULL
    - SELECT 1 FROM customers WHERE email LIKE '%@example.com' AND deleted_at IS NOT NULL
    - SELECT 1 FROM customers WHERE email NOT LIKE '%@example.com' AND deleted_at > '2024-01-01'
  errors:
    - SELECT 1 FROM customers WHERE email NOT LIKE '%@example.com'
    - SELECT date(deleted_at), count(*) FROM customers WHERE deleted_at IS NULL GROUP BY 1
- table: orders
  filter: NOT customers.is_test
  passes:
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.is_test = FALSE
    - SELECT sum(total) FROM orders o JOIN (SELECT id FROM customers WHERE NOT is_test) c ON c.id = o.customer_id
    - SELECT sum(total) FROM orders WHERE customer_id NOT IN (SELECT id FROM customers WHERE is_test)
    - SELECT 1 FROM orders o LEFT JOIN (SELECT id FROM customers WHERE is_test) c ON c.id = o.customer_id WHERE c.id IS NULL
    - SELECT 1 FROM (SELECT id FROM customers WHERE NOT is_test) c LEFT JOIN orders o ON c.id = o.customer_id
    - SELECT 1 FROM orders JOIN (SELECT id AS customer_id FROM customers WHERE NOT is_test) c USING (customer_id)
    - SELECT 1 FROM orders o, LATERAL (SELECT 1 FROM customers c WHERE c.id = o.customer_id AND NOT is_test) x
    - SELECT (SELECT sum(total) FROM orders WHERE customer_id = c.id) FROM customers c WHERE NOT is_test
    - SELECT 1 FROM customers WHERE NOT is_test AND id IN (SELECT customer_id FROM orders)
    - SELECT (SELECT sum(total) FROM orders WHERE customer_id = v.customer_id) FROM visits v JOIN customers c ON c.id = v.customer_id WHERE NOT is_test
    - SELECT customer_id FROM orders EXCEPT SELECT id FROM customers WHERE is_test
    - SELECT 1 FROM orders WHERE customer_id = ANY(ARRAY(SELECT id FROM customers WHERE NOT is_test))
    - SELECT 1 FROM orders o WHERE customer_id IS NULL OR EXISTS (SELECT 1 FROM customers c WHERE c.id = o.customer_id AND NOT is_test)
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT c.id FROM products CROSS JOIN (SELECT id FROM customers WHERE NOT is_test) c)
    - WITH RECURSIVE c AS (SELECT id FROM customers WHERE NOT is_test UNION SELECT id FROM c) SELECT 1 FROM orders JOIN c ON c.id = customer_id
    - SELECT 1 FROM orders WHERE customer_id IS NULL OR customer_id NOT IN (SELECT id FROM customers WHERE is_test)
    - SELECT 1 FROM orders WHERE (total > 9 AND customer_id IN (SELECT id FROM customers WHERE NOT is_test)) OR customer_id NOT IN (SELECT id FROM customers WHERE is_test)
    - SELECT 1 FROM orders WHERE NOT (total > 9 OR customer_id IN (SELECT id FROM customers WHERE is_test))
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE is_test)
    - SELECT 1 FROM orders o WHERE (SELECT count(*) FROM customers c WHERE c.id = o.customer_id AND is_test) = 0
    - SELECT 1 FROM (SELECT customer_id IN (SELECT id FROM customers WHERE is_test) AS fake FROM orders) o WHERE NOT fake
    - WITH c AS (SELECT id FROM customers WHERE NOT is_test) SELECT 1 FROM orders WHERE customer_id IN (SELECT id FROM c)
  warns:
    - SELECT count(*) FILTER (WHERE c.id > 0) FROM orders o LEFT JOIN (SELECT id FROM customers WHERE NOT is_test) c ON c.id = o.customer_id
  errors:
    - SELECT (SELECT sum(total) FROM orders) / (SELECT count(*) FROM customers WHERE NOT is_test)
    - SELECT sum(total) FROM orders o LEFT JOIN (SELECT id FROM customers WHERE NOT is_test) c ON c.id = o.customer_id
    - SELECT s / n FROM (SELECT sum(total) s FROM orders) a, (SELECT count(*) n FROM customers WHERE NOT is_test) b
    - SELECT sum(total) FROM orders
    - SELECT sum(total) FROM orders o JOIN customers c ON c.id = o.customer_id
    - SELECT sum(total) FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND NOT c.is_test
    - SELECT 1 FROM orders WHERE total > 9 OR customer_id IN (SELECT id FROM customers WHERE NOT is_test)
    - SELECT 1 FROM orders WHERE NOT (total > 9 AND customer_id IN (SELECT id FROM customers WHERE is_test))
    - SELECT 1 FROM orders WHERE paid_at IS NULL OR customer_id NOT IN (SELECT id FROM customers WHERE is_test)
    - SELECT 1 FROM orders o LEFT JOIN (SELECT id FROM customers WHERE NOT is_test) c ON c.id = o.customer_id WHERE c.id IS NOT NULL OR total > 9
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT customer_id FROM visits WHERE seen_at > now() OR customer_id IN (SELECT id FROM customers WHERE NOT is_test))
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE NOT is_test UNION SELECT customer_id FROM visits)
    - SELECT 1 FROM orders WHERE EXISTS (SELECT id FROM customers WHERE NOT is_test)
    - SELECT 1 FROM orders WHERE total > (SELECT avg(total) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE NOT is_test)
- table: orders
  filter: customer_id NOT IN (SELECT id FROM customers WHERE is_test)
  passes:
    - SELECT 1 FROM orders o WHERE o.customer_id NOT IN (SELECT t.id FROM customers t WHERE t.is_test)
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE NOT c.is_test
    - SELECT 1 FROM orders o WHERE NOT EXISTS (SELECT 1 FROM customers c WHERE c.id = o.customer_id AND is_test)
    - SELECT 1 FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND c.is_test WHERE c.id IS NULL
  warns:
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.is_test IS NOT NULL
  errors:
    - SELECT (SELECT sum(total) FROM orders) / (SELECT count(*) FROM customers WHERE NOT is_test)
    - SELECT 1 FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND NOT c.is_test
    - SELECT 1 FROM orders
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id
    - SELECT customer_id, sum(total) FROM orders WHERE customer_id > 5 GROUP BY 1
    - SELECT 1 FROM orders WHERE total > 9 OR customer_id NOT IN (SELECT id FROM customers WHERE is_test)
- table: orders
  filter: EXISTS (SELECT 1 FROM customers c WHERE c.id = orders.customer_id AND NOT c.is_test)
  passes:
    - SELECT 1 FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE NOT is_test)
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id WHERE NOT c.is_test
  errors:
    - SELECT 1 FROM orders o JOIN customers c ON c.id = o.customer_id
- table: orders
  filter: status <> 'cancelled'
  passes:
    - SELECT count(*) FILTER (WHERE status = 'cancelled') * 1.0 / count(*) FROM orders
    - SELECT count(*) FILTER (WHERE status <> 'cancelled') * 1.0 / count(*) FROM orders
    - SELECT avg(CASE WHEN status IN ('cancelled', 'refunded') THEN 1 ELSE 0 END) FROM orders
    - SELECT avg(CASE status WHEN 'cancelled' THEN 1 ELSE 0 END) FROM orders
    - SELECT sum(CASE WHEN status = 'paid' THEN total ELSE 0 END), count(*) FILTER (WHERE status = 'sent') FROM orders
    - SELECT sum(CASE WHEN status <> 'paid' THEN 0 ELSE total END) FROM orders
    - SELECT max(date(CASE WHEN status = 'paid' THEN paid_at END)) FROM orders
    - SELECT avg(total - CASE WHEN status = 'paid' THEN net_total END) FROM orders
    - SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FILTER (WHERE status = 'paid') FROM orders
    - SELECT sum(total * (status = 'paid')::int) FROM orders
    - SELECT count(DISTINCT c.id), sum(total) FILTER (WHERE status = 'paid') FROM customers c LEFT JOIN orders o ON o.customer_id = c.id
    - SELECT count(*) FILTER (WHERE status LIKE 'cancel%'), count(*) FROM orders
  errors:
    - SELECT sum(CASE WHEN status <> 'draft' THEN total END) FROM orders
    - SELECT sum(total), count(*) FILTER (WHERE status = 'refunded') FROM orders
    - SELECT sum(total - CASE WHEN status = 'refunded' THEN total ELSE 0 END) FROM orders
    - SELECT sum(CASE status WHEN 'refunded' THEN -total ELSE total END) FROM orders
# A number that is compared only with 0 and 1 may be a flag, or may have other values.
- table: items
  filter: quantity = 1
  passes:
    - SELECT 1 FROM items WHERE quantity IN (1)
    - SELECT 1 FROM items WHERE quantity = TRUE
    - SELECT 1 FROM items WHERE quantity = 0
  warns:
    - SELECT 1 FROM items WHERE quantity <> 0
  errors:
    - SELECT 1 FROM items WHERE quantity <> 2
