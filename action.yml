name: prefixlint
description: Find what breaks LLM prompt caching in Python code
branding:
  icon: zap
  color: blue

inputs:
  args:
    description: Paths and flags for `prefixlint check`, quoted as in a shell
    default: ""
  output-format:
    description: "`github` annotates the pull request; `sarif` suits code scanning"
    default: github
  output-file:
    description: Write the report to this file
    default: ""
  working-directory:
    description: The folder to run in
    default: .
  python-version:
    description: The Python that runs prefixlint, 3.11 or later; the job's own is left as it is
    default: "3.13"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install prefixlint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/prefixlint"
        "$RUNNER_TEMP/prefixlint/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Run prefixlint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through the environment, so that the shell never reads them as code.
      env:
        ARGS: ${{ inputs.args }}
        OUTPUT_FORMAT: ${{ inputs.output-format }}
        OUTPUT_FILE: ${{ inputs.output-file }}
      run: |
        "$RUNNER_TEMP/prefixlint/bin/python" -I -c '
        import os, shlex, sys
        from prefixlint.cli.main import main
        main(["check", *sys.argv[1:], *shlex.split(os.environ["ARGS"])], "prefixlint")
        ' --output-format "$OUTPUT_FORMAT" ${OUTPUT_FILE:+--output-file "$OUTPUT_FILE"}
