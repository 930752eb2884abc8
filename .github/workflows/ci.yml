name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: .ci/run

  miri:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - run: rustup toolchain install nightly --profile minimal --component miri,rust-src
      - run: rustup run nightly scripts/check-miri

  # Real weak memory, which qemu does not give.
  arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - run: cargo test --release --all-features

  all:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v6
      - run: cargo install --locked cargo-fuzz cargo-nextest
      - run: >-
          sudo apt-get update && sudo apt-get install -y qemu-user
          gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-i686-linux-gnu libc6-dev-i386-cross
      - run: >-
          rustup toolchain install 1.100 --profile minimal --component rust-src
          --target aarch64-unknown-linux-gnu
      - run: rustup run 1.100 scripts/check-all
