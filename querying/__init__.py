"""The one way from SQL or a metric request to rows: govern, check, run and audit."""
