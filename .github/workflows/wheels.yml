# Builds every distribution, installs and runs each on its own platform, and publishes them for a tag.
name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.kind }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { kind: sdist, runner: ubuntu-24.04 }
          - { kind: pure, runner: ubuntu-24.04 }
          - { kind: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { kind: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { kind: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { kind: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { kind: x86_64-apple-darwin, runner: macos-15-intel }
          - { kind: aarch64-apple-darwin, runner: macos-26 }
          - { kind: x86_64-pc-windows-msvc, runner: windows-2025 }
    env:
      ENGINE: ${{ matrix.kind == 'pure' && 'python' || 'native' }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: astral-sh/setup-uv@v7
        with:
          enable-cache: false
      - name: Build, and check the contents
        run: python packaging/wheels.py ${{ matrix.kind }}
      - name: Install and run
        if: ${{ !endsWith(matrix.kind, 'musl') }}
        run: python packaging/smoke.py "$ENGINE" dist/*
      - name: Install and run on Alpine
        if: endsWith(matrix.kind, 'musl')
        run: docker run --rm --volume "$PWD:/src:ro" --workdir /src python:3.11-alpine python packaging/smoke.py "$ENGINE" dist/*
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.kind }}
          path: dist/
          if-no-files-found: error

  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag names this version
        run: test -f "dist/ccfast-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: pypa/gh-action-pypi-publish@release/v1
