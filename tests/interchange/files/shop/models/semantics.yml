semantic_models:
- name: orders
  model: ref('orders')
  defaults: {agg_time_dimension: ordered_at}
  entities:
  - {name: order_id, type: primary, expr: id}
  - {name: customer, type: foreign, expr: customer_id}
  dimensions:
  - name: ordered_at
    type: time
    type_params: {time_granularity: day}
  - {name: status, type: categorical}
  - {name: is_large, type: categorical, expr: amount >= 50}
  measures:
  - {name: revenue, agg: sum, expr: amount, create_metric: true}
  - {name: order_count, agg: count, expr: id, create_metric: true}
  - {name: buyers, agg: count_distinct, expr: customer_id, create_metric: true}
  - {name: median_order, agg: median, expr: amount, create_metric: true}
  - name: p90
    agg: percentile
    expr: amount
    agg_params: {percentile: 0.9, use_discrete_percentile: true}
    create_metric: true
  - {name: large_orders, agg: sum_boolean, expr: amount >= 50, create_metric: true}
  - name: last_amount
    agg: sum
    expr: amount
    create_metric: true
    non_additive_dimension:
      name: ordered_at
      window_choice: max
      window_groupings: [customer]
- name: customers
  model: ref('customers')
  entities:
  - {name: customer, type: primary, expr: id}
  dimensions:
  - {name: country, type: categorical}
  - {name: is_gold, type: categorical, expr: tier = 'gold'}

metrics:
- name: german_revenue
  label: German revenue
  type: simple
  type_params: {measure: revenue}
  filter: '{{ Dimension(''customer__country'') }} = ''DE'''
- name: not_gold
  label: Not gold
  type: simple
  type_params:
    measure: {name: revenue, filter: 'not {{ Dimension(''customer__is_gold'') }}'}
- name: late
  label: Late
  type: simple
  type_params: {measure: revenue}
  filter: ['{{ TimeDimension(''metric_time'', ''month'') }} > ''2027-01-01''', '{{ Entity(''customer'') }} < 9']
- name: aov
  label: AOV
  type: ratio
  type_params: {numerator: revenue, denominator: order_count}
  filter: '{{ Dimension(''order_id__status'') }} = ''paid'''
- name: large_share
  label: Large share
  type: ratio
  type_params:
    numerator: {name: revenue, alias: big, filter: '{{ Dimension(''order_id__is_large'') }}'}
    denominator: revenue
- name: growth
  label: Growth
  type: derived
  type_params:
    expr: revenue - before
    metrics:
    - revenue
    - {name: revenue, alias: before, offset_window: 1 month}
- name: weekly
  label: Weekly
  type: cumulative
  type_params:
    measure: revenue
    cumulative_type_params: {window: 7 days}
- name: mtd
  label: MTD
  type: cumulative
  type_params:
    measure: revenue
    cumulative_type_params: {grain_to_date: month, period_agg: last}
- name: lifetime
  label: Lifetime
  type: cumulative
  type_params: {measure: revenue}
- name: repeat
  label: Repeat
  type: conversion
  type_params:
    conversion_type_params: {entity: customer, base_measure: order_count, conversion_measure: order_count}
