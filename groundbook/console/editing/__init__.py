"""The form for an entry of any kind, made from that kind's schema."""
