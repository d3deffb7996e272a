select
    o.id as order_id,
    o.customer_id,
    c.email as contact,
    o.ordered_on,
    o.status,
    o.cents / 100 as amount
from {{ ref('raw_orders') }} as o
join {{ ref('customers') }} as c on c.customer_id = o.customer_id
{% if target.name == 'dev' %}
where o.id <= 2
{% endif %}
