# The other tests meet only a stand-in for EventStoreDB. These meet the server itself.
name: EventStoreDB

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    services:
      eventstore:
        image: eventstore/eventstore:24.10.14
        env:
          EVENTSTORE_INSECURE: "true"
        ports:
          - 127.0.0.1:2113:2113
        options: >-
          --health-cmd "curl --fail --silent http://127.0.0.1:2113/health/live"
          --health-interval 5s --health-timeout 5s --health-retries 24
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - run: npm ci
      - run: node test/run.js stores/esdb-conformance stores/esdb-stream
        env:
          AMBIT_TEST_ESDB_URL: esdb://127.0.0.1:2113?tls=false
