"""Named copies of a source, such as dev or a pull request's schema."""
