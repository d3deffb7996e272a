"""Each module here brings its `urlpatterns`, and may bring `navigation`, a list of `NavItem`."""
