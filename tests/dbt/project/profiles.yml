bakery:
  target: prod
  outputs:
    prod: {type: duckdb, path: ../bakery.duckdb, schema: analytics}
    ci: {type: duckdb, path: ../bakery.duckdb, schema: pr_1}
    dev: {type: duckdb, path: ../dev/bakery.duckdb, schema: dev}
