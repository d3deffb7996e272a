"""A made-up shop, its CRM, and what its data team knows about them."""
