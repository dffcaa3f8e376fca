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
runs:
  using: composite
  steps:
    - name: Install fairaudit
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/fairaudit"
        "$RUNNER_TEMP/fairaudit/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Audit
      shell: bash
      # Inputs arrive as variables, so that none is ever read as shell code.
      env:
        CONFIG: ${{ inputs.config }}
        DATA: ${{ inputs.data }}
        BASELINE: ${{ inputs.baseline }}
        REPORTS: ${{ inputs.reports }}
      run: |
        fairaudit="$RUNNER_TEMP/fairaudit/bin/fairaudit"
        if [ -n "$BASELINE" ]; then
          # A copy, since the baseline may be a file that the new reports replace.
          cp -- "$BASELINE" "$RUNNER_TEMP/fairaudit-baseline.json" || exit 2
        fi
        status=0
        "$fairaudit" measure --config "$CONFIG" --json "$REPORTS/report.json" \
          --html "$REPORTS/report.html" --junit "$REPORTS/junit.xml" \
          --markdown "$GITHUB_STEP_SUMMARY" -- ${DATA:+"$DATA"} || status=$?
        if [ -n "$BASELINE" ] && [ "$status" -le 1 ]; then
          exec "$fairaudit" compare -- "$RUNNER_TEMP/fairaudit-baseline.json" "$REPORTS/report.json"
        fi
        exit "$status"
