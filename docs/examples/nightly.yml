# Copy this to .github/workflows/ in a private repository that holds your catalog.toml.
# The cache holds the mirror: other people's text as it came, secrets and all.
name: Skill registry

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: catalog-nightly

jobs:
  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 340
    env:
      # The repository variable CATALOG_SOURCE is the git URL of catalog's own source.
      CATALOG_SOURCE: ${{ vars.CATALOG_SOURCE }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Build catalog
        run: |
          sudo apt-get update
          sudo apt-get install -y libvectorscan-dev pkg-config
          git clone --depth 1 "$CATALOG_SOURCE" "$RUNNER_TEMP/catalog"
          cargo install --locked --path "$RUNNER_TEMP/catalog"
          "$RUNNER_TEMP/catalog/scripts/install-onnxruntime.sh"

      # Without last night's store there is nothing to compare with.
      - uses: actions/cache/restore@v4
        with:
          path: catalog-store
          key: catalog-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: catalog-store-

      - run: catalog nightly --keep 30 --fail-on rug-pull

      # A night that raised the alarm is saved too.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: catalog-store
          key: catalog-store-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: catalog-store/report.html
