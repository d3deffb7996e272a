CREATE TABLE contacts (
    id INTEGER PRIMARY KEY,
    full_name TEXT NOT NULL,
    mobile TEXT NOT NULL UNIQUE,
    segment TEXT NOT NULL,
    created_at DATETIME NOT NULL
);
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    contact_id INTEGER NOT NULL REFERENCES contacts (id),
    topic TEXT NOT NULL,
    opened_at DATETIME NOT NULL,
    closed_at DATETIME
);
