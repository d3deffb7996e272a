# dbt's newer form, with semantic models and metrics under models.
models:
  - name: orders
    semantic_model: {enabled: true}
    agg_time_dimension: ordered_at
    columns:
      - {name: id, entity: {type: primary, name: order_id}}
      - {name: customer_id, entity: {type: foreign, name: customer}}
      - {name: ordered_at, granularity: day, dimension: time}
      - {name: status, dimension: categorical}
    derived_semantics:
      dimensions:
        - {name: is_large, type: categorical, expr: amount >= 50}
    metrics:
      - {name: revenue, type: simple, agg: sum, expr: amount}
      - {name: order_count, type: simple, agg: count, expr: id}
      - {name: p90, type: simple, agg: percentile, percentile: 0.9, percentile_type: discrete, expr: amount}
      - name: german_revenue
        type: simple
        agg: sum
        expr: amount
        filter: "{{ Dimension('customer__country') }} = 'DE'"
      - name: last_amount
        type: simple
        agg: sum
        expr: amount
        non_additive_dimension: {name: ordered_at, window_agg: max, group_by: [customer]}
  - name: customers
    semantic_model: true
    columns:
      - {name: id, entity: {type: primary, name: customer}}
      - {name: country, dimension: {type: categorical}}

metrics:
  - name: aov
    type: ratio
    numerator: revenue
    denominator: order_count
    filter: "{{ Dimension('order_id__status') }} = 'paid'"
  - name: large_share
    type: ratio
    numerator: {name: revenue, alias: big, filter: "{{ Dimension('order_id__is_large') }}"}
    denominator: revenue
  - name: growth
    type: derived
    expr: revenue - before
    input_metrics: [revenue, {name: revenue, alias: before, offset_window: 1 month}]
  - {name: weekly, type: cumulative, input_metric: revenue, window: 7 days}
  - {name: lifetime, type: cumulative, input_metric: revenue}
