version: "0.1.1"
semantic_model:
  - name: retail
    ai_context: Amounts are in euros.
    datasets:
      - name: sale
        source: orders
        primary_key: [id]
        description: One row for each order.
        ai_context:
          synonyms: [purchase]
        fields:
          - name: value
            description: Before refunds.
            expression:
              dialects: [{dialect: ANSI_SQL, expression: amount}]
          - name: doubled
            expression:
              dialects: [{dialect: ANSI_SQL, expression: amount + amount}]
          - name: ordered_at
            dimension: {is_time: true}
            expression:
              dialects: [{dialect: ANSI_SQL, expression: ordered_at}]
      - name: buyer
        source: customers
        primary_key: [id]
      - name: recent
        source: SELECT MAX(id) AS id FROM orders
    relationships:
      - {name: sale_to_buyer, from: sale, to: buyer, from_columns: [customer_id], to_columns: [id]}
    metrics:
      - name: sales
        description: All orders.
        ai_context:
          synonyms: [turnover]
        expression:
          dialects: [{dialect: ANSI_SQL, expression: SUM(sale.value)}]
      - name: sextupled
        expression:
          dialects: [{dialect: ANSI_SQL, expression: SUM(sale.doubled * 3)}]
      - name: german_sales
        expression:
          dialects: [{dialect: ANSI_SQL, expression: SUM(CASE WHEN buyer.country = 'DE' THEN sale.value END)}]
      - name: sales_per_buyer
        expression:
          dialects: [{dialect: ANSI_SQL, expression: SUM(sale.value) / COUNT(DISTINCT buyer.id)}]
      - name: cube_sales
        expression:
          dialects: [{dialect: MDX, expression: "[Measures].[Sales]"}]
      - name: sales_rank
        expression:
          dialects: [{dialect: ANSI_SQL, expression: RANK() OVER (ORDER BY SUM(sale.value))}]
    custom_extensions:
      - {vendor_name: DBT, data: "{}"}
