name: prefixlint
description: Find what breaks LLM prompt caching in Python code
branding:
  icon: zap
  color: blue

inputs:
  args:
    description: Paths and flags for `prefixlint check`, quoted as in a shell
    default: ""
  base:
    description: A branch or commit; report only what is worse than there, and write a job summary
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
    - id: base
      name: Fetch the base
      if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
      run: |
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
        fi
        if ! commit=$(git rev-parse --verify --quiet --end-of-options "$BASE^{commit}"); then
          git fetch --quiet --no-tags --end-of-options origin "${BASE#origin/}"
          commit=$(git rev-parse "FETCH_HEAD^{commit}")
        fi
        echo "commit=$commit" >> "$GITHUB_OUTPUT"
    - name: Run prefixlint
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs go through the environment, so that the shell never reads them as code.
      env:
        ARGS: ${{ inputs.args }}
        BASE: ${{ steps.base.outputs.commit }}
        OUTPUT_FORMAT: ${{ inputs.output-format }}
        OUTPUT_FILE: ${{ inputs.output-file }}
      run: |
        check() {
          "$RUNNER_TEMP/prefixlint/bin/python" -I -c '
        import shlex, sys
        from prefixlint.cli.main import main
        main(["check", *sys.argv[2:], *shlex.split(sys.argv[1])], "prefixlint")
        ' "$@" ${BASE:+--base "$BASE"}
        }
        status=0
        check "$ARGS" --output-format "$OUTPUT_FORMAT" \
          ${OUTPUT_FILE:+--output-file "$OUTPUT_FILE"} || status=$?
        if [ -n "$BASE" ] && [ "$status" -le 1 ]; then
          # These flags come last, so that they win over any in `args`.
          check "$ARGS -qe --output-format markdown -o $(printf %q "$GITHUB_STEP_SUMMARY")"
        fi
        exit "$status"
