name: fairaudit
description: Fail the job when decisions about people fail a fairness gate.
inputs:
  config:
    description: The spec.
    default: fairaudit.yaml
  data:
    description: The decisions, if not the spec's.
    default: ""
  baseline:
    description: An earlier JSON report. With it, only a new or worse gap fails the job.
    default: ""
  reports:
    description: The folder for the JSON, HTML and JUnit reports.
    default: fairaudit-reports
  extras:
    description: The extras to install, such as "lightgbm,stata-spss-sas".
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false  # The job's later steps keep their own Python.
    - name: Install fairaudit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        trap 'echo "**NO VERDICT** fairaudit could not be installed." >> "$GITHUB_STEP_SUMMARY"' ERR
        "$PYTHON" -m venv "$RUNNER_TEMP/fairaudit"
        "$RUNNER_TEMP/fairaudit/bin/pip" install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Audit
      shell: bash
      # Inputs arrive as variables, so that none is ever read as shell code.
      env:
        CONFIG: ${{ inputs.config }}
        DATA: ${{ inputs.data }}
        BASELINE: ${{ inputs.baseline }}
        REPORTS: ${{ inputs.reports }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/audit.XXXXXX")
        fairaudit="$RUNNER_TEMP/fairaudit/bin/fairaudit"
        audit() {
          local status
          # A copy, since the baseline may be a file that the new reports replace.
          [ -z "$BASELINE" ] || cp -- "$BASELINE" "$work/baseline.json" || return 2
          "$fairaudit" measure --config "$CONFIG" --json "$REPORTS/report.json" \
            --html "$REPORTS/report.html" --junit "$REPORTS/junit.xml" \
            --markdown "$work/2.md" -- ${DATA:+"$DATA"}
          status=$?
          [ -n "$BASELINE" ] && [ "$status" -le 1 ] || return "$status"
          "$fairaudit" compare --markdown "$work/1.md" -- "$work/baseline.json" "$REPORTS/report.json"
        }
        status=0
        audit 2> "$work/errors" || status=$?
        cat "$work/errors" >&2
        # What decided the job stands first. Indented, an error's words stay text.
        if [ "$status" -gt 1 ]; then
          { printf '**NO VERDICT**\n\n'; sed 's/^/    /' "$work/errors"; echo; } > "$work/0.md"
        fi
        cat "$work"/*.md >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
