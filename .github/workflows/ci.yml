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
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      # Debian, because Ubuntu has Chromium only as a snap. Python 3.11 is the oldest that Signbook supports.
      image: python:3.11-bookworm
      # Tests kill servers, and without an init process their children would linger as zombies.
      options: --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Trust the checkout, which another user owns
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
