name: gate
description: Run the project's gate.toml, with grouped output, annotations and a job summary
branding:
  icon: check-circle
  color: green

inputs:
  stages:
    description: Stages to run, separated by spaces, commas or lines. The whole gate by default
    default: ""
  config:
    description: The file to use instead of the nearest gate.toml, relative to working-directory
    default: ""
  base:
    description: What to compare the branch with. The pull request's base by default
    default: ""
  working-directory:
    description: Where to run, relative to the workspace and inside it
    default: "."
  fail-on-review:
    description: Fail the step on REVIEW_REQUIRED too ("true" or "false")
    default: "false"

runs:
  using: composite
  steps:
    - name: Run the gate
      shell: bash
      # Inputs travel as variables, so none is ever read as code.
      env:
        INPUT_STAGES: ${{ inputs.stages }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_FAIL_ON_REVIEW: ${{ inputs.fail-on-review }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action"
