name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]  # The oldest that is supported, and the image's.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-node@v5
        with:
          node-version: "22"
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  # Builds the CPU image, and runs the whole compose stack on it.
  stack:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker compose up --detach --wait --wait-timeout 300
      - name: The server labels a post
        shell: bash
        run: |
          curl --silent --fail http://127.0.0.1:8080/v1/moderate --json '{"posts": [{"text": "you useless idiot"}]}' |
            jq --exit-status '.verdicts[0].offense == "OFF"'
      - name: Grafana has the dashboard, and sees both worker and server through Prometheus
        shell: bash
        run: |
          grafana() {
            curl --silent --fail --retry 30 --retry-delay 2 --retry-all-errors "http://127.0.0.1:3000/api/$1" "${@:2}"
          }
          grafana dashboards/uid/tactful | jq --exit-status '.dashboard.title == "tactful"'
          query='{"from": "now-1m", "to": "now", "queries": [{"refId": "A", "instant": true,
            "datasource": {"uid": "prometheus"}, "expr": "sum(tactful_records_total) * sum(tactful_http_requests_total)"}]}'
          for _ in {1..30}; do
            grafana ds/query --json "$query" | jq --exit-status '.results.A.frames[0].data.values[1][0] > 0' && exit
            sleep 2
          done
          exit 1
      - if: failure()
        run: docker compose logs

  cuda-image:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Make room for the CUDA libraries
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: docker build --file deploy/Dockerfile --target cuda --tag tactful:cuda .
      - name: The image labels a post (on the CPU, as the runner has no GPU)
        run: docker run --rm --read-only --tmpfs /tmp tactful:cuda classify --device cpu --text "good morning"
