# Copy this to .gitlab-ci.yml in a dbt project. docs/pull-requests.md says what it needs.
variables:
  SOURCE: shop

default:
  image: python:3.11
  before_script:
    - pip install -r requirements.txt pipx && PIPX_BIN_DIR=/usr/local/bin pipx install "$GROUNDBOOK_PACKAGE"

check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  resource_group: groundbook-ci # merge requests share the ci schema
  script:
    # Without a warehouse for CI, run `dbt parse` here, and leave out --environment.
    - dbt deps && dbt build --target ci
    - >-
      GROUNDBOOK_TOKEN="$GROUNDBOOK_READ_TOKEN"
      groundbook import target/manifest.json --server "$GROUNDBOOK_SERVER" --source "$SOURCE"
      --check --environment ci > groundbook.md
  after_script:
    - cat groundbook.md
    # GITLAB_TOKEN is a project access token with the api scope. A job's own token cannot comment.
    - >-
      if [ -s groundbook.md ] && [ -n "$GITLAB_TOKEN" ]; then
      curl --fail --silent --header "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode body@groundbook.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"; fi

import:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: groundbook-import
  script:
    - dbt deps && dbt build --target prod
    # Make this token a protected variable, so that a merge request cannot read it.
    # Without --approve, the changes wait for review in Groundbook, and an editor's token will do.
    - >-
      GROUNDBOOK_TOKEN="$GROUNDBOOK_IMPORT_TOKEN"
      groundbook import target/manifest.json --server "$GROUNDBOOK_SERVER" --source "$SOURCE"
      --commit "$CI_COMMIT_SHA" --sync --approve --yes
