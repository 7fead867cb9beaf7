name: warpsafe
description: Finds hangs, races and broken barriers in GPU kernels, with no GPU.
branding: { icon: cpu, color: green }

inputs:
  paths:
    description: The files and folders to check, one on each line.
    default: .
  options:
    description: More options for `warpsafe check`, such as `--strict --target 'GTX 1080'`.
    default: ""
  only:
    description: "`shaders` or `cuda`, to install only the compilers for those."
    default: ""
  sarif:
    description: Where to write the SARIF report.
    default: warpsafe.sarif

# Inputs reach the steps only as environment variables, so no shell ever reads them as code.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with: { python-version: "3.13", update-environment: false }

    - id: name
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        WARPSAFE_ONLY: ${{ inputs.only }}
      run: '"$PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" name'

    - uses: actions/cache@v5
      with:
        path: ${{ steps.name.outputs.wheels }}
        key: ${{ steps.name.outputs.key }}

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        WARPSAFE_ONLY: ${{ inputs.only }}
        WHEELS: ${{ steps.name.outputs.wheels }}
      run: '"$PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" install'

    - id: check
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: '"$PYTHON" -I "$GITHUB_ACTION_PATH/tools/action.py" check'
