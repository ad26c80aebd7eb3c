name: Set up jaild
description: Installs jaild and jaild-shell, and sets the network policy for the steps that use that shell.
inputs:
  binary:
    description: The path of a static jaild. Leave it out if the jaild package is installed.
    default: ""
  mode:
    description: enforce, or audit to report without enforcing.
    default: enforce
  allow:
    description: Rules, separated by commas or white space.
    default: ""
  deny:
    description: Rules that beat the allowed ones, and that hold in audit mode too.
    default: ""
  config:
    description: A settings file. It is copied to where no step can change it.
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/set-up"'
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_DENY: ${{ inputs.deny }}
        INPUT_CONFIG: ${{ inputs.config }}
