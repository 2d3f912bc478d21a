# A tag such as v0.1.0 becomes a release with a binary for each platform. Started by hand, it
# tests and builds, and publishes nothing.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
  workflow_dispatch:

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  test:
    name: Test
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo test --locked

  build:
    name: Build for ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    # A release goes out without a macOS binary that fails, but never without a Linux one.
    continue-on-error: ${{ contains(matrix.target, 'apple') }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest runners, since a binary needs the glibc that it was built with or a newer one.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
      - name: Build
        run: cargo build --release --locked --target "$TARGET"
      - name: See that the binary has the tag's version and runs a gate
        run: |
          gate="$PWD/target/$TARGET/release/gate"
          if [[ $GITHUB_REF_TYPE == tag ]]; then
            test "$("$gate" --version)" = "gate ${GITHUB_REF_NAME#v}"
          fi
          cd "$(mktemp -d)"
          git init --quiet
          printf '[[stage]]\nname = "hello"\nrun = "echo hello"\n' >gate.toml
          "$gate" run
      - name: Pack
        run: tar -czf "gate-$TARGET.tar.gz" LICENSE README.md -C "target/$TARGET/release" gate
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: gate-${{ matrix.target }}
          path: gate-*.tar.gz
          if-no-files-found: error

  publish:
    name: Publish
    needs: [test, build]
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read # to download this run's artifacts
      contents: write # to create the release
    steps:
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh run download "$GITHUB_RUN_ID" --dir artifacts
          mv artifacts/*/*.tar.gz .
          sha256sum gate-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes gate-*.tar.gz SHA256SUMS
