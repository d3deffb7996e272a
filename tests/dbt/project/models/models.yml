models:
  - name: customers
    description: One row for each customer.
    columns:
      - name: customer_id
        data_tests: [unique]
      - name: email
        config:
          meta: {contains_pii: true}
  - name: orders
    description: One row for each order.
    columns:
      - name: order_id
        data_tests: [unique]
  - name: days
    time_spine: {standard_granularity_column: day}
    columns:
      - {name: day, granularity: day}
