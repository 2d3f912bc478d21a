name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    name: Lint
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: rustup update stable
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: scripts/lint
      - run: cargo fetch --locked
      - run: cargo install --locked --debug --path .
      - run: gate run install-fresh dco guards parity

  test:
    name: Test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo test --locked
      - run: cargo build --locked
      - name: Allow the user namespaces that the container tests and the soak's small disk need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo test --locked -- --ignored
      - run: python3 scripts/soak --gate target/debug/gate --gates 300
      - run: rustup component add llvm-tools
      - run: cargo install --locked cargo-llvm-cov
      - run: cargo install --locked --debug --path .
      - run: gate run coverage smoke

  install:
    name: Install with the oldest Rust
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the Rust that Cargo.toml names
        run: |
          oldest=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$oldest" --profile minimal --component clippy,rustfmt
          rustup default "$oldest"
      - run: scripts/check-install --debug

  macos:
    name: Type-check for macOS
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: rustup target add aarch64-apple-darwin
      - run: scripts/check-macos -- -D warnings
