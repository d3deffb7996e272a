# Copy this to .github/workflows/groundbook.yml in a dbt project. docs/pull-requests.md says what it needs.
name: Groundbook

on:
  pull_request:
  push:
    branches: [main]

env:
  GROUNDBOOK_SERVER: ${{ vars.GROUNDBOOK_SERVER }}
  GROUNDBOOK_PACKAGE: ${{ vars.GROUNDBOOK_PACKAGE }}
  SOURCE: shop

defaults:
  run:
    shell: bash

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    concurrency: groundbook-ci # pull requests share the ci schema
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt && pipx install "$GROUNDBOOK_PACKAGE"
      # Without a warehouse for CI, run `dbt parse` here, and leave out --environment.
      - run: dbt deps && dbt build --target ci
      - run: >-
          groundbook import target/manifest.json --server "$GROUNDBOOK_SERVER" --source "$SOURCE"
          --check --environment ci | tee groundbook.md
        env:
          GROUNDBOOK_TOKEN: ${{ secrets.GROUNDBOOK_READ_TOKEN }}
      - if: ${{ !cancelled() }}
        run: if [ -s groundbook.md ]; then gh pr comment "$NUMBER" --body-file groundbook.md; fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}

  import:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: groundbook-import
    environment: production # keep the token there, where a pull request cannot read it
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt && pipx install "$GROUNDBOOK_PACKAGE"
      - run: dbt deps && dbt build --target prod
      # Without --approve, the changes wait for review in Groundbook, and an editor's token will do.
      - run: >-
          groundbook import target/manifest.json --server "$GROUNDBOOK_SERVER" --source "$SOURCE"
          --commit "$GITHUB_SHA" --sync --approve --yes
        env:
          GROUNDBOOK_TOKEN: ${{ secrets.GROUNDBOOK_IMPORT_TOKEN }}
