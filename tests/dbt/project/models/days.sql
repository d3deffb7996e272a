select range::date as day from range(date '2026-01-01', date '2027-01-01', interval 1 day)
