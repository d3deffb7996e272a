semantic_models:
  - name: orders
    model: ref('orders')
    defaults: {agg_time_dimension: ordered_on}
    entities:
      - {name: order, type: primary, expr: order_id}
    dimensions:
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
      - {name: status, type: categorical}
    measures:
      - {name: order_total, agg: sum, expr: amount}
      - {name: order_rows, agg: count, expr: order_id}

metrics:
  - name: revenue
    label: Revenue
    type: simple
    type_params:
      measure: {name: order_total}
    filter: "{{ Dimension('order__status') }} <> 'cancelled'"
  - name: order_count
    label: Order count
    type: simple
    type_params:
      measure: {name: order_rows}
  - name: revenue_per_order
    label: Revenue per order
    type: ratio
    type_params: {numerator: revenue, denominator: order_count}
