name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  archive:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/release.sh
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes target/dist/*.tar.gz target/dist/*.sha256
        env:
          GH_TOKEN: ${{ github.token }}
