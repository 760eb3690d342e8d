name: catalog validate
description: Check agent skills for harm and against the Agent Skills specification.
inputs:
  path:
    description: A skill, or a folder of skills.
    default: .
  config:
    description: A catalog.toml. One inside `path` is read only when it is named here.
    default: ""
  fail-on:
    description: Conditions that fail the step. The default is the policy's, or `invalid,high`.
    default: ""
  baseline:
    description: A file from `--write-baseline`.
    default: ""
  output-dir:
    description: Where the SARIF, Markdown and HTML reports go.
    default: catalog-reports
outputs:
  sarif:
    description: The SARIF report, for github/codeql-action/upload-sarif.
    value: ${{ inputs.output-dir }}/catalog-report.sarif
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action.sh"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_OUTPUT_DIR: ${{ inputs.output-dir }}
