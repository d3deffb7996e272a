# In the shop, customers.email is sensitive. Each list is by dialect, and `all` is for the four tested ones.
runs:
  all:
    - SELECT count(*) FROM customers
    - SELECT c.name, p.name FROM customers c, products p WHERE c.id IN (1, 2) ORDER BY c.name
    - SELECT name AS email FROM customers ORDER BY email
    - SELECT o.* FROM orders o JOIN customers c ON c.id = o.customer_id
    - SELECT id FROM orders o WHERE EXISTS (SELECT * FROM customers c WHERE c.id = o.customer_id)
    - WITH paid(id) AS (SELECT id FROM orders) SELECT * FROM paid JOIN refunds USING (id)
    - WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n
    - SELECT CAST(sum(total) AS DECIMAL(10, 2)), rank() OVER (ORDER BY status) FROM orders GROUP BY (status)
    - SELECT sum(total) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM orders;
    - "; SELECT 'it''s -- no comment' /* of email */ FROM customers -- email"
    - SELECT CASE WHEN (total > 1) THEN (1) ELSE (2) END, current_date FROM orders
    - SELECT name FROM names
    - SELECT id FROM contacts
    - SELECT count(*) FROM contacts
  postgres:
    - SELECT date_trunc('month', created_at AT TIME ZONE 'UTC'), extract(year FROM paid_at) FROM orders
    - SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), count(*) FILTER (WHERE total > 1) FROM orders
    - SELECT t.n FROM generate_series(1, 3) AS t(n) ORDER BY 1 DESC NULLS LAST FETCH FIRST 2 ROWS ONLY
    - SELECT e.key, '{"a":1}'::jsonb ->> 'a' FROM jsonb_each('{"a":1}') e
    - SELECT id FROM orders WHERE created_at > now() - INTERVAL '1 day' AND status = ANY (ARRAY['paid'])
    - SELECT DISTINCT ON (status) status, total::double precision FROM orders
    - SELECT * FROM (VALUES (1, 'a')) v(n, t)
  duckdb:
    - SELECT * EXCLUDE (email) FROM customers
    - SELECT list_transform([1, 2], lambda x:x + 1), date_diff('day', created_at, paid_at) FROM orders
    - SELECT status FROM orders QUALIFY row_number() OVER () = 1
  sqlite:
    - SELECT strftime('%Y', created_at), julianday(paid_at), datetime('now') FROM orders
    - SELECT id FROM orders WHERE status = 'PAID' COLLATE NOCASE
  mysql:
    - SELECT timestampdiff(DAY, created_at, paid_at), date_add(paid_at, INTERVAL 1 MONTH) FROM orders
    - SELECT group_concat(status ORDER BY id SEPARATOR ', '), CAST(max(id) AS UNSIGNED) FROM orders
    - SELECT 1 FROM dual

sensitive-column:
  all:
    - SELECT email FROM customers
    - SELECT * FROM customers
    - SELECT c.* FROM customers c
    - SELECT count(*) FROM customers WHERE email LIKE 'a%'
    - SELECT id FROM customers ORDER BY email
    - SELECT count(*) FROM customers GROUP BY email
    - SELECT rank() OVER (ORDER BY email) FROM customers
    - WITH c AS (SELECT * FROM customers) SELECT id FROM c
    - WITH c(a, b, x, d, e, f) AS (SELECT * FROM customers) SELECT x FROM c
    - SELECT count(*) FROM (SELECT DISTINCT * FROM customers) c
    - SELECT name FROM products UNION SELECT email FROM customers
    - SELECT (SELECT max(email) FROM products) FROM customers
    - SELECT id FROM customers JOIN (SELECT 'a' AS email) x USING (email)
    - SELECT id FROM customers NATURAL JOIN (SELECT 'a' AS email) x
    - SELECT address FROM contacts
    - SELECT * FROM contacts
    - SELECT shouted FROM loud_contacts
    - SELECT count(*) FROM staff
    - SELECT email FROM everyone
  postgres:
    - SELECT c FROM customers c
    - SELECT to_json(customers) FROM customers
    - SELECT (c).email FROM customers c
    - SELECT count(c.*) FROM customers c
    - SELECT x FROM customers AS c(a, b, x)
    - SELECT j.* FROM (customers JOIN products USING (id)) AS j
    - SELECT to_json(j) FROM (products JOIN customers USING (id)) AS j
    - SELECT x FROM (customers CROSS JOIN products) AS j(a, b, x)
    - SELECT k FROM ((customers CROSS JOIN visits) AS j CROSS JOIN items) AS k
    - SELECT (SELECT email FROM generate_series(1, 1)) FROM customers
    - SELECT c::text FROM customers c, generate_series(1, 1)
    - SELECT date_trunc(email, now()) FROM customers
    - (SELECT id FROM customers) ORDER BY email
  duckdb:
    - "SELECT #3 FROM customers"
    - FROM customers
    - SELECT j.email FROM (customers JOIN products USING (id)) AS j
    - SELECT c['email'] FROM customers c
    - SELECT lower(email -> 'a') FROM customers
    - SELECT * RENAME (email AS x) FROM customers
    - SELECT * EXCLUDE (a.email) FROM customers a, customers b
    - SELECT * EXCLUDE (email) REPLACE (email AS name) FROM customers

unknown-function:
  all:
    - SELECT my_function(id) FROM orders
    - SELECT util.lower(status) FROM orders
  postgres:
    - SELECT pg_read_file('notes.txt')
    - SELECT query_to_xml('SELECT 1', true, true, '')
    - SELECT current_setting('port')
    - SELECT "pg_sleep"(1)
    - SELECT current_user
  duckdb:
    - SELECT * FROM orders PIVOT (count(*) FOR status IN ('paid'))
    - SELECT * FROM read_csv('notes.csv')
    - SELECT * FROM query('SELECT 1')
    - SELECT * FROM duckdb_tables()
    - SELECT COLUMNS('.*') FROM orders
  sqlite:
    - SELECT * FROM pragma_table_info('orders')
  mysql:
    - SELECT load_file('notes.txt')
    - SELECT sleep(1)

unknown-table:
  all:
    - SELECT * FROM information_schema.tables
    - SELECT * FROM hidden
    - SELECT * FROM elsewhere.orders
  postgres: [SELECT * FROM pg_stats]
  duckdb: [SELECT * FROM 'notes.csv']
  sqlite: [SELECT * FROM sqlite_master]

unknown-column:
  sqlite: ['SELECT id FROM orders WHERE status = "paid"']

not-followed:
  all:
    - SELECT id FROM orders UNION SELECT 1 LIMIT (SELECT count(*) FROM hidden)
    - WITH RECURSIVE hidden AS (SELECT * FROM hidden UNION ALL SELECT 1) SELECT * FROM hidden
  postgres:
    - SELECT 'orders'::regclass
    - SELECT (1).abs
    - SELECT (status).length FROM orders
    - SELECT n.abs FROM generate_series(1, 1) n
    - SELECT NULL::hidden
  duckdb:
    - SELECT * FROM (SUMMARIZE orders) s
    - SELECT * FROM orders o, o.hidden
    - WITH RECURSIVE hidden(n) AS (SELECT 1 UNION SELECT n FROM hidden UNION SELECT 2) SELECT * FROM hidden
  sqlite:
    - SELECT orders.'id' FROM orders
    - SELECT id FROM orders WHERE id IN status
  mysql:
    - SELECT @@port
    - SELECT /*+ MAX_EXECUTION_TIME(0) */ id FROM orders
    - WITH Hidden AS (SELECT 1) SELECT * FROM hidden
