CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name VARCHAR NOT NULL,
    email VARCHAR NOT NULL,
    phone VARCHAR NOT NULL UNIQUE,
    country VARCHAR NOT NULL,
    is_test BOOLEAN NOT NULL,
    signed_up_at TIMESTAMP NOT NULL
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name VARCHAR NOT NULL,
    category VARCHAR NOT NULL,
    list_price DECIMAL(10, 2) NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    amount DECIMAL(10, 2) NOT NULL,
    created_at TIMESTAMP NOT NULL
);
CREATE TABLE orders_v2 (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    status VARCHAR NOT NULL,
    channel VARCHAR NOT NULL,
    amount DECIMAL(10, 2) NOT NULL,
    placed_at TIMESTAMP NOT NULL
);
CREATE TABLE order_items (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES orders_v2 (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    unit_price DECIMAL(10, 2) NOT NULL
);
CREATE TABLE refunds (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES orders_v2 (id),
    reason VARCHAR NOT NULL,
    amount DECIMAL(10, 2) NOT NULL,
    refunded_at TIMESTAMP NOT NULL
);
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    device VARCHAR NOT NULL,
    is_bot BOOLEAN NOT NULL,
    started_at TIMESTAMP NOT NULL
);
CREATE TABLE subscription_snapshots (
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    snapshot_date DATE NOT NULL,
    plan VARCHAR NOT NULL,
    monthly_fee DECIMAL(10, 2) NOT NULL,
    PRIMARY KEY (customer_id, snapshot_date)
);
-- It declares no key to products, so that join has to be inferred.
CREATE TABLE product_ratings (
    id INTEGER PRIMARY KEY,
    product_id INTEGER NOT NULL,
    stars INTEGER NOT NULL,
    rated_at TIMESTAMP NOT NULL
);
